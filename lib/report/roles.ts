import { nearest } from "../catalog/nearest.ts";
import { ToolError } from "../errors.ts";
import type { Rows } from "../sqlite/fetch_rows.ts";
import { type ChartSpec, numberOf, type Roles } from "./chart_spec.ts";

const INSPECTED_ROWS = 500;

/** Which column is x, which are measures and which splits them into series. */
export function assignRoles({ columns, rows }: Rows, spec: ChartSpec): Roles {
  const cellsOf = (column: number) =>
    rows.slice(0, INSPECTED_ROWS).map((row) => row[column]).filter((cell) =>
      cell !== null && cell !== ""
    );
  const isNumeric = (column: number): boolean =>
    cellsOf(column).filter((cell) => numberOf(cell) === undefined).length <=
      cellsOf(column).length / 10;
  const isText = (column: number): boolean =>
    cellsOf(column).some((cell) => typeof cell === "string");
  const requireNumeric = (column: number | undefined): number => {
    if (column !== undefined && isNumeric(column)) return column;
    const subject = column === undefined
      ? "the result has too few"
      : `"${columns[column]}" holds none`;
    throw new ToolError("invalid_argument", `A ${spec.type} chart needs numbers, and ${subject}.`);
  };

  let x = spec.x === undefined ? undefined : find(spec.x, columns);
  let series = spec.series === undefined ? undefined : find(spec.series, columns);
  let y =
    spec.y?.flatMap((name) => columns.includes(name) ? name : name.split(",")).map((name) =>
      find(name, columns)
    ) ?? [];
  const free = (): number[] =>
    columns.keys().filter((one) => one !== x && one !== series && !y.includes(one)).toArray();
  const measures = (): number[] => {
    const numeric = free().filter(isNumeric);
    const plain = numeric.filter((one) =>
      !isText(one) && !/(^|_|\s)id$|[a-z]I[dD]$/.test(columns[one])
    );
    return plain.length > 0 ? plain : numeric;
  };

  if (spec.type === "histogram") return { x: requireNumeric(x ?? y[0] ?? measures()[0]), y: [] };
  if (spec.type === "heatmap") {
    // Its second axis may be named as y or as series, and its measure as the other.
    if (
      y.length > 0 &&
      (!isNumeric(y[0]) ||
        series === undefined && free().length > Number(x === undefined) &&
          y[0] < columns.length - 1)
    ) {
      [series, y] = [y[0], series === undefined ? [] : [series]];
    }
    x ??= free()[0];
    series ??= free()[0];
    if (series === undefined) {
      throw new ToolError(
        "invalid_argument",
        "A heatmap needs two columns for its axes, then a measure.",
      );
    }
  }
  x ??= (spec.type === "scatter" ? measures()[0] : free().find(isText)) ?? free()[0];
  if (x === undefined) {
    throw new ToolError("invalid_argument", "The result has no column left for x.");
  }
  // In (month, store, total), store repeats and so labels series, although it is a number.
  const repeats = (column: number): boolean =>
    new Set(cellsOf(column)).size < cellsOf(column).length;
  if (series === undefined && spec.type !== "pie" && (spec.type === "scatter" || repeats(x))) {
    const isNarrow = (one: number): boolean =>
      new Set(cellsOf(one)).size <= Math.min(30, cellsOf(one).length / 2);
    series = free().find((one) =>
      !isNumeric(one) && (columns.length <= 3 && spec.type !== "scatter" || isNarrow(one))
    ) ??
      (spec.type !== "scatter" && columns.length === 3 && free().length === 2 - y.length &&
          isNarrow(free()[0])
        ? free()[0]
        : undefined);
  }
  if (y.length === 0) y = measures();
  const takesOne = series !== undefined || spec.type === "pie" || spec.type === "scatter";
  if (takesOne && (spec.y?.length ?? 0) > 1) {
    throw new ToolError(
      "invalid_argument",
      `Give one y column for ${
        series === undefined ? `a ${spec.type} chart` : "a chart with series"
      }.`,
    );
  }
  if (takesOne) y = y.slice(0, 1);
  return { x, y: spec.type === "scatter" ? [requireNumeric(y[0])] : y.map(requireNumeric), series };
}

function find(name: string, columns: string[]): number {
  const position = columns.includes(name)
    ? columns.indexOf(name)
    : columns.findIndex((column) => column.toLowerCase() === name.trim().toLowerCase());
  if (position >= 0) return position;
  const close = nearest(name, columns);
  throw new ToolError("invalid_argument", `The result has no column "${name}".`, {
    hint: close.length > 0 ? `Did you mean ${close.join(", ")}?` : `It has ${columns.join(", ")}.`,
  });
}
