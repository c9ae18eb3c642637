// What the query itself says of its result. Values are guessed from only where it says nothing.
import { commonAmount, type Origin, type QueryFacts } from "../plot/facts.ts";
import { signatureOf } from "../query/conditions.ts";
import {
  choiceIn,
  integerOf,
  isAggregate,
  isCall,
  isOperation,
  isSame,
  partsOf,
  referencesIn,
  textValueOf,
  withoutCollation,
} from "../query/expressions.ts";
import { labellingOf } from "../query/labels.ts";
import { definitionOf, definitionsOf, storedColumnOf } from "../query/lineage.ts";
import type { Call, Expression, Model, Ordering, Select } from "../query/model.ts";
import { isWholeKey } from "../schema/keys.ts";
import { quoteTable } from "../schema/spelling.ts";
import { isNumeric } from "../schema/table.ts";
import { overlapsIn } from "./overlaps.ts";

const RANKS = ["row_number", "rank", "dense_rank", "ntile"];
const TOTALS = ["sum", "total", "count"];
/** What these make of a sum is still a sum. */
const REWORDINGS = ["round", "abs", "coalesce", "ifnull", "nullif", "printf", "format"];

/** A CTE's column may be used many times over, and is looked at once. */
const known = new WeakMap<Expression, Origin>();

export function factsOf(model: Model | undefined): QueryFacts {
  if (!model) return { origins: [], isRaw: false, isOrdered: true };
  const { root, scopes } = model;
  const isOpaque = scopes.some(({ sources }) =>
    sources.some(({ table, select }) => !select && (!table || table.kind === "view"))
  );
  const overlaps = overlapsIn(root);
  const isSorted = scopes.some(({ isAggregate, isDistinct }) => isAggregate || isDistinct);
  const sortKeys = orderingOf(root).map(({ expression }) => signatureOf(expression));
  const orderOf = (expression: Expression): Origin["order"] => {
    if (sortKeys.length === 0) return isSorted ? "sorted" : "stored";
    return sortKeys.includes(signatureOf(expression)) ? "sorted" : undefined;
  };
  return {
    origins: isOpaque ? [] : root.scopes[0].results.map(({ name, expression }, at) => {
      const origin = resultOrigin(root, at);
      const labelling = labellingOf(name, expression);
      const isId = origin.isId || labelling.isId;
      return { ...origin, ...labelling, ...overlaps[at], isId, order: orderOf(expression) };
    }),
    isRaw: !isOpaque && !scopes.some((scope) => scope.isAggregate),
    isOrdered: sortKeys.length > 0,
    limit: integerOf(root.limit),
  };
}

function orderingOf(
  { orderBy, isRecursive, scopes: [{ sources, isAggregate }] }: Select,
): Ordering[] {
  const inner = !isRecursive && !isAggregate && sources[0]?.select;
  return orderBy.length === 0 && inner ? orderingOf(inner) : orderBy;
}

function resultOrigin({ scopes }: Select, at: number): Origin {
  return either(scopes.flatMap(({ results }) => results[at]?.expression ?? []).map(originOf));
}

function originOf(written: Expression): Origin {
  const expression = withoutCollation(written);
  if (!known.has(expression)) {
    // A recursive CTE comes back here, and is what its other scopes make it.
    known.set(expression, { amount: "constant" });
    const origin = computedOrigin(expression);
    const isGrouped = expression.scope.groupBy
      .some((term) => isSame(withoutCollation(term), expression));
    known.set(expression, isGrouped ? { ...origin, role: "dimension", amount: undefined } : origin);
  }
  return known.get(expression)!;
}

function computedOrigin(expression: Expression): Origin {
  if (expression.kind === "value") return { amount: "constant" };
  if (expression.kind === "unknown") return {};
  if (expression.kind === "subquery") return resultOrigin(expression.select, 0);
  if (expression.kind === "column") {
    const definitions = definitionsOf(expression);
    const origin = definitions.length > 0 ? either(definitions.map(originOf)) : stored(expression);
    // Beside an aggregate it is the value of one row of the group.
    return expression.scope.isAggregate ? { ...origin, amount: undefined } : origin;
  }
  if (expression.kind === "call" && expression.role !== "scalar") return summarized(expression);

  const [first] = expression.args.map(definitionOf);
  const pattern = isCall(expression, "strftime") && textValueOf(first);
  const inputs = either(expression.args.map(originOf));
  return {
    role: inputs.role,
    amount: amountOf(expression),
    pattern: pattern || inputs.pattern,
    storedAs: inputs.role === "measure" ? undefined : inputs.storedAs,
  };
}

function stored(expression: Expression): Origin {
  const found = storedColumnOf(expression);
  if (!found) return { amount: "plain" };
  const { source, table, column } = found;
  return {
    amount: "plain",
    storedAs: `${column.name} ${column.type}`,
    source: `${quoteTable(table)} ${source.label}`,
    isDeclaredNumber: isNumeric(column),
  };
}

function summarized(call: Call): Origin {
  if (RANKS.includes(call.name)) return { role: "dimension", isId: true };
  const [input] = call.args.map(originOf);
  if (["min", "max"].includes(call.name)) {
    return { role: "measure", storedAs: input?.storedAs, pattern: input?.pattern };
  }
  // The rows of a window share their inputs.
  const adds = call.role === "aggregate" && TOTALS.includes(call.name) &&
    (!call.isDistinct || countsEachOnce(call));
  const counts = call.name === "count" ||
    adds && originOf(definitionOf(call.args[0])).amount === "count";
  return { role: "measure", amount: adds ? counts ? "count" : "sum" : undefined };
}

/** It counts the keys of a table that is grouped by its own columns, so none is in two groups. */
function countsEachOnce({ name, args: [key], scope }: Call): boolean {
  const found = storedColumnOf(key);
  return name === "count" && !!found && isWholeKey(found) &&
    referencesIn(scope.groupBy).every(({ source }) => source === found.source);
}

function amountOf(expression: Expression): Origin["amount"] {
  const { args } = expression;
  if (isOperation(expression, "/")) return isWhole(args[1]) ? originOf(args[0]).amount : undefined;
  // The conditions of a choice are no part of its value.
  const choice = choiceIn(expression);
  const amounts = (choice?.arms.map(({ then }) => then) ?? args).map((arg) => originOf(arg).amount);
  const amount = commonAmount(amounts);
  if (amount === "plain" || amount === "constant") return amount;
  const isLinear = isOperation(expression, "*")
    ? amounts.includes("constant")
    : choice || isOperation(expression, "+", "-", "CAST") ||
      isCall(expression, ...REWORDINGS);
  return isLinear ? amount : undefined;
}

/** A constant or a grand total: shares of it add up. */
function isWhole(divisor: Expression): boolean {
  const isTotal = (part: Expression): boolean =>
    isCall(part, ...TOTALS) &&
    (part.role === "window" ? part.orderBy.length === 0 : part.scope !== divisor.scope &&
      part.scope.groupBy.length === 0);
  return partsOf(divisor, (part) => !isTotal(part)).map(definitionOf).every((part) =>
    isTotal(part) || part.kind === "value" ||
    (part.kind === "subquery"
      ? !part.select.isCorrelated
      : part.scope === divisor.scope && part.kind !== "column" && !isAggregate(part))
  );
}

/** Of a value that comes from any of these. */
function either(origins: Origin[]): Origin {
  const roles = origins.map(({ role }) => role);
  return {
    ...origins.find(({ amount }) => amount !== "constant") ?? origins[0],
    role: roles.includes("measure") ? "measure" : roles.find((role) => role),
    amount: commonAmount(origins.map(({ amount }) => amount)),
  };
}
