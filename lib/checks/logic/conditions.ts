// Conditions that are never true, or always.
import { areExclusive, conditionOf } from "../../query/conditions.ts";
import {
  choiceIn,
  conditionsOf,
  expressionsOf,
  integerOf,
  isCall,
  isOperation,
  isSame,
  operandsOf,
  partsOf,
} from "../../query/expressions.ts";
import type { Expression, Scope, Value } from "../../query/model.ts";
import { type Comparison, comparisonsIn, termsOf } from "../../query/predicates.ts";
import { textOf } from "../../query/spelling.ts";
import { quoted } from "../wording.ts";

const MOST_COMPARED = 50;
const ORDERS = ["<", "<=", ">", ">="] as const;

export function foregoneConditions(scope: Scope): string[] {
  const alternatives = scope.where.flatMap((one) =>
    isOperation(one, "OR") ? operandsOf(one, "OR") : []
  );
  return [
    ...[[...scope.where, ...scope.having], ...alternatives.map(termsOf)].flatMap(contradictions),
    ...[...conditionsOf(scope), ...scope.having].flatMap(alwaysTrue),
    ...scope.where.flatMap(looseAlternative),
    ...partsOf(expressionsOf(scope)).flatMap(truthAsNumber),
  ];
}

/** What is false is still a value, 0, which can be compared and counted. */
function truthAsNumber(part: Expression): string[] {
  const [first] = part.args;
  if (isOperation(part, ...ORDERS) && isOperation(first, ...ORDERS)) {
    return [`${quoted(part)} compares the 0 or 1 of ${quoted(first)}. Write BETWEEN, or AND.`];
  }
  if (!isCall(part, "count") || part.isDistinct || !first) return [];
  const otherwise = choiceIn(first)?.arms.find(({ when }) => !when)?.then;
  return integerOf(otherwise) === 0 || comparisonsIn(first).length > 0
    ? [`${quoted(part)} counts the 0s as well. Write sum() for count().`]
    : [];
}

/** `paid AND kind = 'a' OR kind = 'b'`, without parentheses, asks nothing more of the second kind. */
function looseAlternative(condition: Expression): string[] {
  const sides = operandsOf(condition, "OR");
  const pairs = sides.slice(1).map((side, at) => [sides[at], side]);
  return pairs.flatMap(([left, right]) => {
    const [before, after] = [operandsOf(left, "AND"), operandsOf(right, "AND")];
    const [last, first] = [before.at(-1)!, after[0]];
    const [[one], [other]] = [constantComparisons([last]), constantComparisons([first])];
    const hasParentheses = /[()]/.test(textOf({ ...last, start: last.end, end: first.start }));
    const isLoose = one && other && isSame(one.subject, other.subject) && !hasParentheses &&
      (before.length === 1) !== (after.length === 1);
    return isLoose
      ? `AND binds before OR, so ${quoted(before.length === 1 ? left : right)} is enough for a ` +
        `row to pass. For the rest to hold too, write (${quoted(last)} OR ${quoted(first)}).`
      : [];
  });
}

function constantComparisons(conditions: Expression[]): Comparison[] {
  return conditions.flatMap(comparisonsIn).filter(({ subject, operands }) =>
    subject.kind !== "value" &&
    operands.every((one) => one.kind === "value" && one.value !== undefined)
  ).slice(0, MOST_COMPARED);
}

function contradictions(conditions: Expression[]): string[] {
  // That `= NULL` is never true is another check's matter.
  const comparisons = constantComparisons(conditions).filter(({ operator, operands }) =>
    operator.startsWith("IS") || operands.every((one) => (one as Value).value !== null)
  );
  const exclude = (...some: Comparison[]): boolean =>
    areExclusive(some.map(({ condition }) => conditionOf(condition)));
  return comparisons.flatMap((one, at) => {
    const first = quoted(one.condition);
    if (exclude(one)) return `${first} is never true. Put the lower bound first.`;
    const other = comparisons.slice(at + 1)
      .find((other) =>
        isSame(one.subject, other.subject) && exclude(one, other) && !exclude(other)
      );
    if (!other) return [];
    return `no row can have both ${first} and ${quoted(other.condition)}. ` +
      "For either, write OR; for things that have rows of both kinds, INTERSECT.";
  });
}

function alwaysTrue(condition: Expression): string[] {
  const [left, right] = condition.args;
  if (isOperation(condition, "=") && left.kind === "column" && isSame(left, right)) {
    return [
      `${quoted(condition)} compares a column with itself. Qualify each side with its own table.`,
    ];
  }
  const sides = operandsOf(condition, "OR");
  const lone = sides.slice(1).find((one) =>
    one.kind === "value" && !one.isParameter && one.value !== 0 && one.value !== 1
  );
  if (lone) {
    return [`OR ${quoted(lone)} compares it with nothing. Write IN (…), or repeat the column.`];
  }
  const [one, ...others] = constantComparisons(sides).filter(({ operator }) => operator === "<>");
  const other = others.find(({ subject, operands }) =>
    isSame(subject, one.subject) && !isSame(operands[0], one.operands[0])
  );
  if (!other) return [];
  const [first, second] = [one.condition, other.condition].map(quoted);
  return [`${first} OR ${second} is true of every value. Write NOT IN (…).`];
}
