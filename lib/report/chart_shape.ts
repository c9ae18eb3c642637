// Turns rows into series, and reduces them to what can be read at a glance.
import { ToolError } from "../errors.ts";
import type { SqlValue } from "../sqlite/values.ts";
import {
  type Chart,
  type ChartType,
  labelOf,
  numberOf,
  type Roles,
  type Scale,
  timeOf,
} from "./chart_spec.ts";

export const OTHER = "(other)";

const MOST = {
  series: 8,
  slices: 8,
  bars: 30,
  cells: 40,
  orderedBars: 200,
  linePoints: 800,
  dots: 2_000,
};

type Series = Chart["series"][number];

export function count(value: number): string {
  return value.toLocaleString("en-US");
}

/** How to place each x, or `category` when they are only labels. */
function scaleOf(
  type: ChartType,
  name: string,
  values: SqlValue[],
  hasWeeks = false,
): [Scale, (value: SqlValue) => number | undefined] {
  const present = values.filter((value) => value !== null);
  const areWeeks = (hasWeeks || /week/i.test(name)) && /^\d{4}-\d\d$/.test(String(present[0]));
  if (type === "pie" || type === "heatmap" || present.length === 0 || areWeeks) {
    return ["category", numberOf];
  }
  if (present.every((value) => timeOf(value) !== undefined)) return ["time", timeOf];
  const isBar = type.endsWith("bar");
  const mayBeYears = /year|yr/i.test(name) || typeof present[0] === "string";
  if (
    !isBar && mayBeYears && present.every((value) => /^(1[6-9]|2[01])\d\d$/.test(String(value)))
  ) {
    return ["time", (value) => timeOf(`${value}-01`)];
  }
  return [
    !isBar && present.every((value) => numberOf(value) !== undefined) ? "value" : "category",
    numberOf,
  ];
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * The first labels of these pairs, sorted if they rise beside each second label. Where pairs are
 * missing, the order of first appearance would scramble them. Otherwise nothing: it is the query's.
 */
function inOrder(pairs: string[][]): string[] {
  const compare = (a: string, b: string): number =>
    numberOf(a)! - numberOf(b)! || collator.compare(a, b);
  const runs = [...Map.groupBy(pairs, ([, other]) => other).values()].filter((run) =>
    run.length > 1
  );
  const rises = runs.every((run) =>
    run.every(([label], at) => at === 0 || compare(run[at - 1][0], label) <= 0)
  );
  return runs.length > 0 && rises ? [...new Set(pairs.map(([label]) => label))].sort(compare) : [];
}

export function shapeChart(
  type: ChartType,
  columns: string[],
  rows: SqlValue[][],
  roles: Roles,
  notices: string[],
): Chart {
  const [scale, place] = scaleOf(
    type,
    columns[roles.x],
    rows.map((row) => row[roles.x]),
    roles.hasWeeks,
  );
  const measureNames = roles.y.length > 0
    ? roles.y.map((column) => columns[column] ?? "rows")
    : ["rows"];
  const labelsOf = (row: SqlValue[]): string =>
    [roles.x, ...roles.labels].flatMap((at) => at in row ? labelOf(row[at]) : []).join(" ");
  const pairs = roles.series === undefined
    ? []
    : rows.map((row) => [labelsOf(row), labelOf(row[roles.series!])]);
  const categories = new Map(
    scale === "category" ? inOrder(pairs).map((label, place) => [label, place]) : [],
  );
  const pointsBySeries = new Map(
    inOrder(pairs.map((pair) => pair.toReversed())).map((
      name,
    ): [string, Series["points"]] => [name, []]),
  );
  let skipped = 0;
  for (const row of rows) {
    const x = scale === "category"
      ? categories.getOrInsert(labelsOf(row), categories.size)
      : place(row[roles.x]);
    measureNames.forEach((measure, at) => {
      const y = roles.y.length > 0 ? numberOf(row[roles.y[at]]) : 1;
      const name = roles.series !== undefined
        ? labelOf(row[roles.series])
        : measureNames.indexOf(measure) < at
        ? `${measure} (${at + 1})`
        : measure;
      if (x === undefined || y === undefined || type === "pie" && y < 0) skipped++;
      else pointsBySeries.getOrInsert(name, []).push([x, y]);
    });
  }
  for (const [name, points] of pointsBySeries) if (points.length === 0) pointsBySeries.delete(name);
  if (pointsBySeries.size === 0) {
    throw new ToolError("invalid_argument", "The result holds no numbers to plot.");
  }
  if (skipped > 0) {
    notices.push(
      `${count(skipped)} values were left out: NULL, ${
        type === "pie" ? "negative " : ""
      }or not a number.`,
    );
  }

  const [xName, yName] = [
    [roles.x, ...roles.labels].map((at) => columns[at]).join(", "),
    measureNames.join(", "),
  ];
  const seriesName = roles.series === undefined ? undefined : columns[roles.series];
  const chart: Chart = {
    type,
    title: `${yName} by ${xName}${seriesName ? ` and ${seriesName}` : ""}`,
    x: { name: xName, scale, categories: [...categories.keys()] },
    yName,
    seriesName,
    series: Array.from(pointsBySeries, ([name, points]) => ({ name, points })),
    notices,
  };
  if (type !== "scatter" && sumRepeats(chart) && roles.y.length > 0) {
    notices.push("Rows with the same x were summed.");
  }
  limitSeries(chart);
  if (scale === "category" && type !== "line" && type !== "area") limitCategories(chart);
  else limitPoints(chart);
  if (type === "scatter") limitPoints(chart);
  return chart;
}

/** Leaves one point for each x, in order, and says whether there were more. */
function sumRepeats(chart: Chart): boolean {
  let hadRepeats = false;
  for (const series of chart.series) {
    const sums = new Map<number, number>();
    for (const [x, y] of series.points) sums.set(x, (sums.get(x) ?? 0) + y);
    hadRepeats ||= sums.size < series.points.length;
    series.points = [...sums].sort((a, b) => a[0] - b[0]);
  }
  return hadRepeats;
}

function weightOf({ points }: Series): number {
  return points.reduce((sum, [, y]) => sum + Math.abs(y), 0);
}

function limitSeries(chart: Chart): void {
  const most = chart.type === "heatmap" ? MOST.cells : MOST.series;
  const all = chart.series;
  if (all.length <= most) return;
  const isStacked = chart.type === "stacked_bar" || chart.type === "area";
  const weights = new Map(all.map((series) => [series, weightOf(series)]));
  const kept = new Set(
    all.toSorted((a, b) => weights.get(b)! - weights.get(a)!).slice(0, most - Number(isStacked)),
  );
  chart.series = all.filter((series) => kept.has(series));
  chart.notices.push(
    `Showing the ${kept.size} largest of ${count(all.length)} series${
      isStacked ? `; the rest are summed as ${OTHER}` : ""
    }.`,
  );
  if (!isStacked) return;
  chart.series.push({
    name: OTHER,
    points: all.flatMap((series) => kept.has(series) ? [] : series.points),
  });
  sumRepeats(chart);
}

function limitCategories(chart: Chart): void {
  const { categories } = chart.x;
  const isPie = chart.type === "pie";
  const most = isPie ? MOST.slices : chart.type === "heatmap" ? MOST.cells : MOST.bars;
  const isSequence = !isPie && categories.length <= MOST.orderedBars &&
    categories.every((label) => (numberOf(label) ?? timeOf(label)) !== undefined);
  if (categories.length <= most || isSequence) return;

  const weights = categories.map(() => 0);
  for (const { points } of chart.series) for (const [x, y] of points) weights[x] += Math.abs(y);
  const kept = [...categories.keys()].filter((at) => !isPie || categories[at] !== OTHER)
    .sort((a, b) => weights[b] - weights[a]).slice(0, most - Number(isPie));
  const places = new Map(kept.map((old, place) => [old, place]));
  for (const series of chart.series) {
    series.points = series.points.flatMap(([x, y]): Series["points"] =>
      places.has(x) || isPie ? [[places.get(x) ?? kept.length, y]] : []
    );
  }
  chart.x.categories = [...kept.map((old) => categories[old]), ...isPie ? [OTHER] : []];
  chart.notices.push(
    `Showing the ${kept.length} largest of ${count(categories.length)} categories${
      isPie ? `; the rest are summed as ${OTHER}` : ""
    }.`,
  );
  if (chart.type !== "scatter") sumRepeats(chart);
}

function limitPoints(chart: Chart): void {
  const total = chart.series.reduce((sum, { points }) => sum + points.length, 0);
  if (chart.type === "scatter") {
    if (total <= MOST.dots) return;
    const isKept = (at: number): boolean =>
      Math.floor(at * MOST.dots / total) > Math.floor((at - 1) * MOST.dots / total);
    for (const series of chart.series) series.points = series.points.filter((_, at) => isKept(at));
    chart.notices.push(
      `Showing an even sample of about ${count(MOST.dots)} of ${count(total)} points.`,
    );
    return;
  }

  // The same xs for every series, so that stacks stay true.
  const heights = new Map<number, number>();
  for (const { points } of chart.series) {
    for (const [x, y] of points) heights.set(x, (heights.get(x) ?? 0) + y);
  }
  if (chart.type.endsWith("bar") && heights.size > MOST.orderedBars) {
    chart.type = chart.type === "bar" && chart.series.length > 1 ? "line" : "area";
    chart.notices.push(
      `Too many bars to tell apart, so it is drawn as ${
        chart.type === "line" ? "lines" : "an area"
      }.`,
    );
  }
  const most = MOST.linePoints;
  if (heights.size <= most) return;
  const ordered = [...heights].sort((a, b) => a[0] - b[0]);
  const kept = new Set([ordered[0][0], ordered.at(-1)![0]]);
  for (
    const stretch of Map.groupBy(ordered, (_, at) => Math.floor(at * most / 2 / ordered.length))
      .values()
  ) {
    stretch.sort((a, b) => a[1] - b[1]);
    kept.add(stretch[0][0]).add(stretch.at(-1)![0]);
  }
  const isCategory = chart.x.scale === "category";
  const places = new Map(
    [...kept].sort((a, b) => a - b).map((x, place) => [x, isCategory ? place : x]),
  );
  for (const series of chart.series) {
    series.points = series.points.flatMap(([x, y]): Series["points"] =>
      places.has(x) ? [[places.get(x)!, y]] : []
    );
  }
  if (isCategory) chart.x.categories = [...places.keys()].map((x) => chart.x.categories[x]);
  chart.notices.push(
    `${count(heights.size)} x values were reduced to ${
      count(kept.size)
    }, keeping the highest and lowest of each stretch.`,
  );
}
