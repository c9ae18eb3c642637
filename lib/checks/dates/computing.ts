// Dates that a function or an operator takes for something else.
import {
  isCall,
  isOperation,
  partsOf,
  referencesIn,
  textValueOf,
} from "../../query/expressions.ts";
import { pickedFrom } from "../../query/lineage.ts";
import type { Call, Expression } from "../../query/model.ts";
import { spell } from "../../query/spelling.ts";
import { hasAffinity } from "../../query/types.ts";
import { firstValuesOf, type Inspection } from "../inspection.ts";
import { quoted } from "../wording.ts";
import { DATE_WRITERS, datedOf, DAY_OR_TIME, remedy, storage } from "./dated.ts";

const TRIED_VALUES = 50;

/** A date function that gives NULL, or a time more than a day from every way to read the value. */
export async function misread(inspection: Inspection, call: Call): Promise<string | undefined> {
  const [value, ...modifiers] = call.args.slice(Number(call.name === "strftime"));
  const column = value && scaledColumnIn(value);
  const dated = column && await datedOf(inspection, column);
  if (!dated) return;
  const words = modifiers.map((one) => textValueOf(one) ?? "");
  if (dated.time.isNative && !words.includes("unixepoch")) return;
  if (typeof dated.sample[0] !== "string" && words.some(mayShiftEpoch)) return;

  const epoch = /^(unixepoch|auto|julianday)$/i.test(words[0]) ? modifiers[0] : undefined;
  const read = `julianday(${spell(value, () => "v")}${epoch ? `, ${spell(epoch)}` : ""})`;
  const agrees = [dated.time.reading ?? [], dated.time.otherReadings].flat()
    .map((one) => `abs(${read} - julianday(${one.asDatetime("v")})) < 1`).join(" OR ");
  const values = firstValuesOf(dated.table, dated.sql);
  const [[count, right] = []] = await inspection.fact(
    `SELECT count(*), total(${agrees})
     FROM (SELECT v FROM (${values}) WHERE v <> 0 AND v <> '' LIMIT ${TRIED_VALUES})`,
  ) ?? [];
  if (!(Number(right) < Number(count) / 2)) return;
  const mend = (time: string): string => {
    const args = call.args.filter((one) => one !== epoch);
    return `${call.name}(${args.map((one) => one === value ? time : quoted(one)).join(", ")})`;
  };
  return `${quoted(call)} misreads it: ${storage(dated)}. ${remedy(dated, mend)}`;
}

/** The one column that the value is, or is computed from by arithmetic alone. */
function scaledColumnIn(value: Expression): Expression | undefined {
  const [column, other] = referencesIn(value);
  const rewrites = partsOf(value).some((part) =>
    part.kind === "call" || part.kind === "subquery" || isOperation(part, "||", "CASE")
  );
  return other || rewrites ? undefined : column;
}

/** As '+31 years' moves a time from Unix's epoch to Apple's. */
function mayShiftEpoch(modifier: string): boolean {
  return /^\W*\d+ (year|day|second)s?$/.test(modifier) && parseInt(modifier) >= 31;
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
  const [date, days] = areDates[0] ? [a, b] : [b, a];
  // A modifier is text, so only a number can be written into it as it stands.
  const shift = /^\d+$/.test(days)
    ? `'${part.operator}${days} days'`
    : `${part.operator}(${days}) || ' days'`;
  return `${quoted(part)} works on the years alone, as dates are text. ` +
    (areDates[1] && part.operator === "-"
      ? `For days, write julianday(${a}) - julianday(${b}).`
      : `Write date(${date}, ${shift}).`);
}

async function isDateText(inspection: Inspection, expression: Expression): Promise<boolean> {
  const origin = pickedFrom(expression);
  if (origin.kind === "value") return DAY_OR_TIME.test(String(origin.value));
  if (isCall(origin, ...DATE_WRITERS)) return true;
  if (origin.kind !== "column" || hasAffinity(origin, "integer", "real")) return false;
  const sample = (await datedOf(inspection, origin))?.sample[0];
  return typeof sample === "string" && /\d\D\d/.test(sample);
}
