// From a query's whole result to a chart. It is pure and synchronous, and runs in a worker.
import { type Axis, axisOf } from "./axis.ts";
import { count, labelOf } from "./cells.ts";
import type { Result } from "./column.ts";
import { coursesOf } from "./curves.ts";
import { figuresIn, transposed } from "./figures.ts";
import { formOf, rangeOf } from "./form.ts";
import { histogram } from "./histogram.ts";
import { nameOfAll } from "./keys.ts";
import { align, categoriesOf, type Describe, lineFor, seriesOf } from "./points.ts";
import { limitCategories, limitDots, limitSeries, OTHER } from "./reduction.ts";
import { assignRoles, type Roles } from "./roles.ts";
import { type ChartSpec, type Extreme, isCurve, isStacked, type Plot } from "./spec.ts";
import { titleOf } from "./titles.ts";
import { withoutTotals } from "./totals.ts";
import { type Trace, tracesOf } from "./traces.ts";

export function plot(given: Result, spec: ChartSpec): Plot {
  if (spec.type === "histogram") return histogram(given, spec);
  const figures = figuresIn(given, spec);
  const asked = figures ? { type: spec.type === "pie" ? "pie" : "bar" } as const : spec;

  const { result, roles, notes } = rolesWithoutTotals(figures ? transposed(figures) : given, asked);
  const axis = axisOf(asked.type, roles, result, notes);
  const { traces: all, yNames, isSummed } = tracesOf(asked.type, roles, axis, notes);
  const type = formOf(asked.type, all, roles, axis, notes);
  if (type === "pie" && !figures && given.rowCount === given.limit) {
    notes.push(`Shares are of the ${count(given.rowCount, "row")} that the query's LIMIT keeps.`);
  }
  const extremes = extremesOf(all, axis, roles);

  const traces = limitSeries(type, all, axis, notes);
  const rest = axis.type === "category" && !isCurve(type)
    ? limitCategories(type, traces, axis, result.isOrdered, notes)
    : undefined;
  if (type === "scatter") limitDots(traces, notes);
  const courses = isCurve(type) ? coursesOf(traces, isStacked(type), axis, notes) : undefined;

  const describe: Describe = ({ name, ys, isRest }, row) => {
    if (!isSummed && !isRest) return result.columns.map((one) => lineFor(one, row)).join("\n");
    const keys = [...roles.x, ...isRest ? [] : roles.series].map((one) => lineFor(one, row));
    const measure = isRest || roles.series.length === 0 ? name : yNames[0];
    return [...keys, `${measure}: ${labelOf(ys[row])}`].join("\n");
  };
  const series = seriesOf(traces, courses, axis, describe);
  if (type === "stacked_bar") align(series);
  const categories = axis.type === "category" ? categoriesOf(series, axis, roles.id) : [];
  if (rest !== undefined) {
    series[0].points.push({ x: categories.push(OTHER) - 1, y: rest, detail: `${OTHER}: ${rest}` });
  }

  if (figures) { for (const point of series[0].points) point.measure = categories[point.x]; }

  const yName = yNames.join(", ");
  const seriesName = nameOfAll(roles.series) || undefined;
  const title = figures ? titleOf(categories, categories.join(", ")) : titleOf(
    [roles.y, roles.x, roles.series].flat().map(({ name }) => name),
    `${yName} by ${axis.name}${seriesName ? ` and ${seriesName}` : ""}`,
  );
  const x = { name: axis.name, type: axis.type, categories, isSequence: axis.isSequence };
  return {
    chart: { type, title: spec.title ?? title, x, yName, seriesName, series, notes },
    ...extremes,
  };
}

/** Roles are given anew each time that a kind of total has been left out. */
function rolesWithoutTotals(
  result: Result,
  spec: ChartSpec,
  earlier: string[] = [],
): { result: Result; roles: Roles; notes: string[] } {
  const notes = [...earlier];
  const roles = assignRoles(result, spec, notes);
  const parts = withoutTotals(result, spec.type, roles, earlier);
  return parts ? rolesWithoutTotals(parts, spec, earlier) : { result, roles, notes };
}

function extremesOf(traces: Trace[], axis: Axis, { x }: Roles): Omit<Plot, "chart"> {
  const ranges = traces.map(rangeOf);
  const extreme = (end: 0 | 1, pick: typeof Math.min): Extreme => {
    const y = ranges.reduce((found, range) => pick(found, range[end]), ranges[0][end]);
    const { name, rows, ys } = traces[ranges.findIndex((range) => range[end] === y)];
    const row = rows.find((row) => ys[row] === y)!;
    const cell = x[0].cells[row];
    const isNumber = typeof cell === "number" && axis.type !== "category" && !x[0].time;
    return {
      x: isNumber ? cell : axis.labelAt(row),
      y,
      series: traces.length > 1 ? name : undefined,
    };
  };
  return { lowest: extreme(0, Math.min), highest: extreme(1, Math.max) };
}
