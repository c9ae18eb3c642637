// Dates that a function or an operator takes for something else.
import { isCall, isOperation, partsOf, referencesIn } from "../../query/expressions.ts";
import { originOf } from "../../query/lineage.ts";
import type { Call, Expression } from "../../query/model.ts";
import { spell } from "../../query/spelling.ts";
import { affinityOf } from "../../query/types.ts";
import { firstValuesOf, type Inspection } from "../inspection.ts";
import { quoted } from "../wording.ts";
import { datedOf, DAY_OR_TIME, remedy, storage } from "./dated.ts";

const TRIED_VALUES = 50;

/** A date function that gives NULL, or a time more than a day from every way to read the value. */
export async function misread(inspection: Inspection, call: Call): Promise<string | undefined> {
  const [value, modifier] = call.args.slice(Number(call.name === "strftime"));
  const references = value ? referencesIn(value) : [];
  const isScaled = value &&
    partsOf(value).every((part) =>
      part.kind !== "call" && part.kind !== "subquery" && !isOperation(part, "||", "CASE")
    );
  const dated = references.length === 1 && isScaled && await datedOf(inspection, references[0]);
  if (
    !dated ||
    dated.time.isNative &&
      call.args.every((one) => one.kind !== "value" || one.value !== "unixepoch")
  ) return;
  const epoch = modifier?.kind === "value" &&
    /^(unixepoch|auto|julianday)$/i.test(String(modifier.value));
  // Other modifiers may move the time from one epoch to another.
  if (
    typeof dated.sample[0] !== "string" &&
    call.args.some((one) =>
      one.kind === "value" && /^\W*\d+ (year|day|second)s?$/.test(String(one.value)) &&
      parseInt(String(one.value)) >= 31
    )
  ) return;
  const read = `julianday(${spell(value, () => "v")}${epoch ? `, ${spell(modifier)}` : ""})`;
  const readings = [dated.time.reading ?? [], dated.time.otherReadings].flat();
  const agrees = readings.map((one) => `abs(${read} - julianday(${one.asDatetime("v")})) < 1`).join(
    " OR ",
  );
  const [[count, right] = []] = await inspection.fact(
    `SELECT count(*), total(${agrees}) FROM (SELECT v FROM (${
      firstValuesOf(dated.table, dated.name)
    })
     WHERE v <> 0 AND v <> '' LIMIT ${TRIED_VALUES})`,
  ) ?? [];
  if (Number(right) < Number(count) / 2) {
    const mend = (time: string): string =>
      `${call.name}(${
        call.args.filter((one) => !epoch || one !== modifier)
          .map((one) => one === value ? time : quoted(one)).join(", ")
      })`;
    return `${quoted(call)} misreads it: ${storage(dated)}. ${remedy(dated, mend)}`;
  }
}

/** The format letters of other databases and languages, or the arguments in their order. */
export function misformatted(call: Call): string | undefined {
  if (call.name !== "strftime" || call.args.length < 2) return;
  const [format, second] = call.args.map((one) => one.kind === "value" ? String(one.value) : "");
  if (second.includes("%")) {
    return `${quoted(call)} has its arguments swapped. The format is first.`;
  }
  if (format !== "" && !format.includes("%")) {
    return `${quoted(call)} gives its format as it stands. Write %Y, %m and %d.`;
  }
  if (/%Y[-/年]?%M/.test(format)) return `%M in ${quoted(call)} is the minute. The month is %m.`;
}

/** Arithmetic on text reads only the year at its start. So does a cast to a date type. */
export async function miscomputed(
  inspection: Inspection,
  part: Expression,
): Promise<string | undefined> {
  if (isOperation(part, "CAST") && /^(DATE|DATETIME|TIMESTAMP|TIME)\b/.test(part.detail!)) {
    return `${quoted(part)} gives a number, such as 2024, in SQLite. Write date(x) or datetime(x).`;
  }
  if (!isOperation(part, "-", "+") || part.args.length < 2) return;
  const areDates = [
    await isDateText(inspection, part.args[0]),
    await isDateText(inspection, part.args[1]),
  ];
  if (!areDates.includes(true)) return;
  const [a, b] = part.args.map(quoted);
  return `${quoted(part)} works on the years alone, as dates are text. ` +
    (areDates[1]
      ? `For days, write julianday(${a}) - julianday(${b}).`
      : `Write date(${a}, '${part.operator}${b} days').`);
}

async function isDateText(inspection: Inspection, expression: Expression): Promise<boolean> {
  let origin = originOf(expression);
  if (isCall(origin, "min", "max", "lag", "lead")) origin = originOf(origin.args[0]);
  if (origin.kind === "value") return DAY_OR_TIME.test(String(origin.value));
  if (isCall(origin, "date", "datetime", "current_date", "current_timestamp")) return true;
  if (origin.kind !== "column" || /^(integer|real)$/.test(affinityOf(origin) ?? "")) return false;
  const sample = (await datedOf(inspection, origin))?.sample[0];
  return typeof sample === "string" && /\d\D\d/.test(sample);
}
