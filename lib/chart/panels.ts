// How one panel is laid out, with its bars upright or sideways.
import { type Chart, type Format, isBar, isCurve, isStacked, type Series } from "../plot/spec.ts";
import {
  categoriesAcross,
  categoriesDown,
  timeAxis,
  VALUE_LABELS_WIDTH,
  valueAxis,
} from "./axes.ts";
import { WIDEST_BAR } from "./marks.ts";
import { formatOf, LABEL } from "./style.ts";
import { widestOf } from "./text.ts";

const VALUE_LABELS_HEIGHT = 26;
/** What sideways bars keep within where they can, so that they fit on a printed page. */
const PAGE_HEIGHT = 780;
const FIGURE_LANE = 23;

export interface Panel {
  series: Series[];
  values: number[];
  /** Of the widest value that a bar would show; Infinity if none is to be shown. */
  figureWidth: number;
  width: number;
}

export interface Layout {
  xAxis: object;
  yAxis: object;
  height: number;
  spareRight?: number;
  /** Where bars show their values, if there is room. */
  figuresAt?: "top" | "right";
}

export function panelsOf({ series }: Chart): Series[][] {
  return [...Map.groupBy(series, ({ panel }) => panel).values()];
}

export function sideways(chart: Chart, { series, values, figureWidth, width }: Panel): Layout {
  const { categories } = chart.x;
  const { axis, labelWidth, rowHeight } = categoriesDown(categories, width);
  const lanes = isStacked(chart.type) ? 1 : series.length;
  const room = PAGE_HEIGHT / panelsOf(chart).length / categories.length;
  const hasFigures = figureWidth < width / 4 && (lanes === 1 || lanes * FIGURE_LANE <= room);
  const wanted = Math.max(28, lanes * (hasFigures ? FIGURE_LANE : 9));
  return {
    xAxis: valueAxis(values, (width - labelWidth) * 0.8, formatOf(chart, series)),
    yAxis: axis,
    height: categories.length * Math.max(rowHeight, lanes * 3, Math.min(wanted, room)) +
      VALUE_LABELS_HEIGHT,
    spareRight: hasFigures ? figureWidth : 0,
    figuresAt: hasFigures ? "right" : undefined,
  };
}

export function upright(chart: Chart, { series, values, figureWidth, width }: Panel): Layout {
  const { type, x } = chart;
  const format = formatOf(chart, series);
  const length = width - Math.max(VALUE_LABELS_WIDTH, widestTick(values, format));
  const isShared = panelsOf(chart).length > 1;
  const height = Math.min(380, Math.max(240, width * 0.46)) * (isShared ? 0.62 : 1);
  const xs = chart.series.flatMap(({ points }) => points.map(({ x }) => x)).sort((a, b) => a - b);
  const { axis, extraHeight = 0 } = x.type === "category" ? categoriesAcross(x, length) : {
    axis: x.type === "time"
      ? timeAxis(chart, length)
      : valueAxis(xs, length * 0.8, chart.formats?.get(x.name), {
        scale: true,
        ...isCurve(type) && { min: "dataMin", max: "dataMax", splitLine: { show: false } },
      }),
  };
  // A line that keeps far from zero would lie flat. Bars and areas are as large as their values.
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const leavesZero = type === "scatter" ||
    type === "line" && (least > most * 0.7 || most < least * 0.7);
  const lane = length * narrowestShare(xs) / series.length * (series.length > 1 ? 0.7 : 1);
  return {
    xAxis: axis,
    yAxis: valueAxis(values, height * 1.2, format, { scale: leavesZero }),
    height: height + extraHeight,
    // ECharts lets the last date of a bar chart overhang.
    spareRight: x.type === "time" && isBar(type) ? 24 : 0,
    figuresAt: figureWidth <= (series.length > 1 ? Math.min(lane, WIDEST_BAR) : lane)
      ? "top"
      : undefined,
  };
}

function widestTick(values: number[], format?: Format): number {
  const largest = Math.max(...values.map(Math.abs));
  return widestOf([
    format?.(-largest) ??
      `-${Math.min(largest, 1e20).toLocaleString("en-US", { maximumFractionDigits: 0 })}`,
  ], LABEL) + 16;
}

/** The share of the axis that the closest two of these sorted xs leave between them. */
function narrowestShare(xs: number[]): number {
  const step = Math.min(...xs.map((x, at) => x - xs[at - 1] || Infinity));
  return step === Infinity ? 1 : step / (xs.at(-1)! - xs[0] + step);
}
