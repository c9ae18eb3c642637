// A number compared with text where SQLite converts neither, or text that is added up.
import { isCall, isOperation, textValueOf } from "../query/expressions.ts";
import { originOf, pickedFrom } from "../query/lineage.ts";
import type { Expression } from "../query/model.ts";
import type { Comparison } from "../query/predicates.ts";
import { affinityOf, hasAffinity, kindOf } from "../query/types.ts";
import { isNumber, type SqlValue } from "../sql/values.ts";
import type { Check } from "./check.ts";
import type { Inspection } from "./inspection.ts";
import { sampleOf } from "./samples.ts";
import { quoted, shown } from "./wording.ts";

type Class = "text" | "number";

const spellsNumber = (value: unknown): boolean =>
  String(value).trim() !== "" && Number.isFinite(Number(value));

export const typeMismatch: Check = {
  name: "type_mismatch",
  async *find(inspection) {
    const seen = new Set<Expression>();
    for (const comparison of inspection.comparisons) {
      const { condition, subject, operator } = comparison;
      if (
        subject.kind === "value" || seen.has(condition) || /LIKE|GLOB|REGEXP|MATCH/.test(operator)
      ) continue;
      const finding = await unconverted(inspection, comparison) ??
        await wordForNumber(inspection, comparison);
      if (!finding) continue;
      seen.add(condition);
      yield finding;
    }
    for (const call of inspection.parts.filter((part) => isCall(part, "sum", "avg", "total"))) {
      const words = await wordsIn(inspection, call.args[0]);
      if (!words) continue;
      yield `${quoted(call)} takes text such as ${words} as 0. Count it, or add up another column.`;
    }
    for (const sum of inspection.parts.filter((part) => isOperation(part, "+"))) {
      const addsWords = sum.args.length === 2 &&
        sum.args.map(textValueOf).some((text) => text !== undefined && !spellsNumber(text));
      if (addsWords) {
        return yield `${quoted(sum)} adds numbers, and takes text as 0. Join text with ||.`;
      }
    }
  },
};

function classOfValue(value: SqlValue | undefined): Class | undefined {
  if (typeof value === "string") return "text";
  return isNumber(value) ? "number" : undefined;
}

/** By SQLite's rules where they tell, and else by what the data holds. */
async function classOf(inspection: Inspection, expression: Expression): Promise<Class | undefined> {
  const kind = kindOf(expression);
  if (kind) return kind === "text" ? "text" : "number";
  const sample = await sampleOf(inspection, pickedFrom(expression));
  const [only, other] = new Set(sample.map(classOfValue));
  return other === undefined ? only : undefined;
}

async function unconverted(
  inspection: Inspection,
  { condition, subject, operands }: Comparison,
): Promise<string | undefined> {
  const others = operands.filter((one) =>
    affinityOf(one) === "none" && !(one.kind === "value" && !classOfValue(one.value))
  );
  if (others.length === 0 || affinityOf(subject) !== "none") return;
  const own = await classOf(inspection, subject);
  const classes = await Promise.all(others.slice(0, 10).map((one) => classOf(inspection, one)));
  const other = others[classes.findIndex((one) => one && one !== own)];
  // A list may have both forms on purpose, and a date is another check's matter.
  if (!own || !other || isOperation(condition, "IN", "NOT IN") && classes.includes(own)) return;
  if (other.kind === "value" && !spellsNumber(other.value)) return;
  const [pair, text] = own === "text"
    ? ["text with a number", subject]
    : ["a number with text", other];
  return `${quoted(condition)} compares ${pair}; they are never equal, and any text is greater. ` +
    remedyFor(text, other);
}

function remedyFor(text: Expression, other: Expression): string {
  if (text.kind !== "value") {
    if (isCall(originOf(text), "date", "datetime", "time")) {
      return "Write a date in quotes, as '2024-06-01'.";
    }
    // Only a year has the same digits and order either way.
    const isYear = other.kind === "value" && /^[12]\d{3}$/.test(String(other.value)) &&
      isCall(originOf(text), "strftime", "substr");
    const quotes = isYear ? `, or compare with ${shown(String(other.value))}` : "";
    return `Write CAST(${quoted(text)} AS NUMERIC)${quotes}.`;
  }
  return text.isParameter
    ? `Send ${text.value} as a number in params.`
    : `Write ${text.value} without quotes.`;
}

/** A flag stored as 't' or 'Y' and compared with 1, or a name compared with an id. */
async function wordForNumber(
  inspection: Inspection,
  { condition, subject, operands }: Comparison,
): Promise<string | undefined> {
  const areNumbers = operands.every((one) => one.kind === "value" && isNumber(one.value));
  const words = areNumbers && operands.length > 0 && await wordsIn(inspection, subject);
  if (!words) return;
  return `${quoted(condition)} compares a number with text such as ${words}. ` +
    "Compare with that text.";
}

/** Some of its values, if they are all text without a digit. */
async function wordsIn(
  inspection: Inspection,
  expression: Expression,
): Promise<string | undefined> {
  if (!hasAffinity(expression, "text", "numeric")) return;
  const sample = await sampleOf(inspection, expression);
  const areWords = sample.length > 0 &&
    sample.every((one) => typeof one === "string" && !/\d/.test(one));
  return areWords ? [...new Set(sample)].slice(0, 3).map(shown).join(", ") : undefined;
}
