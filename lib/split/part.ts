// The SQL that runs on one range.
import { integerOf, referencesIn } from "../query/expressions.ts";
import type { Expression, Select, Source } from "../query/model.ts";
import { clause, orderClause, textOf } from "../query/spelling.ts";
import { keyAliasOf } from "../schema/table.ts";
import { FIRST, LAST, PIVOTS, SHARE, type Split } from "../sql/split.ts";
import { foldName } from "../sql/tokens.ts";
import type { Columns } from "./columns.ts";
import { type Edit, rowidIn, unindexed, writerOf } from "./rewriting.ts";
import type { Shape } from "./shape.ts";

/** A SELECT being split over one of its sources. */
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
  { shape: { scope, reread }, source, rowEdits, columns, shared }: Recasting,
): Pick<Split, "reach" | "part" | "mostGroups" | "sample"> {
  const write = writerOf(scope, [unindexed(source), ...rowEdits]);
  const rowid = rowidIn(source);
  // Told that few rows pass, the planner reads this table first and builds nothing for a range.
  const range = `likelihood(${rowid} >= ${FIRST}, 0.1) AND likelihood(${rowid} <= ${LAST}, 0.1)`;
  const rowsWhere = (terms: Expression[]): string =>
    write(scope.from!) +
    clause("WHERE", [range, ...terms.map((one) => `(${write(one)})`)], " AND ");
  const rows = rowsWhere(scope.where);
  const skipping = scope.where.filter((term) =>
    isIndexed(term) || referencesIn(term).some((one) => one.source !== source)
  );
  const reach = `SELECT (SELECT count(*) FROM ${textOf(source)} WHERE ${range}), ` +
    `count(DISTINCT ${rowid}) ${rowsWhere(skipping)}`;
  const { fold, outputs } = columns;

  if (!scope.isAggregate) {
    const mostRows = rowsWantedBy(scope.select);
    const best = mostRows < Infinity ? `${orderClause(scope.select, write)} LIMIT ${mostRows}` : "";
    return { reach, mostGroups: mostRows, part: `SELECT ${outputs} ${rows}${best}` };
  }

  const share = shared ? ` AND ${isInShare(`(${write(shared)})`)}` : "";
  // A range with no rows has none to stand for it.
  const having = columns.areAggregated && reread.length > 0 ? " HAVING count(*) > 0" : "";
  const [sampled] = shared ? [shared] : scope.groupBy;
  return {
    reach,
    part: `SELECT ${outputs} ${rows}${share}${having}`,
    sample: sampled && `SELECT ${write(sampled)} ${rows}`,
    mostGroups: fold.keys.length > 0 ? Infinity : 1,
  };
}

/** Whatever the pivots are, each value is in one share, and equal values are in the same. */
function isInShare(value: string): string {
  const [low, middle, high] = PIVOTS.map((pivot) => `${value} < ${pivot}`);
  return `CASE WHEN ${middle} THEN CASE WHEN ${low} THEN 0 ELSE 1 END
    WHEN ${high} THEN 2 ELSE 3 END = ${SHARE}`;
}

/** Whether an index may serve a column of it. */
export function isIndexed(expression: Expression): boolean {
  return referencesIn(expression).some(({ source: { table }, field: { name } }) =>
    [keyAliasOf(table!)?.name, "rowid"].includes(name) ||
    table!.indexes.some(({ terms, where }) =>
      where || terms.some(({ text, isColumn }) => !isColumn || foldName(text) === foldName(name))
    )
  );
}

function rowsWantedBy({ limit, offset }: Select): number {
  const countOf = (one?: Expression): number => {
    const count = one?.kind === "value" && typeof one.value === "number" ? integerOf(one) : -1;
    return count !== undefined && count >= 0 && count < 2 ** 31 ? count : Infinity;
  };
  return countOf(limit) + (offset ? countOf(offset) : 0);
}
