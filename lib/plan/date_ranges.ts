// A function around an indexed date hides it from its index, where a range would not.
import type { Database } from "../databases/database.ts";
import { conditionsOf, isCall, referencesIn, textValueOf } from "../query/expressions.ts";
import { type Stored, storedColumnOf } from "../query/lineage.ts";
import type { Expression, Model } from "../query/model.ts";
import { type Comparison, comparisonsIn } from "../query/predicates.ts";
import { textOf } from "../query/spelling.ts";
import { quoteTable } from "../schema/spelling.ts";
import { quoteName, quoteText } from "../sql/tokens.ts";
import { DAY } from "../times/time_reading.ts";

type Unit = "day" | "month" | "year";

/** What makes the start of a period a whole date. */
const ENDINGS: Record<Unit, string> = { day: "", month: "-01", year: "-01-01" };
const UNITS: Record<string, Unit> = {
  "strftime %Y-%m-%d": "day",
  "strftime %Y-%m": "month",
  "strftime %Y": "year",
  "substr 1 10": "day",
  "substr 1 7": "month",
  "substr 1 4": "year",
  "date": "day",
};
/** With an offset, the day in the text is not the one that date() gives. */
const PLAIN_DATE = /^\d{4}-\d\d-\d\d([T ][\d:.]+Z?)?$/;
const SAMPLED_VALUES = 200;

export interface Rewrite {
  condition: Expression;
  sql: string;
}

export async function rangeRewrites(database: Database, model: Model): Promise<Rewrite[]> {
  const found = model.scopes.flatMap(conditionsOf).flatMap(comparisonsIn).flatMap(rangeFor);
  const samples = await database.batch(found.map(({ table, column }) => ({
    sql: `SELECT ${quoteName(column.name)} AS v FROM ${
      quoteTable(table)
    } WHERE v NOT NULL LIMIT ${SAMPLED_VALUES}`,
  })));
  return found.filter((_, at) =>
    samples[at].complete && samples[at].rows.every(([value]) => PLAIN_DATE.test(String(value)))
  );
}

function rangeFor({ condition, subject, operator, operands }: Comparison): (Rewrite & Stored)[] {
  const unit = unitOf(subject);
  const [date] = subject.args.filter(({ kind }) => kind !== "value");
  const stored = unit && date ? storedColumnOf(date) : undefined;
  const isIndexed = stored?.table.indexes.some(({ terms, where }) =>
    !where && terms[0].text === stored.column.name
  );
  if (!unit || !stored || !isIndexed || !/^([<>]?=|<|>|BETWEEN)$/.test(operator)) return [];
  if (!operands.every((one) => isPeriod(one, unit))) return [];

  const [first, last] = [operands[0], operands.at(-1)!].map((one) => boundsOf(one, unit));
  const tests = [
    ...operator.startsWith("<") ? [] : [`>= ${operator === ">" ? first.next : first.start}`],
    ...operator.startsWith(">") ? [] : [`< ${operator === "<" ? last.start : last.next}`],
  ];
  return [{
    ...stored,
    condition,
    sql: tests.map((test) => `${textOf(date)} ${test}`).join(" AND "),
  }];
}

/** The period that a call cuts a date down to. Its date is the first argument that is no constant. */
function unitOf(call: Expression): Unit | undefined {
  if (!isCall(call, "date", "strftime", "substr")) return;
  const at = call.args.findIndex(({ kind }) => kind !== "value");
  const rest = call.args.filter((_, place) => place !== at);
  return UNITS[[call.name, ...rest.map((arg) => arg.kind === "value" && arg.value)].join(" ")];
}

/** Compared with anything but a whole period, the call and the range would keep different rows. */
function isPeriod(bound: Expression, unit: Unit): boolean {
  if (referencesIn(bound).length > 0) return false;
  if (bound.kind === "value") {
    return bound.value === undefined || DAY.test(`${textValueOf(bound)}${ENDINGS[unit]}`);
  }
  return isCall(bound, "date", "current_date")
    ? unit === "day"
    : isCall(bound, "strftime") && UNITS[`strftime ${textValueOf(bound.args[0])}`] === unit;
}

/** The first day of the period, and that of the next, as SQL. */
function boundsOf(period: Expression, unit: Unit): { start: string; next: string } {
  const isLiteral = period.kind === "value" && !period.isParameter;
  const start = isLiteral
    ? quoteText(`${period.value}${ENDINGS[unit]}`)
    : textOf(period) + (ENDINGS[unit] && ` || ${quoteText(ENDINGS[unit])}`);
  return { start, next: `date(${start}, '+1 ${unit}')` };
}
