// Where each row lies along x.
import { DAY_MS } from "../times/time_reading.ts";
import { isBlank, labelOf, numberOf } from "./cells.ts";
import type { Column, Result } from "./column.ts";
import { groupsOf, hasRepeats } from "./groups.ts";
import { groupsOfAll, labelOfAll, nameOfAll } from "./keys.ts";
import { byPlace, inQueryOrder, ranksOf, runsOneWay } from "./order.ts";
import type { Roles } from "./roles.ts";
import { type ChartType, isBar, isCurve, refusal, type Scale } from "./spec.ts";

export const MOST_NAMED_BARS = 50;
/** More bars than this cannot be told apart, even where they need no label each. */
export const MOST_BARS_IN_SEQUENCE = 200;

export interface Axis extends Omit<Scale, "categories"> {
  /** For each row; NaN if it has none. */
  places: Float64Array;
  labelAt(row: number): string;
}

export function axisOf(type: ChartType, roles: Roles, result: Result, notes: string[]): Axis {
  const [column] = roles.x;
  const name = nameOfAll(roles.x);
  const runsAlong = isCurve(type) || type === "scatter";
  if (column.isAmbiguous && runsAlong) {
    throw refusal(
      `The dates in "${column.name}" read as well with the day first as with the month first.`,
      "Write them as YYYY-MM-DD in the query.",
    );
  }
  const labelAt = (row: number): string => {
    const isCounted = column.time && roles.x.length === 1 && typeof column.cells[row] !== "string";
    const moment = isCounted ? column.time!.momentOf(column.cells[row]) : undefined;
    return moment && Number(column.cells[row]) > 1e8 ? isoOf(moment.ms) : labelOfAll(roles.x, row);
  };
  const places = roles.x.length === 1 && !roles.id ? placesOf(column, type, notes) : undefined;
  const series = roles.series.length > 0 ? groupsOfAll(roles.series) : undefined;
  // Bars that the query has put in an order of its own, such as the ten best days, keep it.
  const isRanking = !runsAlong && !series && result.isOrdered && !!places &&
    !isInTextOrder(column) &&
    !runsOneWay(places, 1) && !runsOneWay(places, -1);

  // Digits that were stored as text may be codes. They are put in order, but not on a scale.
  const isScaled = !!places && !isRanking && (column.kind !== "numeral" || type === "scatter") &&
    (runsAlong || isBar(type) && barsRunAlong(column, places));
  if (isScaled) {
    if (column.kind === "year") places.forEach((year, row) => places[row] = Date.UTC(year));
    return { name, type: column.isTemporal ? "time" : "value", isSequence: true, places, labelAt };
  }

  let groups = groupsOfAll([...roles.x, roles.id ?? []].flat());
  if (!roles.adds && !series && !runsAlong && !column.isTemporal && hasRepeats(groups)) {
    notes.push("Rows with the same label are drawn apart, and numbered.");
    groups = groupsOf(result.rowCount, (row) => row);
  }
  const isSorted = !!places && type !== "pie" &&
    (runsAlong || !!series || !result.isOrdered || isInTextOrder(column));
  const firstRows = isSorted
    ? groups.firstRows.toSorted(byPlace(places))
    : inQueryOrder(column, groups, series);
  const isSequence = !column.isId && type !== "pie" &&
    (places ? !isRanking && areSteps(firstRows, places) : areRisingCodes(firstRows, labelAt));
  return { name, type: "category", isSequence, places: ranksOf(groups, firstRows), labelAt };
}

/** ORDER BY puts 01/2025 before 02/2024, which nobody means. */
function isInTextOrder({ time, origin, cells }: Column): boolean {
  return !!time && origin.order === "sorted" &&
    cells.every((cell, row) => row === 0 || String(cells[row - 1] ?? "") <= String(cell ?? ""));
}

/** A few bars are each given their label, and so is a bar without a time, such as a total. */
function barsRunAlong({ kind, isId, groups }: Column, places: Float64Array): boolean {
  if (kind === "time") return !places.includes(NaN) || groups.size > MOST_NAMED_BARS;
  return !isId && groups.size > MOST_BARS_IN_SEQUENCE;
}

/** Even steps, or else too many to name each. */
function areSteps(rows: number[], places: Float64Array): boolean {
  if (rows.length > MOST_NAMED_BARS) return true;
  const steps = rows.slice(1).map((row, at) => Math.abs(places[row] - places[rows[at]]));
  return Math.max(...steps) < 1.2 * Math.min(...steps);
}

/** Such as the weeks 2021-01, 2021-02 and so on. */
function areRisingCodes(rows: number[], labelAt: Axis["labelAt"]): boolean {
  return rows.every((row, at) =>
    /^\d/.test(labelAt(row)) && (at === 0 || labelAt(rows[at - 1]) < labelAt(row))
  );
}

/** The values as numbers or times. Nothing if they are only labels. */
function placesOf(
  { kind, cells, time }: Column,
  type: ChartType,
  notes: string[],
): Float64Array | undefined {
  if (time) {
    const [instants, offsets] = [0, 1].map(() => new Float64Array(cells.length));
    cells.forEach((cell, row) => {
      const moment = isBlank(cell) ? undefined : time.momentOf(cell);
      [instants[row], offsets[row]] = [moment?.ms ?? NaN, moment?.offsetMs ?? NaN];
    });
    return onOneClock(instants, offsets, notes);
  }
  // As text, 1.1 and 1.10 are two things. A number too long to be exact is a name.
  const isLabel = (cell: typeof cells[number]): boolean =>
    typeof cell === "bigint" || type !== "scatter" && typeof cell === "string" &&
      !Number.isNaN(numberOf(cell)) && labelOf(Math.trunc(numberOf(cell))) !== cell;
  if (kind === "label" || cells.some(isLabel) || cells.every(isBlank)) return;
  return new Float64Array(cells.length).map((_, row) => numberOf(cells[row]));
}

/** Times are shown as they were written, unless they were written on several clocks. */
function onOneClock(instants: Float64Array, offsets: Float64Array, notes: string[]): Float64Array {
  const written = instants.map((ms, row) => ms + offsets[row]);
  const first = offsets.find((offset) => !Number.isNaN(offset))!;
  const areDays = !written.some((ms) => Math.abs(ms % DAY_MS) > 0);
  if (areDays || !offsets.some((offset) => Math.abs(offset - first) > 0)) return written;
  notes.push("The times have several offsets, and are shown in UTC.");
  return instants;
}

function isoOf(ms: number): string {
  return new Date(ms).toISOString().replace(/T00:00:00\.000Z$|\.000Z$|Z$/, "");
}
