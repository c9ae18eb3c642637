// Where the ranges lie. It follows from the file and the query alone, and so does the answer.
import type { Split } from "../sql/split.ts";
import type { SqlValue } from "../sql/values.ts";

/** From the first rowid to the last, and perhaps only the rows with one share of some value. */
export type Range = [first: bigint, last: bigint, share?: bigint];

/** A range must be worth its start, and the passing on of its groups. */
const LEAST_RANGE_ROWS = { inAll: 32_000, perGroup: 64 };
const LEAST_RANGES = 8;
const MOST_RANGES = 4_096;
/** So many of the table's rows must pay for each aggregate of a group, or each row of a sort. */
const LEAST_ROWS_PER = { aggregate: 24, sortedRow: 200 };
const MOST_AGGREGATES = 250_000;

/** A table's rowids, with a guess at how many rows it has. */
export interface Extent {
  span: Range;
  rows: number;
}

/** What a fold made of a few rows, from several spots of the table. */
export interface Trial {
  spots: number;
  rows: number;
  /** The groups of each spot, added up, and those of all the spots together. */
  groupsApart: number;
  groupsTogether: number;
}

/** `count` ranges of even width that make up the span. */
export function divided([first, last]: Range, count: number): Range[] {
  const width = last - first + 1n;
  const parts = BigInt(Math.min(Math.ceil(count), MOST_RANGES, Number(width)));
  const edge = (at: number): bigint => first + width * BigInt(at) / parts;
  return Array.from({ length: Number(parts) }, (_, at) => [edge(at), edge(at + 1) - 1n]);
}

/** Rowids from all over the span, at uneven steps, so that no cycle in the data shows all the same. */
export function scattered([first, last]: Range, count: number): bigint[] {
  const golden = 618_033_989n;
  return Array.from(
    { length: count },
    (_, at) => first + (last - first) * (BigInt(at) * golden % 10n ** 9n) / 10n ** 9n,
  ).sort((a, b) => a < b ? -1 : 1);
}

/** Nothing if the groups would be too many to be worth merging. */
export function rangesFor(
  { span, rows }: Extent,
  trial: Trial | undefined,
  { gives, fold, mostRangeGroups }: Split,
): { ranges: Range[]; mostGroups: number } | undefined {
  const groups = trial ? groupsAmong(rows, trial) : mostRangeGroups;
  const { inAll, perGroup } = LEAST_RANGE_ROWS;
  const rangeRows = Math.max(inAll, perGroup * Math.min(groups, mostRangeGroups));
  const ranges = divided(span, Math.max(LEAST_RANGES, rows / rangeRows));
  const width = Math.max(1, fold.sums.length + fold.extremes.length);
  const rowsEach = gives === "rows" ? LEAST_ROWS_PER.sortedRow : LEAST_ROWS_PER.aggregate;
  const affordable = Math.min(MOST_AGGREGATES, rows / rowsEach) / width;
  if (Math.min(groups, ranges.length * mostRangeGroups) > affordable) return;
  return { ranges, mostGroups: 2 * affordable };
}

/** Whether values from all over the table, in its order, rise with their rowids. */
export function isRising(sample: SqlValue[]): boolean {
  const stride = Math.ceil(sample.length / 8);
  const rises = sample.slice(stride).filter((value, at) => value! > sample[at]!);
  return rises.length > 0.9 * (sample.length - stride);
}

/** Values that part the sample evenly. Nothing if it has so few that counting them is cheap anyway. */
export function pivotsOf(
  sample: SqlValue[],
  count: number,
  leastValues: number,
): SqlValue[] | undefined {
  const values = sample.filter((value) => value !== null).sort((a, b) =>
    a < b ? -1 : Number(a > b)
  );
  if (new Set(values).size < leastValues) return;
  return Array.from(
    { length: count },
    (_, at) => values[Math.floor(values.length * (at + 1) / (count + 1))],
  );
}

/** The more groups there are, the fewer turn up in two spots. If none does, each row adds its share. */
function groupsAmong(
  rows: number,
  { spots, groupsApart, groupsTogether, ...trial }: Trial,
): number {
  const pairs = groupsApart ** 2 * (spots - 1) / (2 * spots);
  const metAgain = groupsApart - groupsTogether;
  return Math.min(groupsApart * rows / trial.rows, metAgain > 0 ? pairs / metAgain : Infinity);
}
