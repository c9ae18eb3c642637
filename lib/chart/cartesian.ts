// Bars, lines, areas and dots: a plot for each panel, one above the other.
import { type Chart, isBar, type Point } from "../plot/spec.ts";
import { fitsAcross, grid, VALUE_LABELS_WIDTH } from "./axes.ts";
import { marksOf } from "./marks.ts";
import { panelsOf, sideways, upright } from "./panels.ts";
import { axisName, type Box, figuresFor, LABEL, LINE_HEIGHT, type Part } from "./style.ts";
import { widestOf } from "./text.ts";

const MOST_FIGURES = 60;

export function cartesian(chart: Chart, box: Box): Part[] {
  const { type, x } = chart;
  const isSideways = isBar(type) && x.type === "category" && !x.isSequence &&
    !fitsAcross(x.categories, box.width - VALUE_LABELS_WIDTH);
  const panels = panelsOf(chart);

  let top = box.top;
  const parts = panels.map((series, gridIndex): Part => {
    const values = series.flatMap(({ points }) => points.flatMap(({ y }) => y ?? []));
    const hasFigures = isBar(type) && values.length <= MOST_FIGURES &&
      (type === "bar" || series.length === 1);
    const brief = hasFigures ? figuresFor(values) : String;
    const figure = ({ y, measure }: Point): string => (chart.formats?.get(measure!) ?? brief)(y!);
    const drawn = series.flatMap(({ points }) => points).filter(({ y }) => y !== null);
    const figureWidth = hasFigures ? widestOf(drawn.map(figure), LABEL) + 8 : Infinity;
    const panel = { series, values, figureWidth, width: box.width };
    const layout = isSideways ? sideways(chart, panel) : upright(chart, panel);
    const { figuresAt, spareRight, height } = layout;

    const yName = panels.length > 1 ? series.map(({ name }) => name).join(", ") : chart.yName;
    const plotTop = top + LINE_HEIGHT + (figuresAt === "top" ? 20 : 6);
    const components = {
      title: [axisName(yName, { ...box, top })],
      grid: [grid({ ...box, top: plotTop }, height, spareRight)],
      xAxis: [{ ...layout.xAxis, gridIndex }],
      yAxis: [{ ...layout.yAxis, gridIndex }],
      series: series.map((one) => ({
        ...marksOf(chart, one, figuresAt && { position: figuresAt, figure }),
        encode: isSideways ? { x: 1, y: 0 } : undefined,
        xAxisIndex: gridIndex,
        yAxisIndex: gridIndex,
      })),
    };
    top = plotTop + height + 8;
    return { components, bottom: top };
  });
  if (isSideways) return parts;
  const title = [axisName(x.name, { ...box, top }, { left: "center" })];
  return [...parts, { components: { title }, bottom: top + LINE_HEIGHT }];
}
