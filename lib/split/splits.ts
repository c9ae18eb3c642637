// A part names rows by their rowids, and the merge reads those rows again under the query's own
// text. So keys keep their collation and affinity, and SQLite orders and names all as it would have.
import { expressionsOf, isCall, isSame, partsOf } from "../query/expressions.ts";
import type { Model, Scope } from "../query/model.ts";
import { rowidOf } from "../schema/table.ts";
import { parameterAt, PART_FUNCTIONS, type Split, type Splits } from "../sql/split.ts";
import { foldName, quoteName, tokenize } from "../sql/tokens.ts";
import { literalOf } from "../sql/values.ts";
import { allocates, withoutAllocation } from "./allocation.ts";
import { Columns } from "./columns.ts";
import { partsThrough } from "./derived.ts";
import { mergesOf } from "./merge.ts";
import { partOf, type Recasting } from "./part.ts";
import { type Edit, writerOf } from "./rewriting.ts";
import { type Shape, shapeOf } from "./shape.ts";
import { clockReadingsIn, isBinary, isIndexed, readsClockByRow } from "./values.ts";

const MOST_WAYS = 16;

/** The ways in which the query could be split. Its plan and its data decide which are taken. */
export function splitsOf(model: Model): Splits | undefined {
  const { root, scopes, unknowns } = model;
  // Where a view is written out, its tables must not be mistaken for CTEs.
  const common = model.commonTables.map(foldName);
  const shapes = scopes.flatMap((scope) => shapeOf(scope) ?? [])
    .filter(({ tables }) => !tables.some(({ name }) => common.includes(foldName(name!))));
  if (unknowns.length > 0 || shapes.length === 0) return;

  const parts = partsOf(scopes.flatMap(expressionsOf));
  if (parts.some((part) => isCall(part, ...PART_FUNCTIONS))) return;
  // A statement has one 'now', so the clock is read once for the ranges and the merge.
  const readings = clockReadingsIn(parts);
  if (parts.some(readsClockByRow) || readings.some(({ script }) => script.view)) return;
  const parameters = tokenize(root.script.sql).filter(({ kind }) => kind === "parameter")
    .map(({ start, end }) => ({ span: { ...root, start, end }, text: parameterAt(start) }));
  const written = writerOf([...parameters, ...scopes.flatMap(namesWrittenOut)]);
  const constants = Object.fromEntries(readings.map((one) => [`:c${one.start}`, written(one)]));
  const bound = [
    ...readings.map((span) => ({ span, text: `:c${span.start}` })),
    ...parameters,
  ];

  const ways = shapes.values().filter((shape) => !isAnsweredAtOnce(shape))
    .flatMap((shape) => splitsOfShape(shape, [...bound, ...namesWrittenOut(shape.scope)]))
    .take(MOST_WAYS).toArray();
  const bindings = bound.map(({ span: { start, end }, text }) => ({ start, end, text }));
  return ways.length > 0 ? { ways, constants, bindings } : undefined;
}

function* splitsOfShape(shape: Shape, edits: Edit[]): Generator<Split> {
  const { scope, tail, tables, conditions, keys, aggregates } = shape;
  const { select, isAggregate, groupBy } = scope;
  const ordering = isAggregate ? [] : select.orderBy.map(({ expression }) => expression);
  const byRow = partsThrough([
    ...conditions,
    ...keys,
    ...aggregates,
    ...ordering,
  ]);
  const rowEdits = [...edits, ...byRow.flatMap(withoutAllocation)];
  const rewritten = new Set(rowEdits.map(({ span }) => span));
  // Beside a lookup for each row, the wait is small.
  const isSolitary = tables.length === 1 &&
    byRow.some((part) => allocates(part) && !rewritten.has(part));
  // One worker gains only where it saves a sort.
  if (isSolitary && keys.length === 0) return;

  // A condition on its rowid would turn an outer join into an inner one.
  const ways: Pick<Recasting, "source" | "shared">[] = tables
    .filter(({ join }) => join === "inner").map((source) => ({ source }));
  const [shared, ...others] = aggregates.flatMap((one) => one.isDistinct ? one.args : []);
  // Each share reads the whole table, which is cheap only without a join and on several workers.
  const isShareable = shared && tables.length === 1 && !isSolitary && isBinary(shared);
  if (isShareable && others.every((other) => isSame(other, shared))) {
    ways.unshift({ source: tables[0], shared });
  }
  for (const { source, shared } of ways) {
    const isShared = shared !== undefined;
    const columns = new Columns(shape, writerOf(rowEdits), isShared);
    const recasting = { shape, source, shared, edits, rowEdits, columns };
    const isRoot = select.use === "statement" && select.scopes.length === 1;
    yield {
      start: scope.start,
      end: tail.end,
      table: quoteName(source.table!.name),
      rowid: rowidOf(source.table!)!,
      label: source.label,
      labels: tables.map(({ label }) => label),
      isRoot,
      gives: !isAggregate ? "rows" : groupBy.length > 0 ? "groups" : "total",
      showsRowOrder: shape.showsRowOrder,
      mayStopEarly: !isRoot || select.limit !== undefined,
      isSolitary,
      isShared,
      fold: columns.fold,
      ...mergesOf(recasting),
      ...partOf(recasting),
    };
  }
}

/** SQLite has short cuts, which no plan shows, for a plain count and for the end of an index. */
function isAnsweredAtOnce(
  { scope, tables, conditions, aggregates: [first, ...others] }: Shape,
): boolean {
  if (!first || scope.groupBy.length > 0) return false;
  if (!others.every((other) => isSame(other, first))) return false;
  return isCall(first, "min", "max")
    ? first.args[0].kind === "column" && isIndexed(first.args[0])
    : first.args.length === 0 && !first.filter &&
      tables.length === 1 && conditions.length === 0;
}

/** Aliases, and double-quoted words that are text, mean nothing in another SELECT. */
function namesWrittenOut(scope: Scope): Edit[] {
  return scope.script.leaves.filter(({ meaning }) => meaning.scope === scope && !scope.script.view)
    .flatMap(({ start, end, meaning }): Edit | [] => {
      const span = { script: scope.script, start, end };
      if (meaning.start !== start || meaning.script !== scope.script) {
        return { span, text: (write) => `(${write(meaning)})` };
      }
      const isText = meaning.kind === "value" && !meaning.isParameter;
      return isText ? { span, text: literalOf(meaning.value!) } : [];
    });
}
