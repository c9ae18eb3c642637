// What is known of an expression's values whatever the data: whether they depend on the row alone,
// and whether two that compare equal can be told apart.
import { choiceIn, isCall, isOperation, partsOf } from "../query/expressions.ts";
import type { Expression } from "../query/model.ts";
import { affinityOf, kindOf } from "../query/types.ts";
import { keyAliasOf } from "../schema/table.ts";
import { foldName } from "../sql/tokens.ts";
import { definitionOf, partsThrough, storedColumnsIn } from "./derived.ts";

/** Any other function may be random, or an aggregate that the model does not know. */
const PURE_FUNCTIONS = new Set(
  `abs acos asin atan atan2 ceil ceiling char coalesce concat concat_ws cos degrees exp floor format
  glob hex if ifnull iif instr json_array_length json_extract json_type json_valid length like ln log
  log10 log2 lower ltrim max min mod nullif octet_length pi pow power printf quote radians regexp
  replace round rtrim sign sin sqrt substr substring tan trim trunc typeof unicode upper`
    .split(/\s+/),
);
const TESTS = /^(AND|OR|NOT|=|<>|[<>]=?|IS( NOT)?|(NOT )?(IN|BETWEEN|LIKE|GLOB))$/;
const TIME_FUNCTIONS = /^(date|time|datetime|julianday|unixepoch|strftime|timediff|current_\w+)$/;

export function isKnownFunction(name: string): boolean {
  return PURE_FUNCTIONS.has(name) || TIME_FUNCTIONS.test(name);
}

/** The calls of time functions that read no row, such as `date('now')`. */
export function clockReadingsIn(parts: Expression[]): Expression[] {
  return parts.filter((part) =>
    part.kind === "call" && TIME_FUNCTIONS.test(part.name) &&
    partsOf(part).every((one) =>
      one.kind === "call"
        ? one.role === "scalar" && isKnownFunction(one.name)
        : ["value", "operation"].includes(one.kind)
    )
  );
}

/** A time function that may read the clock again for each row. */
export function readsClockByRow(part: Expression): boolean {
  if (part.kind !== "call" || !TIME_FUNCTIONS.test(part.name)) return false;
  const once = clockReadingsIn(partsOf(part));
  if (once.includes(part)) return false;
  return part.name === "strftime" && part.args.length < 2 ||
    partsOf(part, (one) => !once.includes(one)).some((one) =>
      one.kind === "value" && /^(now|subsec(ond)?)$/i.test(String(one.value))
    );
}

/** Whether an index may serve a column of it. */
export function isIndexed(expression: Expression): boolean {
  return storedColumnsIn(expression).some(({ source: { table }, field: { name } }) =>
    [keyAliasOf(table!)?.name, "rowid"].includes(name) ||
    table!.indexes.some(({ terms, where }) =>
      where || terms.some(({ text, isColumn }) => !isColumn || foldName(text) === foldName(name))
    )
  );
}

/** It is 0, 1 or NULL, so that its sum is a count. */
export function isFlag(expression: Expression): boolean {
  const choice = choiceIn(expression);
  if (choice) return choice.arms.every(({ then }) => isFlag(then));
  if (expression.kind === "operation") return TESTS.test(expression.operator);
  return expression.kind === "value" && !expression.isReal &&
    [0, 1, null].includes(expression.value as number);
}

/** Its texts compare byte by byte. */
export function isBinary(expression: Expression): boolean {
  return !partsThrough(expression).some((part) => isOperation(part, "COLLATE")) &&
    storedColumnsIn(expression).every(({ field }) =>
      foldName(field.column?.collation ?? "binary") === "binary"
    );
}

/** Values of it that compare equal are the same: never 'a' and 'A', 1 and 1.0, or 0.0 and -0.0. */
export function isExact(expression: Expression): boolean {
  const isStoredReal = isStored(expression) && affinityOf(expression) === "real";
  return isBinary(expression) && (isStoredReal || hasNoWholeReal(definitionOf(expression)));
}

function isStored(expression: Expression): boolean {
  const origin = definitionOf(expression);
  return origin.kind === "column" && origin.field.column?.generated === undefined;
}

function hasNoWholeReal(expression: Expression): boolean {
  const { args } = expression;
  // These affinities store 1.0 as 1, or as text.
  if (expression.kind === "column") {
    return isStored(expression) && /integer|numeric|text/.test(affinityOf(expression) ?? "");
  }
  if (expression.kind === "value") return !expression.isReal;
  if (isCall(expression, "coalesce", "ifnull", "nullif", "min", "max")) {
    return args.every(hasNoWholeReal);
  }
  if (isCall(expression, "iif")) return args.length === 3 && args.slice(1).every(hasNoWholeReal);
  if (isOperation(expression, "CASE", "CASE OF")) {
    return choiceIn(expression)!.arms.every(({ then }) => hasNoWholeReal(then));
  }
  return expression.kind !== "subquery" && !isCall(expression, "unixepoch") &&
    /text|integer/.test(kindOf(expression) ?? "");
}
