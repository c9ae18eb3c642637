// A look at the table and at a few of its rows, to see whether ranges would pay and where they lie.
import type { Course } from "../../split/plans.ts";
import {
  divided,
  type Extent,
  isRising,
  pivotsOf,
  type Range,
  rangesFor,
  scattered,
  type Trial,
} from "../../split/ranges.ts";
import { PIVOTS, type Split } from "../../sql/split.ts";
import type { Query, SqlValue } from "../../sql/values.ts";
import { LIMITS } from "../../limits.ts";
import { Groups } from "../fold/groups.ts";
import type { Reader } from "../job/reader.ts";
import { type Errand, moveTo } from "./errand.ts";

const COUNTED_ROWS = 10_000;
const SMALLEST_ROW_BYTES = 10;
const GLANCE = { spots: 16, rows: 64 };
const LEAST_SHARED_VALUES = 500;
const LONGEST_PIVOT_BYTES = 200;
/** Below this share of the table, an index is quicker than reading it all. */
const LEAST_REACH = 1 / 4;
/** If a range can give no more, they are worth merging whatever the data. */
const FEW_GROUPS = 100;
const TRIAL = { spots: 5, rows: 1_500 };

export function firstRow(reader: Reader, query: Query): SqlValue[] {
  return reader.run(
    { ...query, isLight: true },
    ({ statement }) => statement.step() ? statement.row() : [],
  );
}

/**
 * Nothing for a table that is too small to split, or whose texts a fold cannot read as they are
 * stored. Its first rows tell how densely the rest lie.
 */
export function extentOf(reader: Reader, split: Split): Extent | undefined {
  const { table, rowid, forcedRows } = split;
  const of = (aggregate: string): string => `(SELECT ${aggregate} FROM ${table})`;
  const third = forcedRows ? of("count(*)") : rowidAt(split, "", COUNTED_ROWS);
  const found = firstRow(reader, {
    sql: `SELECT ${of(`min(${rowid})`)}, ${of(`max(${rowid})`)}, ${third}
      WHERE CAST('a' AS BLOB) = x'61'`,
  });
  if (found.length === 0 || found.includes(null)) return;
  const [first, last, counted] = found.map((value) => BigInt(value as number));
  if (forcedRows) return { span: [first, last], rows: Number(counted) };
  const guess = Number(last - first) / Number(counted - first) * COUNTED_ROWS;
  const rows = Math.min(guess, reader.file.size / SMALLEST_ROW_BYTES);
  return rows >= LIMITS.splitRows ? { span: [first, last], rows } : undefined;
}

/** Short ranges from all over the table. Their rows are counted out, as rowids may lie in clumps. */
function spotsIn(reader: Reader, split: Split, { span }: Extent, size: typeof TRIAL): Range[] {
  const firsts = scattered(span, size.spots);
  const ends = firsts.map((first) => rowidAt(split, `WHERE ${split.rowid} >= ${first}`, size.rows));
  const lasts = firstRow(reader, { sql: `SELECT ${ends}` }) as (number | null)[];
  return firsts.map((first, at) => [first, BigInt(lasts[at] ?? span[1])]);
}

function rowidAt({ table, rowid }: Split, where: string, offset: number): string {
  return `(SELECT ${rowid} FROM ${table} ${where} ORDER BY ${rowid} LIMIT 1 OFFSET ${offset})`;
}

/** Whether the indexes that the plan uses would leave most of the table unread. */
export function isServedByIndex(
  reader: Reader,
  split: Split,
  extent: Extent,
  reach: Query,
): boolean {
  const counts = glance(reader, split, extent, reach) as number[][];
  const [all, reached] = [0, 1].map((at) => counts.reduce((sum, row) => sum + row[at], 0));
  return reached <= all * LEAST_REACH;
}

/** The values that part the shares. Nothing if those would not pay. */
export function pivotsFor(
  split: Split,
  course: Course,
  sample: SqlValue[],
): SqlValue[] | undefined {
  // SQLite counts rising values quickly, as each goes to the end of its tree.
  if (!split.forcedRows && isRising(sample)) return;
  // The whole query would leap about the table, however few values pass its conditions.
  const least = course.walksIndex ? 1 : LEAST_SHARED_VALUES;
  return pivotsOf(sample, PIVOTS.length, split.forcedRows ?? least);
}

/** What a query gives for a few rows from all over the table. */
export function glance(reader: Reader, split: Split, extent: Extent, query: Query): SqlValue[][] {
  const rows: SqlValue[][] = [];
  const spots = spotsIn(reader, split, extent, GLANCE);
  reader.run(query, ({ statement }) => {
    for (const spot of spots) {
      moveTo(statement, spot);
      while (statement.step()) rows.push(statement.row(LONGEST_PIVOT_BYTES));
    }
  });
  return rows;
}

/** Nothing if there would be too many groups. */
export function errandFor(
  reader: Reader,
  split: Split,
  extent: Extent,
  part: Query,
): Errand | undefined {
  const { fold, mostRangeGroups, isShared, forcedRows } = split;
  const [first, last] = extent.span;
  const chosen = forcedRows
    ? { ranges: divided(extent.span, extent.rows / forcedRows), mostGroups: Infinity }
    : rangesFor(
      extent,
      mostRangeGroups > FEW_GROUPS ? trialOf(reader, split, extent, part) : undefined,
      split,
    );
  const shares = Array.from(
    { length: PIVOTS.length + 1 },
    (_, at): Range => [first, last, BigInt(at)],
  );
  return chosen && { ...chosen, part, fold, ranges: isShared ? shares : chosen.ranges };
}

function trialOf(reader: Reader, split: Split, extent: Extent, part: Query): Trial {
  const spots = spotsIn(reader, split, extent, TRIAL);
  const rows = TRIAL.spots * TRIAL.rows;
  using together = new Groups(split.fold, 10 * rows);
  let groupsApart = 0;
  reader.run(part, ({ statement }) => {
    for (const spot of spots) {
      moveTo(statement, spot);
      const groups = Groups.partOf(statement, split.fold, together.mostGroups);
      groupsApart += groups.places.length;
      together.absorb(groups);
    }
  });
  return { spots: spots.length, rows, groupsApart, groupsTogether: together.places.length };
}
