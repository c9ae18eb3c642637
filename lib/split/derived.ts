// Views, CTEs and subqueries that only pick and compute, which SQLite merges into the SELECT that
// reads them. Ranges reach their tables through further columns that pass the rowids up.
import { expressionsOf, partsOf } from "../query/expressions.ts";
import type { Expression, Reference, Scope, Select, Source } from "../query/model.ts";
import { rowidOf } from "../schema/table.ts";
import { quoteName } from "../sql/tokens.ts";
import type { Edit } from "./rewriting.ts";

/** Each use of a column takes its definition apart again. */
const MOST_PARTS = 1_000;

/** The scope and those of its sources, to any depth. Nothing unless all are plain and read once. */
export function layersOf(scope: Scope): Scope[] | undefined {
  const layers = [scope];
  for (const { sources } of layers) {
    for (const source of sources.filter(({ select }) => select)) {
      const [inner] = source.select!.scopes;
      // Written out in a subquery, a name of it could come to mean a column around that.
      if (scope.outer) return;
      if (layers.includes(inner) || !onlyPicksAndComputes(source)) return;
      layers.push(inner);
    }
  }
  return partsOf(layers.slice(1).flatMap(expressionsOf)).length <= MOST_PARTS ? layers : undefined;
}

function onlyPicksAndComputes({ select, fields, join }: Source): boolean {
  const { scopes: [inner, ...others], orderBy, limit } = select!;
  return join === "inner" && inner?.from !== undefined && others.length === 0 &&
    orderBy.length === 0 &&
    !limit && !inner.isAggregate && !inner.isDistinct &&
    partsOf(expressionsOf(inner)).every((part) =>
      part.kind === "call" ? part.role === "scalar" : part.kind !== "subquery"
    ) &&
    // Its own text must name its columns, and still do so when rewritten.
    inner.results.every(({ name, isAlias, expression }, at) =>
      name === fields[at]?.name && (isAlias || expression.kind === "column")
    );
}

/** The stored tables behind a source. */
export function tablesOf(source: Source): Source[] {
  return source.select?.scopes[0].sources.flatMap(tablesOf) ?? [source];
}

export function labelOf({ label }: Source): string {
  return quoteName(label || "#rows");
}

/** What a scope calls the rowid of a table behind one of its sources. */
export function rowidIn({ sources }: Scope, stored: Source): string {
  const source = sources.find((one) => tablesOf(one).includes(stored))!;
  return `${labelOf(source)}.${source === stored ? rowidOf(stored.table!) : passedRowid(stored)}`;
}

function passedRowid({ label }: Source): string {
  return quoteName(`#rowid ${label}`);
}

/** Writes each of them out in the place of its name, with those columns. */
export function writtenOut(layers: Scope[]): Edit[] {
  return layers.flatMap(({ sources }) => sources).flatMap((source): Edit[] => {
    if (!source.select) return [];
    const { scopes: [inner], end } = source.select;
    const from = { ...inner.from!, end: inner.from!.start + "FROM".length };
    const rowids = tablesOf(source).map((one) => `${rowidIn(inner, one)} AS ${passedRowid(one)}`);
    return [
      { span: from, text: `, ${rowids} FROM` },
      { span: source, text: (write) => `(${write({ ...inner, end })}) AS ${labelOf(source)}` },
    ];
  });
}

/** What a column of one of them stands for. Any other expression is itself. */
export function definitionOf(expression: Expression): Expression {
  if (!isDerived(expression)) return expression;
  const { source: { select }, field } = expression;
  return definitionOf(select.scopes[0].results[field.position!].expression);
}

function isDerived(part: Expression): part is Reference & { source: { select: Select } } {
  return part.kind === "column" && part.source.select !== undefined;
}

/** The parts of the expressions, with such columns taken apart too. */
export function partsThrough(expressions: Expression | Expression[]): Expression[] {
  const parts = new Set(partsOf(expressions));
  for (const part of parts) {
    if (isDerived(part)) partsOf(definitionOf(part)).forEach((inner) => parts.add(inner));
  }
  return [...parts].filter((part) => !isDerived(part));
}

export function storedColumnsIn(expression: Expression): Reference[] {
  return partsThrough(expression).filter((part) => part.kind === "column");
}
