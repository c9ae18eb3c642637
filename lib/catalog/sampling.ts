import { quoteName } from "../sqlite/tokens.ts";
import { rowidOf, type Table } from "./table.ts";

/**
 * A condition that picks about `size` rows from across the table by seeking, the same ones each
 * time. Gaps in the rowids bias it. Nothing for a table without them.
 */
export function seekSample(table: Table, size: number): string | undefined {
  const rowid = rowidOf(table);
  if (!rowid) return;
  const from = quoteName(table.name);
  // One row from each equal stretch of rowids, at a place within it that varies.
  return `${rowid} IN (
    WITH RECURSIVE sample_step(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM sample_step WHERE i < ${
    size - 1
  }),
      sample_range(low, span) AS MATERIALIZED (
        SELECT (SELECT min(${rowid}) FROM ${from}),
          1.0 + (SELECT max(${rowid}) FROM ${from}) - (SELECT min(${rowid}) FROM ${from}))
    SELECT (SELECT ${rowid} FROM ${from} WHERE ${rowid} >= sample_range.low + CAST(
      sample_range.span * (sample_step.i + sample_step.i * sample_step.i * 7919 % 10007 / 10007.0) / ${size} AS INTEGER
    ) ORDER BY ${rowid} LIMIT 1) FROM sample_range, sample_step)`;
}

/** The query for how many rowids lie between the first and the last: at once, and about the count. */
export function rowidSpan(table: Table): string | undefined {
  const [rowid, from] = [rowidOf(table), quoteName(table.name)];
  return rowid &&
    `SELECT ifnull(1.0 + (SELECT max(${rowid}) FROM ${from}) - (SELECT min(${rowid}) FROM ${from}), 0)`;
}
