// Which points of a line are drawn, and where it breaks.
import { DAY_MS } from "../times/time_reading.ts";
import type { Axis } from "./axis.ts";
import { count } from "./cells.ts";
import { peaksOf } from "./peaks.ts";
import { totalOf } from "./reduction.ts";
import type { Trace } from "./traces.ts";

const MOST_POINTS = 800;
const MOST_GAPS = 100;
const MONTH_MS = 28 * DAY_MS;

export interface Course {
  /** In order. A series of a stack may have no row at some of them. */
  xs: number[];
  /** Those after which x passes without rows. */
  breaks: Set<number>;
}

/** Lines each take their own course. Those of a stack share one, so that it stays true. */
export function coursesOf(traces: Trace[], stacks: boolean, axis: Axis, notes: string[]): Course[] {
  const guides = stacks && traces.length > 1
    ? [[totalOf(traces, axis), ...traces]]
    : traces.map((trace) => [trace]);
  const longest = Math.max(...guides.map(([{ rows }]) => rows.length));
  let isCut = false;
  const courses = guides.map((group): Course => {
    const [whole] = group;
    const breaks = breaksIn(whole, axis);
    if (whole.rows.length <= MOST_POINTS) {
      return courseThrough(whole.rows, breaks.map(({ from }) => from), axis);
    }
    const gaps = [...breaks, ...group.flatMap((trace) => blanksIn(trace, axis))];
    isCut ||= gaps.length > MOST_GAPS;
    const widest = new Set(gaps.sort((a, b) => b.width - a.width).slice(0, MOST_GAPS));
    const stretches = Math.floor((MOST_POINTS / 2 - 1) / Math.max(group.length, traces.length / 4));
    return courseThrough(
      [
        ...group.flatMap((trace) => peaksOf(trace, stretches)),
        ...widest.values().flatMap(({ rows }) => rows),
      ],
      breaks.filter((gap) => widest.has(gap)).map(({ from }) => from),
      axis,
    );
  });
  if (longest > MOST_POINTS) {
    notes.push(
      `${count(longest, "x value")} were reduced to the highest and lowest of each stretch${
        isCut ? `, and the ${MOST_GAPS} widest gaps` : ""
      }.`,
    );
  }
  return traces.map((_, at) => courses[at] ?? courses[0]);
}

function courseThrough(rows: number[], breaks: number[], { places }: Axis): Course {
  const xs = [...new Set(rows.map((row) => places[row]))].sort((a, b) => a - b);
  return { xs, breaks: new Set(breaks) };
}

interface Gap {
  from: number;
  width: number;
  /** What must be drawn for it to show. */
  rows: number[];
}

/** Where x passes without rows. Joining across would show values that never were. */
function breaksIn({ rows }: Trace, { places, type }: Axis): Gap[] {
  if (type === "value" || rows.length < 2) return [];
  const steps = new Float64Array(rows.length - 1)
    .map((_, at) => places[rows[at + 1]] - places[rows[at]]);
  const usual = steps.toSorted()[(steps.length - 1) >> 1];
  const span = places[rows.at(-1)!] - places[rows[0]];
  const isRegular = steps.filter((step) => step < usual * 1.15).length >= steps.length / 2 &&
    steps.every((step) => step > usual / 1.15);
  // A missing month is a gap, but a weekend among working days is none.
  const longest = type === "category"
    ? 1
    : usual >= MONTH_MS && isRegular
    ? 1.5 * usual
    : Math.max(5 * usual, span / 200);
  const gaps: Gap[] = [];
  steps.forEach((width, at) => {
    if (width > longest) gaps.push({ from: places[rows[at]], width, rows: rows.slice(at, at + 2) });
  });
  return gaps;
}

/** The runs of rows that have no number. */
function blanksIn({ rows, ys }: Trace, { places }: Axis): Gap[] {
  const gaps: Gap[] = [];
  for (let at = 0; at < rows.length; at++) {
    if (!Number.isNaN(ys[rows[at]])) continue;
    const [before, first] = [rows[at - 1] ?? rows[at], rows[at]];
    while (Number.isNaN(ys[rows[at + 1]])) at++;
    const after = rows[at + 1] ?? rows[at];
    const from = places[before];
    gaps.push({ from, width: places[after] - from, rows: [before, first, after] });
  }
  return gaps;
}
