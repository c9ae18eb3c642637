// The one column whose values a histogram counts.
import { labelOf } from "./cells.ts";
import type { Column, Result } from "./column.ts";
import { namedBy } from "./names.ts";
import { measuresIn, numeric } from "./roles.ts";
import { type ChartSpec, refusal } from "./spec.ts";

/** So few groups are bars, and have no distribution to speak of. */
const FEW_GROUPS = 12;
/** The start of a label such as 10-19, <5 or $100+. */
const BAND = /^[<>≤≥=\s\p{Sc}[(]*-?\d/u;

export function countedColumn(result: Result, spec: ChartSpec): Column {
  const { x, y, series } = namedBy(spec, result);
  if (series) {
    throw refusal(
      "A histogram shows one column and takes no series.",
      "Group in the query and use stacked_bar.",
    );
  }
  const { columns, rowCount } = result;
  const column = x ?? y[0] ?? measuresIn(columns)[0] ??
    columns.find(({ isNumeric, isId }) => isNumeric && !isId) ??
    columns.find(({ isNumeric }) => isNumeric) ?? columns[0];
  if (column.origin.role === "dimension") {
    throw refusal(
      `The query groups by "${column.name}", so a histogram would count each of its values once.`,
      "Select that column without GROUP BY, or draw the groups as a bar chart.",
    );
  }
  const height = y.find((one) => one !== column);
  if (height) {
    throw refusal(
      `A histogram counts the rows of one column, and has no use for "${height.name}".`,
      `Name only "${column.name}", or draw a bar chart.`,
    );
  }
  // Orders for each customer have a distribution. Orders for each quantity already are one.
  const groups = columns.filter(({ origin }) => origin.role === "dimension");
  const areBins = groups.length > 0 && !groups.some(({ origin }) => origin.isId) &&
    (groups.some(isScale) || y.length === 0 && rowCount <= FEW_GROUPS);
  if (!x && column.origin.role === "measure" && areBins) {
    throw refusal(
      `The query has already grouped its rows, so a histogram would count the values of "${column.name}".`,
      `Draw the groups as a bar chart, or select the values without GROUP BY. To bin "${column.name}" itself, name it as x.`,
    );
  }
  return numeric(column, spec);
}

function isScale({ kind, cells }: Column): boolean {
  return kind !== "time" && cells.every((cell) => cell === null || BAND.test(labelOf(cell)));
}
