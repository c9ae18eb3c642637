// A SELECT, clause by clause in the order in which SQLite resolves them.
import type { Syntax } from "../sql/parser.ts";
import { foldName } from "../sql/tokens.ts";
import { type Context, spanOf } from "./context.ts";
import { expressionsOf, isAggregate, partsOf, withoutCollation } from "./expressions.ts";
import type { Expression, Result, Scope, Select, Window } from "./model.ts";
import { impliedReference, isMerged } from "./names.ts";
import { termsOf } from "./predicates.ts";
import { resolveExpression, resolveWindow } from "./resolve_expression.ts";
import { resolveSources } from "./resolve_sources.ts";
import { textOf } from "./spelling.ts";

const OPERATORS = {
  Union: "UNION",
  UnionAll: "UNION ALL",
  Except: "EXCEPT",
  Intersect: "INTERSECT",
} as const;

export function resolveSelect(
  node: Syntax.Select,
  around: Context,
  use: Select["use"],
  begun?: (select: Select) => void,
): Select {
  const select: Select = {
    ...spanOf(node, around.script),
    use,
    scopes: [],
    operators: node.compounds?.map(({ operator }) => OPERATORS[operator]) ?? [],
    orderBy: [],
    isRecursive: false,
    isCorrelated: false,
    withs: [],
  };
  begun?.(select);
  const context = withCommonTables(node, { ...around, within: [...around.within, select] });
  select.withs = context.withs;
  const [inFirst] = [node.select, ...node.compounds?.map((one) => one.select) ?? []]
    .map((core) => resolveScope(core, select, context));

  select.orderBy = (node.orderBy ?? []).map(({ expr, order, nulls }) => ({
    expression: resultNamedBy(expr, select) ?? resolveExpression(expr, inFirst),
    isDescending: order === "Desc",
    nulls: nulls && (nulls === "First" ? "FIRST" : "LAST"),
  }));
  select.limit = node.limit && resolveExpression(node.limit.expr, inFirst);
  select.offset = node.limit?.offset && resolveExpression(node.limit.offset, inFirst);
  for (const scope of select.scopes) {
    scope.isAggregate = scope.groupBy.length > 0 || partsOf(expressionsOf(scope)).some(isAggregate);
  }
  return select;
}

/** Each CTE of a clause sees all the others, whatever their order. */
function withCommonTables({ with: clause, select }: Syntax.Select, around: Context): Context {
  if (!clause) return around;
  around.resolution.spend(around.commonTables.size);
  const commonTables = new Map(around.commonTables);
  const span = { ...spanOf(clause, around.script), end: select.span.offset };
  const context = { ...around, commonTables, withs: [...around.withs, span] };
  for (const node of clause.ctes) {
    commonTables.set(foldName(node.tblName.text), { node, context });
    around.resolution.model.commonTables.push(node.tblName.text);
  }
  return context;
}

/** Adds the scope to its SELECT, and gives what its clauses after the results can see. */
function resolveScope(node: Syntax.OneSelect, select: Select, around: Context): Context {
  const scope: Scope = {
    ...spanOf(node, around.script),
    select,
    outer: around.sight[0]?.scope,
    sources: [],
    results: [],
    where: [],
    groupBy: [],
    having: [],
    moreRows: [],
    isDistinct: node.type === "SelectFrom" && node.distinctness === "Distinct",
    isAggregate: false,
  };
  select.scopes.push(scope);
  around.resolution.model.scopes.push(scope);
  const windows = new Map<string, Window>();
  const [forResults, context] = [false, true].map((seesAliases): Context => (
    { ...around, windows, sight: [{ scope, seesAliases }, ...around.sight] }
  ));
  const resolve = (one: Syntax.Expr): Expression => resolveExpression(one, context);
  if (node.type === "SelectValues") {
    const [first, ...rest] = node.values.map(({ values }) => values.map(resolve));
    scope.results = first.map((expression, at) => ({
      name: `column${at + 1}`,
      isAlias: false,
      expression,
    }));
    scope.moreRows = rest;
    return context;
  }

  scope.from = node.from && spanOf(node.from, around.script);
  const deferred = node.from ? resolveSources(node.from, scope, around) : [];
  scope.windows = node.windowClause &&
    { ...spanOf(node, around.script), start: node.windowClause[0].name.span.offset };
  for (const { name, window } of node.windowClause ?? []) {
    windows.set(foldName(name.text), resolveWindow(window, forResults));
  }
  scope.results = node.columns.flatMap((column) => resultsOf(column, scope, forResults));
  for (const finish of deferred) finish(context);
  const terms = (one?: Syntax.Expr): Expression[] => one ? termsOf(resolve(one)) : [];
  scope.where = terms(node.whereClause);
  scope.groupBy = node.groupBy?.map((one) => resultNumbered(one, scope) ?? resolve(one)) ?? [];
  scope.having = terms(node.having);
  return context;
}

function resultsOf(node: Syntax.ResultColumn, scope: Scope, context: Context): Result[] {
  if (node.type === "ExprResultColumn") {
    const expression = resolveExpression(node.expr, context);
    const bare = withoutCollation(expression);
    const own = bare.kind === "column" ? bare.field : bare.kind === "unknown" ? bare : undefined;
    const name = node.alias?.name.text ?? own?.name ?? textOf(spanOf(node.expr, context.script));
    return [{ name, isAlias: node.alias !== undefined, expression }];
  }
  const label = node.type === "TableStarResultColumn" ? foldName(node.table.text) : undefined;
  return scope.sources.filter((one) => label === undefined || foldName(one.label) === label)
    .flatMap((source) => {
      context.resolution.spend(source.fields.length);
      return source.fields.filter(({ name }) => label !== undefined || !isMerged(source, name))
        .map((field) => ({
          name: field.name,
          isAlias: false,
          expression: impliedReference(source, field),
        }));
    });
}

function resultNumbered(node: Syntax.Expr, scope: Scope): Expression | undefined {
  if (node.type === "CollateExpr") return resultNumbered(node.expr, scope);
  const isInteger = node.type === "NumericLiteral" && /^\d+$/.test(node.value);
  return isInteger ? scope.results[Number(node.value) - 1]?.expression : undefined;
}

/** In ORDER BY an alias, or a name that `*` gives, comes before a column. A compound has nothing but its results. */
function resultNamedBy(node: Syntax.Expr, { scopes }: Select): Expression | undefined {
  const name = node.type === "Id" ? node.name : node.type === "QualifiedExpr" && node.column.text;
  if (name === false) return resultNumbered(node, scopes[0]);
  if (scopes.length === 1) {
    const [{ results, script }] = scopes;
    const named = results.filter(({ isAlias, expression }) =>
      isAlias || expression.script !== script
    )
      .find((one) => foldName(one.name) === foldName(name));
    return node.type === "Id" ? named?.expression : undefined;
  }
  const position = scopes
    .map(({ results }) => results.findIndex((one) => foldName(one.name) === foldName(name)))
    .find((at) => at >= 0);
  return scopes[0].results[position ?? -1]?.expression;
}
