// Dates that are compared with something of another form.
import {
  integerOf,
  isCall,
  isOperation,
  partsOf,
  referencesIn,
  textValueOf,
} from "../../query/expressions.ts";
import { originOf } from "../../query/lineage.ts";
import type { Expression } from "../../query/model.ts";
import type { Comparison } from "../../query/predicates.ts";
import { spell } from "../../query/spelling.ts";
import { affinityOf } from "../../query/types.ts";
import { quoteTable } from "../../schema/spelling.ts";
import { quoteText } from "../../sql/tokens.ts";
import type { TimeReading } from "../../times/stored_times.ts";
import { DAY } from "../../times/time_reading.ts";
import type { Inspection } from "../inspection.ts";
import { quoted, shown } from "../wording.ts";
import { DATE_WRITERS, type Dated, datedOf, DAY_OR_TIME, remedy, storage } from "./dated.ts";

/** As Unix seconds: 2001 to 2033. */
const PLAUSIBLE_SECONDS = [1e9, 2e9];

const YEAR_FIRST = /^\d{4}[-/]\d\d?([-/]\d|$)/;
const YEAR_LAST = /^\d\d?[-/.]\d\d?[-/.]\d{4}\b/;
const MONTH = /^\d{4}-\d\d$/;

function written(value: string, operator: string, others: string[]): string {
  return `${value} ${operator} ${operator === "IN" ? `(${others})` : others.join(" AND ")}`;
}

/** date() always gives two digits and hyphens, and is compared as text. */
export function misspelt({ condition, subject, operands }: Comparison): string | undefined {
  if (!isCall(originOf(subject), "date", "datetime")) return;
  const text = operands.map(originOf).map(textValueOf).find((one) =>
    one && YEAR_FIRST.test(one) && padded(one) !== one
  );
  return text && `${quoted(condition)} compares as text. Write ${shown(padded(text))}.`;
}

/** Whether some stored value passes the comparison as it is and fails it as a time, or the reverse. */
export async function miscompared(
  inspection: Inspection,
  { condition, subject, operator, operands: given }: Comparison,
): Promise<string | undefined> {
  const operands = given.map(originOf);
  const areDates = operands.length > 0 &&
    operands.every((one) =>
      one.kind === "value"
        ? [YEAR_FIRST, YEAR_LAST].some((form) => form.test(textValueOf(one) ?? ""))
        : isCall(one, ...DATE_WRITERS) &&
          referencesIn(one).length === 0
    );
  const dated = areDates && /^([<>]?=|<|>|IN|(NOT )?BETWEEN)$/.test(operator) &&
    await datedOf(inspection, subject);
  const reading = dated && dated.time.reading;
  if (!dated || !reading) return;
  const texts = operands.map(textValueOf).map((text) => text && inIsoForm(text, reading));
  const last = texts.at(-1) ??
    (isCall(operands.at(-1), "date", "current_date") ? "2000-01-01" : "");
  const isPeriod = DAY.test(last) || MONTH.test(last);
  // A day at the start of a range means its first moment, as it does in text.
  const isPlainlyRight = dated.time.isNative && dated.time.isOrdered &&
    operands.every((one, at) => texts[at] === textValueOf(one)) &&
    (isPeriod
      ? /^(>=|>|<)$/.test(operator) ||
        dated.sample.every((one) => String(one).length === last.length)
      : isSpeltAlike(dated, operands));
  if (isPlainlyRight) return;

  const cut = (time: string): string =>
    MONTH.test(last) ? `strftime('%Y-%m', ${time})` : `${isPeriod ? "date" : "datetime"}(${time})`;
  const bounds = operands.map((one, at) => texts[at] ? quoteText(texts[at]) : spell(one));
  // A value is compared on its own clock, so one with a zone is not moved to UTC.
  const truth = written(
    cut(dated.time.isNative ? "substr(v, 1, 19)" : reading.asDatetime("v")),
    operator,
    bounds.map((one, at) => cut(MONTH.test(texts[at] ?? "") ? `${one} || '-01'` : one)),
  );
  const [[example] = []] = await inspection.fact(
    `SELECT v FROM (SELECT ${dated.sql} AS v FROM ${quoteTable(dated.table)})
     WHERE (${written("v", operator, operands.map((one) => spell(one)))}) <> (${truth}) LIMIT 1`,
  ) ?? [];
  if (example === undefined) return;
  const mend = (time: string): string =>
    written(cut(time), operator, isPeriod ? bounds : bounds.map(cut));
  return `${quoted(condition)} misjudges ${shown(example)}: ` +
    `the column is stored as ${dated.time.format}. ` +
    (dated.time.isNative ? `Write ${mend(quoted(subject))}.` : remedy(dated, mend));
}

/** A date with its year last is read as the column's own are. */
function inIsoForm(text: string, reading: TimeReading): string {
  const moment = YEAR_LAST.test(text) && reading.momentOf(text);
  if (!moment) return padded(text);
  const iso = new Date(moment.ms + moment.offsetMs).toISOString();
  return text.includes(":") ? iso.slice(0, 19).replace("T", " ") : iso.slice(0, 10);
}

function isSpeltAlike({ sample }: Dated, operands: Expression[]): boolean {
  const [stored] = sample as string[];
  return operands.every((one) => {
    const text = one.kind === "value" ? String(one.value) : "2000-01-01 00:00:00";
    return DAY.test(text) || DAY_OR_TIME.test(text) && text[10] === stored[10];
  });
}

/** 2024/9/9 as 2024-09-09. */
function padded(date: string): string {
  return date.replace(/[-/](\d\d?)(?=[-/T ]|$)/g, (_, part) => `-${part.padStart(2, "0")}`);
}

/** Text against a year or an unquoted date, or another unit against Unix seconds. */
export async function comparedWithNumber(
  inspection: Inspection,
  { condition, subject, operator, operands }: Comparison,
): Promise<string | undefined> {
  const [operand] = operands;
  if (!/^([<>]?=|<|>|BETWEEN)$/.test(operator) || referencesIn(operand).length > 0) return;
  const number = integerOf(operand) ?? NaN;
  const isYear = number > 1900 && number < 2100;
  const isSeconds = number >= PLAUSIBLE_SECONDS[0] && number < PLAUSIBLE_SECONDS[1] ||
    givesSeconds(operand);
  const dated = (isYear || isSeconds) && await datedOf(inspection, subject);
  if (!dated) return;
  if (typeof dated.sample[0] === "string") {
    // As text, a year alone is the start of that year.
    const isRight = operand.kind === "value" && isYear && /^(>=|<)$/.test(operator) &&
      affinityOf(subject) === "text";
    return isRight && dated.time.isOrdered
      ? undefined
      : `${quoted(condition)} compares a date with a number: ` +
        `${storage(dated)}. Put a date in quotes; for a year, use strftime('%Y', …) = '2024'.`;
  }
  const asIs = dated.time.reading?.momentOf(PLAUSIBLE_SECONDS[0])?.ms;
  const isOtherUnit = isSeconds && dated.time.reading && asIs !== PLAUSIBLE_SECONDS[0] * 1000;
  if (!isOtherUnit) return;
  const times = operands.map((one) => `datetime(${quoted(one)}, 'unixepoch')`);
  return `${quoted(condition)} compares with Unix seconds, but ${storage(dated)}. ` +
    remedy(dated, (time) => written(time, operator, times));
}

/** The time now or then, unless it is scaled or shifted to the column's own unit. */
function givesSeconds(expression: Expression): boolean {
  const parts = partsOf(expression);
  return parts.some((part) =>
    isCall(part, "unixepoch") ||
    isCall(part, "strftime") && textValueOf(part.args[0]) === "%s"
  ) && !parts.some((part) =>
    isOperation(part, "*", "/", "||") || Math.abs(integerOf(part) ?? 0) > 9e8
  );
}
