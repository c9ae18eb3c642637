// The order of categories and of series.
import { labelOf } from "./cells.ts";
import type { Column } from "./column.ts";
import type { Groups } from "./groups.ts";
import { countingOf, hasNumber } from "./periods.ts";

/** More labels than this are never all drawn, and are slow to sort. */
const MOST_SORTED_LABELS = 2_000;

/** Made when first needed, as that takes several milliseconds. */
let collator: Intl.Collator | undefined;

export type Comparison = (row: number, otherRow: number) => number;

/** By place, with the rows that have none last. */
export function byPlace(places: Float64Array): Comparison {
  return (a, b) =>
    places[a] - places[b] || Number(Number.isNaN(places[a])) - Number(Number.isNaN(places[b]));
}

/**
 * The first row of each group, in the order of the query. Where labels rise within each group of
 * `across`, they are sorted: a missing pair would scramble the order of first appearance.
 */
export function inQueryOrder(column: Column, groups: Groups, across?: Groups): number[] {
  const { firstRows, ofRow, size } = groups;
  if (size > MOST_SORTED_LABELS) return firstRows;
  const labelAt = (row: number): string => labelOf(column.cells[row]);
  const byLabel: Comparison = (a, b) =>
    (collator ??= new Intl.Collator("en", { numeric: true })).compare(labelAt(a), labelAt(b));
  // SQLite sorts by bytes, where a reader expects "Q2" before "Q10".
  const byBytes: Comparison = (a, b) =>
    Number(labelAt(a) > labelAt(b)) - Number(labelAt(a) < labelAt(b));
  const runs = across?.size === ofRow.length ? undefined : across;
  const counted = groups.size === column.groups.size &&
    inCountingOrder(column, groups, byBytes, runs);
  if (counted || !runs) return counted || firstRows;
  const sorted = [byLabel, byBytes].map((compare) => firstRows.toSorted(compare))
    .find((rows) => runsOneWay(ranksOf(groups, rows), 1, across));
  return sorted ?? firstRows;
}

/** Where labels count along and their order is an accident: that of text, or that of storage. */
function inCountingOrder(
  { cells, origin: { order } }: Column,
  groups: Groups,
  byBytes: Comparison,
  across?: Groups,
): number[] | undefined {
  const rows = groups.firstRows.filter((row) => hasNumber(labelOf(cells[row])));
  const counting = order && rows.length > groups.size / 2 &&
    countingOf(rows.map((row) => labelOf(cells[row])));
  if (!counting) return;
  const numbers = new Map(rows.map((row, at) => [row, counting.numbers[at]]));
  const byCount: Comparison = (a, b) =>
    numbers.get(a)!.map((number, at) => number - (numbers.get(b)![at] ?? 0)).find(Boolean) ?? 0;
  // Such as NULL, "unknown" and "total".
  const strays = groups.firstRows.filter((row) => !numbers.has(row));
  const sorted = rows.toSorted(byCount);
  if (order === "stored") {
    // November, December and January turn back once, and are in order.
    const turns = rows.filter((row, at) => at > 0 && byCount(rows[at - 1], row) > 0).length;
    const isShuffled = counting.isCalendar && turns > 1 && turns < rows.length - 1;
    return isShuffled ? [...sorted, ...strays] : undefined;
  }
  const ranks = ranksOf(groups, rows.toSorted(byBytes))
    .map((rank, row) => numbers.has(groups.firstRows[groups.ofRow[row]]) ? rank : NaN);
  if (runsOneWay(ranks, 1, across)) return [...sorted, ...strays];
  return runsOneWay(ranks, -1, across) ? [...sorted.reverse(), ...strays] : undefined;
}

/** For each row, the place of its group among the given rows. */
export function ranksOf({ ofRow, size }: Groups, firstRows: number[]): Float64Array {
  const ranks = new Int32Array(size);
  firstRows.forEach((row, rank) => ranks[ofRow[row]] = rank);
  return new Float64Array(ofRow).map((group) => ranks[group]);
}

/** Whether the places only rise (1) or only fall (-1) within each group. */
export function runsOneWay(places: Float64Array, way: 1 | -1, within?: Groups): boolean {
  const latest = new Float64Array(within?.size ?? 1).fill(NaN);
  return places.every((place, row) => {
    const group = within?.ofRow[row] ?? 0;
    const turns = (place - latest[group]) * way < 0;
    latest[group] = place;
    return !turns;
  });
}
