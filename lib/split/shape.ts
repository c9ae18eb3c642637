// Which SELECTs give the same result from ranges, whatever the data. All doubt means no.
import {
  conditionsOf,
  expressionsOf,
  isAggregate,
  isCall,
  isOperation,
  isSame,
  partsOf,
  withoutCollation,
} from "../query/expressions.ts";
import type { Call, Expression, Scope, Select, Source, Span } from "../query/model.ts";
import { aliased } from "../query/names.ts";
import { textOf } from "../query/spelling.ts";
import { tableBodyOf } from "../schema/ddl.ts";
import { rowidOf } from "../schema/table.ts";
import { foldName, keywordOf, type Token, tokenize } from "../sql/tokens.ts";
import { layersOf, partsThrough, storedColumnsIn, tablesOf } from "./derived.ts";
import { rowOrderIn } from "./groups.ts";
import { isBinary, isIndexed, isKnownFunction } from "./values.ts";

/** A SELECT that can be split. */
export interface Shape {
  scope: Scope;
  /** It, and the SELECTs of its sources. */
  layers: Scope[];
  /** The stored tables that those read. */
  tables: Source[];
  /** The terms of their ON and WHERE clauses. */
  conditions: Expression[];
  /** Its clauses after WHERE, with their tokens. */
  tail: Span & { tokens: Token[] };
  /** What its rows are grouped by, or are distinct in. */
  keys: Expression[];
  aggregates: Call[];
  hasWindow: boolean;
  /** The sources whose rows the merge reads again. */
  reread: Source[];
  showsRowOrder: boolean;
}

export function shapeOf(scope: Scope): Shape | undefined {
  const { select, sources } = scope;
  if (
    select.scopes.length > 1 && !isPlainArm(scope) || select.isCorrelated || select.use === "exists"
  ) return;
  const layers = scope.from && !scope.script.view && layersOf(scope);
  if (!layers || !areJoinedPlainly(layers)) return;
  const tail = tailOf(scope);
  const conditions = layers.flatMap(conditionsOf);
  const later = expressionsOf({ ...scope, sources: [], where: [] }).concat(
    select.orderBy.map(({ expression }) => expression),
    [select.limit, select.offset].filter((one) => one !== undefined),
  );
  const aggregates = partsOf(later).filter(isAggregate);
  const results = scope.results.map(({ expression }) => expression);
  const keys = scope.isDistinct && !scope.isAggregate ? results : scope.groupBy;
  const parts = withSubqueries(layers.flatMap(expressionsOf));
  // The model has no text for the terms of a comparison of row values.
  const isSound = scope.where.every(({ script }) => script === scope.script) &&
    parts.every(isRepeatable) && aggregates.every(isMergeable) &&
    hasPlainTerms(scope, tail) && hasPlainSubqueries(scope, later, [...keys, ...aggregates]);
  if (!isSound) return;

  const reread = sources.filter((source) =>
    partsOf(later, (part) => !isAggregate(part) || part.isDistinct)
      .some((part) => part.kind === "column" && part.source === source)
  );
  const hasWindow = parts.some((part) => part.kind === "call" && part.role === "window");
  const tables = sources.flatMap(tablesOf);
  const shape = { scope, layers, tables, conditions, tail, keys, aggregates, hasWindow, reread };
  if (!scope.isAggregate) {
    const isPlain = select.orderBy.length > 0 && !hasWindow &&
      (select.limit || select.use === "statement" && (conditions.length > 0 || scope.isDistinct)) &&
      !(scope.isDistinct && maySkipSort(select, conditions));
    return isPlain ? { ...shape, reread: sources, showsRowOrder: true } : undefined;
  }

  const order = rowOrderIn(scope, later, aggregates);
  return order === "lost" ? undefined : { ...shape, showsRowOrder: order === "shown" };
}

/**
 * SQLite plans an arm of a compound as it would a SELECT, unless it is to sort or limit them.
 * Behind the many rows of an arm that is no aggregate, a first page would never come to it.
 */
function isPlainArm(arm: Scope): boolean {
  const { scopes, operators, orderBy, limit, isRecursive } = arm.select;
  return operators.every((one) => one === "UNION ALL") && orderBy.length === 0 && !limit &&
    !isRecursive &&
    scopes.slice(0, scopes.indexOf(arm)).every(({ isAggregate, from }) => isAggregate || !from);
}

/** A plan does not tell a DISTINCT that sorts from one that takes the rows to be in order already. */
function maySkipSort({ orderBy }: Select, conditions: Expression[]): boolean {
  const fixed = conditions.filter((one) => isOperation(one, "=", "IS", "IN"))
    .flatMap(storedColumnsIn);
  return orderBy.some(({ expression }) =>
    isIndexed(expression) ||
    storedColumnsIn(expression).some((column) => fixed.some((one) => isSame(one, column)))
  );
}

export function isQualified(column: Span): boolean {
  return tokenize(textOf(column)).length > 1;
}

function areJoinedPlainly(layers: Scope[]): boolean {
  const tables = layers[0].sources.flatMap(tablesOf);
  const areApart = (sources: Source[]): boolean =>
    new Set(sources.map(({ label }) => foldName(label))).size === sources.length;
  return [tables, ...layers.map(({ sources }) => sources)].every(areApart) &&
    tables.every(({ table, join, hasIndexClause }) =>
      table?.kind === "table" && !table.problem && rowidOf(table) && !hasIndexClause &&
      (join === "inner" || join === "left") &&
      // Only the parser tells of a column's collation.
      (!/collate/i.test(table.sql) || tableBodyOf(table.sql))
    );
}

function tailOf(scope: Scope): Shape["tail"] {
  const { script, from, select } = scope;
  const { end } = select.scopes.length > 1 ? scope : select;
  const tokens = tokenize(script.sql).filter(({ start }) => start >= from!.end && start < end);
  let depth = 0;
  const first = tokens.findIndex((token, at) => {
    depth += Number(token.text === "(") - Number(token.text === ")");
    const isWindow = keywordOf(token) === "WINDOW" && keywordOf(tokens[at + 2]) === "AS";
    return depth === 0 && (isWindow || /^(GROUP|HAVING|ORDER|LIMIT)$/.test(keywordOf(token)));
  });
  const start = tokens[first]?.start ?? end;
  return { script, start, end, tokens: first < 0 ? [] : tokens.slice(first) };
}

function withSubqueries(expressions: Expression[]): Expression[] {
  return partsOf(expressions).flatMap((part) =>
    part.kind === "subquery"
      ? [part, ...withSubqueries(part.select.scopes.flatMap(expressionsOf))]
      : part
  );
}

function isRepeatable(part: Expression): boolean {
  // A view may compute anything.
  if (part.kind === "subquery") {
    return !part.select.isCorrelated ||
      part.select.scopes.every(({ sources }) =>
        sources.every((one) => one.table?.kind === "table")
      );
  }
  return part.kind !== "call" || part.role !== "scalar" || isKnownFunction(part.name);
}

function isMergeable(call: Call): boolean {
  const { name, args, filter, isDistinct, orderBy } = call;
  // What an argument passes on to the result, a named collation or being JSON, a part would lose.
  const passesOn = (part: Expression): boolean =>
    isOperation(part, "COLLATE") ||
    /^m(in|ax)$/.test(name) && (isOperation(part, "->") || isCall(part, "json_extract"));
  if (orderBy.length > 0 || partsThrough(call).some(passesOn)) return false;
  if (isDistinct) return name === "count" && !filter;
  return /^(count|sum|total|avg)$/.test(name) || /^m(in|ax)$/.test(name) && isBinary(args[0]);
}

/** SQLite finds a result behind `(2)`, `2 COLLATE x` and `(alias)`, which the model may not. */
function hasPlainTerms(scope: Scope, { tokens }: Shape["tail"]): boolean {
  const terms = [...scope.groupBy, ...scope.select.orderBy.map(({ expression }) => expression)];
  const isPlain = (term: Expression): boolean => {
    const named = term.kind === "column" && term.start > scope.from!.end &&
      !scope.groupBy.includes(term) && aliased(scope, term.field.name);
    return (!named || isSame(named, term) || isQualified(term)) &&
      partsOf(term).some((part) => part.kind === "column" || isAggregate(part));
  };
  const names = scope.results.map(({ name }) => foldName(name));
  const isNameShared = scope.select.orderBy.length > 0 &&
    scope.results.some(({ isAlias }, at) =>
      isAlias && names.indexOf(names[at]) !== names.lastIndexOf(names[at])
    );
  return !isNameShared && terms.map(withoutCollation).every(isPlain) &&
    !tokens.some(({ kind }, at) => kind === "number" && keywordOf(tokens[at + 1]) === "COLLATE");
}

/** A range may look things up for each row. The merge may run what does not depend on a row. */
function hasPlainSubqueries(scope: Scope, later: Expression[], folded: Expression[]): boolean {
  const selectsIn = (expressions: Expression[]) =>
    partsOf(expressions).flatMap((part) => part.kind === "subquery" ? part.select : []);
  const ordering = scope.isAggregate ? [] : scope.select.orderBy.map((one) => one.expression);
  // Written out inside a subquery, an alias could come to mean that subquery's column.
  const inner = withSubqueries(expressionsOf(scope)).flatMap((part) =>
    part.kind === "subquery" ? partsOf(part.select.scopes.flatMap(expressionsOf)) : []
  );
  return !scope.results.some(({ expression }) => inner.includes(expression)) &&
    selectsIn([...folded, ...ordering]).length === 0 &&
    selectsIn(later).every(({ isCorrelated }) => !isCorrelated) &&
    selectsIn(conditionsOf(scope)).every(({ isCorrelated, withs }) =>
      isCorrelated && withs.length === 0
    );
}
