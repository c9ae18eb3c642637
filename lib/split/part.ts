// The SQL that runs on one range.
import { integerOf } from "../query/expressions.ts";
import type { Expression, Select, Source } from "../query/model.ts";
import { clause, orderClause, textOf } from "../query/spelling.ts";
import { FIRST, LAST, PIVOTS, SHARE, type Split } from "../sql/split.ts";
import type { Columns } from "./columns.ts";
import { rowidIn, storedColumnsIn, writtenOut } from "./derived.ts";
import { type Edit, unindexed, type Writer, writerOf } from "./rewriting.ts";
import type { Shape } from "./shape.ts";
import { isIndexed } from "./values.ts";

/** A SELECT being split over one of its stored tables. */
export interface Recasting {
  shape: Shape;
  source: Source;
  /** What makes its text mean the same in any statement. */
  edits: Edit[];
  /** Those and more, for what is computed for each row. */
  rowEdits: Edit[];
  columns: Columns;
  /**
   * What all its count(DISTINCT) count, if a range is to take a share of those values and not of
   * the rows. No value is then in two parts, so their counts add up.
   */
  shared?: Expression;
}

export function partOf(
  { shape: { scope, layers, reread }, source, rowEdits, columns, shared }: Recasting,
): Pick<Split, "reach" | "part" | "mostRangeGroups" | "sample"> {
  const edits = [unindexed(source), ...writtenOut(layers), ...rowEdits];
  const write = writerOf(edits);
  const rowid = rowidIn(scope, source);
  const rowsBy = (write: Writer): string =>
    write(scope.from!) +
    clause("WHERE", [inRange(rowid), ...scope.where.map((one) => `(${write(one)})`)], " AND ");
  const rows = rowsBy(write);
  const unindexable = layers.flatMap(({ where }) => where).filter((term) =>
    !isIndexed(term) && storedColumnsIn(term).every((one) => one.source === source)
  );
  const all = `count(*) FROM ${textOf(source)} WHERE ${inRange(rowidIn(source.scope, source))}`;
  const reach = `SELECT (SELECT ${all}), count(DISTINCT ${rowid}) ` +
    rowsBy(writerOf([...unindexable.map((span) => ({ span, text: "1" })), ...edits]));
  const { fold, outputs } = columns;

  if (!scope.isAggregate) {
    const mostRows = scope.isDistinct ? Infinity : rowsWantedBy(scope.select);
    const best = mostRows < Infinity ? `${orderClause(scope.select, write)} LIMIT ${mostRows}` : "";
    return { reach, mostRangeGroups: mostRows, part: `SELECT ${outputs} ${rows}${best}` };
  }

  const share = shared ? ` AND ${isInShare(`(${write(shared)})`)}` : "";
  // A range with no rows has none to stand for it.
  const having = columns.areAggregated && reread.length > 0 ? " HAVING count(*) > 0" : "";
  const [sampled] = shared ? [shared] : scope.groupBy;
  return {
    reach,
    part: `SELECT ${outputs} ${rows}${share}${having}`,
    sample: sampled && `SELECT ${write(sampled)} ${rows}`,
    mostRangeGroups: fold.keys.length > 0 ? Infinity : 1,
  };
}

/** Told that few rows pass, the planner reads this table first and builds nothing for a range. */
function inRange(rowid: string): string {
  return `likelihood(${rowid} >= ${FIRST}, 0.1) AND likelihood(${rowid} <= ${LAST}, 0.1)`;
}

/** Whatever the pivots are, each value is in one share, and equal values are in the same. */
function isInShare(value: string): string {
  const [low, middle, high] = PIVOTS.map((pivot) => `${value} < ${pivot}`);
  return `CASE WHEN ${middle} THEN CASE WHEN ${low} THEN 0 ELSE 1 END
    WHEN ${high} THEN 2 ELSE 3 END = ${SHARE}`;
}

function rowsWantedBy({ limit, offset }: Select): number {
  const countOf = (one?: Expression): number => {
    const count = one?.kind === "value" && typeof one.value === "number" ? integerOf(one) : -1;
    return count !== undefined && count >= 0 && count < 2 ** 31 ? count : Infinity;
  };
  return countOf(limit) + (offset ? countOf(offset) : 0);
}
