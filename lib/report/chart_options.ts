// A chart as ECharts options. They are plain JSON, so the PNG, the report and the view share them.
import { abbreviate } from "../budget.ts";
import type { Chart } from "./chart_spec.ts";

export const WIDTH = 880;
export const FONT = "Inter, system-ui, sans-serif";

const HEIGHT = 480;
const COLORS = [
  "#3b6fb6",
  "#e8883a",
  "#3f9d7a",
  "#cf4f5a",
  "#8a68b8",
  "#d9b430",
  "#55aecb",
  "#8d96a3",
];
const [INK, MUTED, RULE] = ["#1d2733", "#566170", "#e4e8ed"];
const DAY_MS = 86_400_000;
const MARGIN = 24;

export interface Drawing {
  options: Record<string, unknown>;
  height: number;
}

/** Makes a text fit to draw: a renderer may have to stand something in for it. */
export type Relabel = (text: string) => string;

export function drawingOf(source: Chart, relabel: Relabel = (text) => text): Drawing {
  const chart = relabelled(
    source,
    (text) => relabel(abbreviate(text.replace(/[\p{Cc}\s\ufffe\uffff]+/gu, " "), 120)),
  );
  const hasLegend = chart.seriesName !== undefined && chart.type !== "heatmap" ||
    chart.series.length > 1 && chart.type !== "heatmap";
  const subtitle = chart.notices.join(" ");
  const legendRows = hasLegend
    ? Math.ceil(
      chart.series.reduce((sum, { name }) => sum + Math.min(name.length * 7.5, 160) + 34, 0) /
        (WIDTH - 80),
    )
    : 0;
  const legendTop = 52 + 17 * Math.ceil(subtitle.length / 125);
  const top = legendTop + 24 * legendRows + 12;
  const body = chart.type === "pie"
    ? pie(chart, top)
    : chart.type === "heatmap"
    ? heatmap(chart, top)
    : cartesian(chart, top);
  return {
    height: body.height,
    options: {
      animation: false,
      useUTC: true,
      backgroundColor: "#fff",
      color: COLORS,
      textStyle: { fontFamily: FONT, color: MUTED },
      title: {
        text: chart.title,
        subtext: subtitle,
        left: MARGIN - 5,
        top: 14,
        itemGap: 6,
        textStyle: {
          color: INK,
          fontSize: 18,
          fontWeight: 600,
          width: WIDTH - 2 * MARGIN,
          overflow: "truncate",
        },
        subtextStyle: {
          color: MUTED,
          width: WIDTH - 2 * MARGIN,
          overflow: "break",
          lineHeight: 16,
        },
      },
      legend: {
        show: hasLegend,
        top: legendTop,
        left: MARGIN - 5,
        icon: "roundRect",
        itemWidth: 12,
        itemHeight: 12,
        itemGap: 14,
        textStyle: { color: INK, width: 160, overflow: "truncate" },
      },
      ...body.options,
    },
  };
}

function relabelled(chart: Chart, relabel: Relabel): Chart {
  const isBareNumber = (name: string): boolean =>
    chart.seriesName !== undefined && chart.type !== "heatmap" && /^\d{1,3}$/.test(name);
  return {
    ...chart,
    title: relabel(chart.title),
    x: { ...chart.x, name: relabel(chart.x.name), categories: chart.x.categories.map(relabel) },
    yName: relabel(chart.yName),
    series: chart.series.map((series) => ({
      ...series,
      name: relabel(isBareNumber(series.name) ? `${chart.seriesName} ${series.name}` : series.name),
    })),
  };
}

function grid(top: number, right = MARGIN + 12): object {
  return {
    top,
    left: MARGIN,
    right,
    bottom: 18,
    outerBoundsMode: "same",
    outerBoundsContain: "all",
  };
}

function axis(name: string, type: string, more: object = {}): object {
  return {
    type,
    name: abbreviate(name, 50),
    nameLocation: "middle",
    nameGap: 30,
    nameMoveOverlap: true,
    nameTextStyle: { color: MUTED, fontSize: 13 },
    axisLine: { show: type !== "value", lineStyle: { color: "#b5bdc8" } },
    axisTick: { show: type === "time" },
    axisLabel: { color: MUTED, hideOverlap: true },
    splitLine: { show: type === "value", lineStyle: { color: RULE } },
    ...more,
  };
}

function categoryAxis(
  name: string,
  data: string[],
  isVertical: boolean,
  more: object = {},
): object {
  const longest = Math.max(...data.map((label) => label.length)) * 7.2;
  const isCrowded = !isVertical && longest + 8 > (WIDTH - 130) / data.length;
  const slants = isCrowded && longest > 40 && data.length <= 40;
  return axis(name, "category", {
    data,
    inverse: isVertical,
    axisLabel: {
      color: INK,
      interval: isVertical || slants || !isCrowded ? 0 : "auto",
      rotate: slants ? 40 : 0,
      width: isVertical ? 280 : 140,
      overflow: "truncate",
    },
    ...more,
  });
}

function timeAxis({ x, series }: Chart): object {
  const dates = series.flatMap(({ points }) => points.map(([time]) => new Date(time)));
  const areDays = dates.every((date) => date.getTime() % DAY_MS === 0);
  const areMonths = areDays && dates.every((date) => date.getUTCDate() === 1);
  const areYears = areMonths && dates.every((date) => date.getUTCMonth() === 0);
  const month = areYears ? "{yyyy}" : "{MMM} {yyyy}";
  const day = "{MMM} {d}";
  return axis(x.name, "time", {
    minInterval: DAY_MS * (areYears ? 365 : areMonths ? 31 : Number(areDays)),
    axisLabel: {
      color: MUTED,
      hideOverlap: true,
      formatter: { year: month, month, day, hour: "{HH}:{mm}" },
    },
  });
}

/** Short enough to stand beside a bar or in a cell. */
function figure(value: number): string {
  const size = Math.abs(value);
  return value.toLocaleString(
    "en-US",
    size >= 1e7
      ? { notation: "compact", maximumSignificantDigits: 3 }
      : size < 1
      ? { maximumSignificantDigits: 2 }
      : { maximumFractionDigits: size < 100 ? 2 : 0 },
  );
}

type Point = [x: number, y: number | null];

/** Breaks a line where time passes without data, as joining across would show values that never were. */
function withGaps(points: Point[], xs: number[]): Point[] {
  const steps = xs.slice(1).map((at, index) => at - xs[index]).sort((a, b) => a - b);
  const longest = Math.max(5 * steps[steps.length >> 1], (xs.at(-1)! - xs[0]) / 50);
  const gapStarts = new Set(xs.filter((at, index) => xs[index + 1] - at > longest));
  return points.flatMap((point): Point[] =>
    gapStarts.has(point[0]) ? [point, [point[0] + 1, null]] : [point]
  );
}

function cartesian(chart: Chart, top: number): Drawing {
  const { type, x, series } = chart;
  const isBar = type.endsWith("bar") || type === "histogram";
  const isStacked = type === "stacked_bar" || type === "area";
  const isCurve = type === "line" || type === "area";
  const labelRoom = (WIDTH - 130) / x.categories.length / 7.2;
  const areWords = x.categories.some((label) => !/^[\d.,-]+$/.test(label));
  const isSideways = type.endsWith("bar") && areWords &&
    x.categories.some(({ length }) => length + 1 > labelRoom);
  const lanes = isStacked ? 1 : series.length;
  const xs = [...new Set(series.flatMap(({ points }) => points.map(([at]) => at)))].sort((a, b) =>
    a - b
  );
  const showsFigures = isBar && type !== "histogram" && series.length === 1 &&
    xs.length <= (isSideways ? 30 : 14);

  const across = x.scale === "time"
    ? timeAxis(chart)
    : x.scale === "value"
    ? axis(x.name, "value", {
      scale: true,
      splitLine: { show: type === "scatter", lineStyle: { color: RULE } },
    })
    : categoryAxis(isSideways ? "" : x.name, x.categories, isSideways, {
      boundaryGap: type !== "area",
    });
  const along = axis(chart.yName, "value", { scale: type === "scatter" });
  return {
    height: isSideways
      ? Math.max(300, Math.min(1100, top + 70 + xs.length * Math.max(24, 9 * lanes + 8)))
      : HEIGHT + top - 64,
    options: {
      grid: grid(top, showsFigures && isSideways ? 64 : undefined),
      xAxis: isSideways ? along : across,
      yAxis: isSideways ? across : along,
      series: series.map(({ name, points }) => {
        const ys = new Map(points);
        // A stack is built by position, so every series needs a point at every x.
        const filled = isStacked ? xs.map((at): Point => [at, ys.get(at) ?? 0]) : points;
        const drawn = isCurve && x.scale === "time" ? withGaps(filled, xs) : filled;
        const hasLonePoint = drawn.some((_, at) =>
          (drawn[at - 1]?.[1] ?? drawn[at + 1]?.[1] ?? null) === null
        );
        return {
          name,
          type: isBar ? "bar" : type === "scatter" ? "scatter" : "line",
          stack: isStacked ? "all" : undefined,
          data: drawn.map(([at, y]) => {
            if (y === null) return [at, null];
            const value = isSideways ? [y, at] : [at, y];
            const position = isSideways ? "right" : "top";
            return showsFigures
              ? { value, label: { show: true, position, formatter: figure(y), color: INK } }
              : value;
          }),
          barMaxWidth: type === "histogram" ? undefined : 64,
          barCategoryGap: type === "histogram" ? "4%" : "28%",
          barGap: "8%",
          symbol: "circle",
          showSymbol: points.length <= 60 || hasLonePoint,
          symbolSize: points.length <= 60 ? 7 : isCurve ? 3 : 5,
          itemStyle: { opacity: type === "scatter" ? 0.55 : 1 },
          lineStyle: { width: points.length > 200 ? 1.2 : 2.2 },
          areaStyle: type === "area" ? { opacity: series.length > 1 ? 0.7 : 0.25 } : undefined,
        };
      }),
    },
  };
}

function pie({ x, series: [{ name, points }] }: Chart, top: number): Drawing {
  return {
    height: HEIGHT,
    options: {
      series: [{
        name,
        type: "pie",
        top: top - 10,
        radius: ["42%", "76%"],
        percentPrecision: 1,
        itemStyle: { borderColor: "#fff", borderWidth: 2 },
        label: { formatter: "{b}\n{d}%", color: INK, fontSize: 13, lineHeight: 17 },
        data: points.map(([at, value]) => ({ name: x.categories[at], value })),
      }],
    },
  };
}

function heatmap({ x, series, yName }: Chart, top: number): Drawing {
  const values = series.flatMap(({ points }) => points.map(([, y]) => y));
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const showsFigures = Math.max(...values.map((value) => figure(value).length)) * 7 + 6 <
    (WIDTH - 260) / x.categories.length;
  return {
    height: Math.max(320, top + 110 + series.length * 24),
    options: {
      grid: grid(top, 110),
      xAxis: categoryAxis(x.name, x.categories, false),
      yAxis: categoryAxis("", series.map(({ name }) => name), true),
      visualMap: {
        min: least === most ? least - 1 : least,
        max: most,
        right: MARGIN,
        top: top - 10,
        itemWidth: 14,
        text: [figure(most), figure(least)],
        inRange: { color: ["#e9f0f9", "#7fa8d9", "#1f4a86"] },
      },
      series: [{
        name: yName,
        type: "heatmap",
        itemStyle: { borderColor: "#fff", borderWidth: 1 },
        data: series.flatMap(({ points }, row) =>
          points.map(([at, y]) => {
            const color = y - least > 0.6 * (most - least) || least === most ? "#fff" : INK;
            return showsFigures
              ? { value: [at, row, y], label: { show: true, formatter: figure(y), color } }
              : [at, row, y];
          })
        ),
      }],
    },
  };
}
