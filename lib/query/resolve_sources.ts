// A FROM clause: what each item is, and how it is joined.
import { endOf, type Syntax } from "../sql/parser.ts";
import { tokenize } from "../sql/tokens.ts";
import { type Context, spanOf } from "./context.ts";
import type { Expression, Scope, Source, Span } from "./model.ts";
import { findField, impliedReference, markMerged } from "./names.ts";
import { impliedEquality, termsOf } from "./predicates.ts";
import { resolveExpression } from "./resolve_expression.ts";
import { derivedRows, namedRows } from "./resolve_tables.ts";

/** Bits of the parser's join type. */
const [CROSS, NATURAL, LEFT, RIGHT] = [2, 4, 8, 16];

/** An expression of the FROM clause. It is resolved last, as it may use an alias of the results. */
export type Deferred = (context: Context) => void;

/** Adds the sources to the scope. `context` is what lies around that scope. */
export function resolveSources(
  from: Syntax.FromClause,
  scope: Scope,
  context: Context,
  join: Source["join"] = "inner",
): Deferred[] {
  const start = scope.sources.length;
  const deferred = from.select ? addItem(from.select, scope, context, join) : [];
  for (const { operator, table, constraint } of from.joins ?? []) {
    const type = operator.type === "TypedJoinJoinOperator" ? operator.joinType ?? 0 : 0;
    const kind = type & LEFT ? (type & RIGHT ? "full" : "left") : type & RIGHT ? "right" : join;
    const left = scope.sources.slice(start);
    context.resolution.spend(left.length);
    deferred.push(...addItem(table, scope, context, kind));
    const right = scope.sources.slice(start + left.length);
    const { on } = Object.assign(right.at(-1)!, {
      isCross: (type & CROSS) > 0,
      onEnd: endOf(constraint ?? table),
    });
    if (constraint?.type === "OnJoinConstraint") {
      deferred.push((inside) => on.push(...termsOf(resolveExpression(constraint.expr, inside))));
      continue;
    }
    const names = type & NATURAL
      ? right.flatMap(({ fields }) => fields.map(({ name }) => name))
      : constraint?.columns.map(({ text }) => text) ?? [];
    context.resolution.spend(names.length * left.length);
    on.push(...names.flatMap((name) => equalityOn(name, left, right) ?? []));
  }
  return deferred;
}

function equalityOn(name: string, left: Source[], right: Source[]): Expression | undefined {
  const owners = [left, right].map((sources) => sources.find((one) => findField(one, name)));
  if (!owners[0] || !owners[1]) return;
  markMerged(owners[1], name);
  const [one, other] = owners.map((source) => impliedReference(source!, findField(source!, name)!));
  return impliedEquality(one, other);
}

function addItem(
  item: Syntax.SelectTable,
  scope: Scope,
  context: Context,
  join: Source["join"],
): Deferred[] {
  const alias = item.alias?.name.text;
  if (item.type === "SubSelectTable") {
    const deferred = resolveSources(item.from, scope, context, join);
    if (alias !== undefined && !item.from.joins) scope.sources.at(-1)!.label = alias;
    return deferred;
  }
  const rows = item.type === "SelectSelectTable"
    ? derivedRows(context.resolution.select(item.select, context, "table"))
    : namedRows(item.tblName, context);
  context.resolution.spend(rows.fields.length);
  const source: Source = {
    ...rows,
    ...spanOfItem(item, context),
    scope,
    label: alias ?? rows.name ?? "",
    join,
    isCross: false,
    onEnd: endOf(item),
    on: [],
    args: [],
    hasIndexClause: item.type === "TableSelectTable" && item.indexed !== undefined,
  };
  scope.sources.push(source);
  if (item.type !== "TableCallSelectTable") return [];
  return [(inside) => source.args = item.args?.map((arg) => resolveExpression(arg, inside)) ?? []];
}

/** The tree has no span for an item by itself, nor for its parentheses. */
function spanOfItem(
  item: Exclude<Syntax.SelectTable, Syntax.SubSelectTable>,
  { script }: Context,
): Span {
  const head = item.type === "SelectSelectTable" ? item.select : item.tblName;
  const span = spanOf(head, script);
  if (item.type === "SelectSelectTable") span.start = script.sql.lastIndexOf("(", span.start);
  if (item.alias) span.end = endOf(item.alias.name);
  else if (item.type !== "TableSelectTable") {
    const lastArgument = item.type === "TableCallSelectTable" ? item.args?.at(-1) : undefined;
    const from = endOf(lastArgument ?? head);
    const rest = tokenize(script.sql.slice(from, endOf(item)));
    span.end = from + (rest.find(({ text }) => text === ")")?.end ?? 0);
  }
  return span;
}
