// Cuts series, categories and dots down to what can be read at a glance, and notes how.
import { type Axis, MOST_BARS_IN_SEQUENCE, MOST_NAMED_BARS } from "./axis.ts";
import { count, withoutNoise } from "./cells.ts";
import { rangeOf } from "./form.ts";
import { byPlace } from "./order.ts";
import { peaksOf } from "./peaks.ts";
import { type ChartType, isStacked } from "./spec.ts";
import { sum, type Trace } from "./traces.ts";

export const OTHER = "(other)";

const MOST = {
  series: 12,
  slices: 12,
  bars: MOST_NAMED_BARS,
  cells: 40,
  cellsInSequence: 100,
  dots: 2_000,
};
const GOLDEN_RATIO = 0.6180339887498949;

export function limitSeries(type: ChartType, all: Trace[], axis: Axis, notes: string[]): Trace[] {
  const most = type === "heatmap" ? MOST.cells : MOST.series;
  if (all.length <= most) return all;
  // A stack is as large as its area; anything else must show its peak.
  const sizes = new Map(all.map((trace) => [trace, sizeOf(trace, isStacked(type))]));
  const kept = new Set(
    all.toSorted((a, b) => sizes.get(b)! - sizes.get(a)!).slice(0, most - Number(isStacked(type))),
  );
  const [shown, rest] = [true, false].map((is) => all.filter((one) => kept.has(one) === is));
  const showing = largest(kept.size, count(all.length, "series", "series"), all);
  notes.push(isStacked(type) ? `${showing}; the rest are summed as ${OTHER}.` : `${showing}.`);
  return isStacked(type) ? [...shown, totalOf(rest, axis)] : shown;
}

/** A great loss is not "large". */
function largest(kept: number, all: string, traces: Trace[]): string {
  return traces.some((trace) => rangeOf(trace)[0] < 0)
    ? `Showing the ${kept} of ${all} that reach furthest from zero`
    : `Showing the ${kept} largest of ${all}`;
}

function sizeOf({ rows, ys }: Trace, adds: boolean): number {
  const combine = adds ? sum : Math.max;
  return rows.reduce((size, row) => combine(size, Math.abs(ys[row]) || 0), 0);
}

export function totalOf(traces: Trace[], { places }: Axis): Trace {
  const [firstRows, totals] = [new Map<number, number>(), places.map(() => NaN)];
  for (const { rows, ys } of traces) {
    for (const row of rows) {
      const first = firstRows.getOrInsert(places[row], row);
      totals[first] = sum(totals[first], ys[row]);
    }
  }
  const rows = [...firstRows.values()].sort(byPlace(places));
  return { name: OTHER, measure: traces[0].measure, rows, ys: totals, isRest: true };
}

/** Keeps the query's own order, if it has one. Gives the size of the slice that is left of a pie. */
export function limitCategories(
  type: ChartType,
  traces: Trace[],
  { places, isSequence }: Axis,
  isOrdered: boolean,
  notes: string[],
): number | undefined {
  const sizes = new Map<number, number>();
  const combine = isStacked(type) ? sum : Math.max;
  // Of several measures, the first decides.
  for (const { rows, ys } of traces.filter(({ panel }) => panel === traces[0].panel)) {
    for (const row of rows) {
      sizes.set(places[row], combine(sizes.get(places[row]) ?? 0, Math.abs(ys[row]) || 0));
    }
  }
  const mostInSequence = type === "heatmap" ? MOST.cellsInSequence : MOST_BARS_IN_SEQUENCE;
  const mostNamed = type === "pie" ? MOST.slices : type === "heatmap" ? MOST.cells : MOST.bars;
  const room = isSequence ? mostInSequence : mostNamed;
  if (sizes.size <= room) return;

  const keepsOrder = type !== "pie" && (isOrdered || isSequence);
  const kept = [...sizes.keys()]
    .sort((a, b) => keepsOrder ? a - b : sizes.get(b)! - sizes.get(a)! || a - b)
    .slice(0, room - Number(type === "pie"));
  const all = count(sizes.size, "category", "categories");
  const showing = keepsOrder
    ? `Showing the first ${kept.length} of ${all}, in ${isSequence ? "" : "the query's "}order`
    : largest(kept.length, all, traces);
  notes.push(type === "pie" ? `${showing}; the rest are summed as ${OTHER}.` : `${showing}.`);

  const ranks = new Map(kept.map((place, rank) => [place, rank]));
  places.set(places.map((place) => ranks.get(place) ?? NaN));
  for (const trace of traces) {
    trace.rows = trace.rows.filter((row) => places[row] >= 0).sort(byPlace(places));
  }
  if (type !== "pie") return;
  for (const place of kept) sizes.delete(place);
  return withoutNoise(sizes.values().reduce(sum));
}

/** An even sample, with the outermost dots of each series. */
export function limitDots(traces: Trace[], notes: string[]): void {
  for (const trace of traces) trace.rows = trace.rows.filter((row) => !Number.isNaN(trace.ys[row]));
  const total = traces.reduce((total, { rows }) => total + rows.length, 0);
  if (total <= MOST.dots) return;
  for (const trace of traces) {
    const peaks = new Set(peaksOf(trace, 1));
    // Multiples of the golden ratio spread evenly and fall in step with no pattern in the data.
    trace.rows = trace.rows.filter((row, at) =>
      peaks.has(row) || at * GOLDEN_RATIO % 1 < 0.97 * MOST.dots / total
    );
  }
  notes.push(`Showing an even sample of the ${count(total, "point")}, with the extremes.`);
}
