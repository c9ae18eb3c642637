// A result as a reader sees it.
import { abbreviate } from "../budget.ts";
import { factsOf } from "../chart/origins.ts";
import { Column } from "../plot/column.ts";
import type { Origin } from "../plot/facts.ts";
import { placeOf } from "../plot/names.ts";
import { areNumberedPeriods, canBeYear } from "../plot/periods.ts";
import { isCall, partsOf } from "../query/expressions.ts";
import { isIdName, labellingOf } from "../query/labels.ts";
import { definitionOf } from "../query/lineage.ts";
import type { Expression, Model } from "../query/model.ts";
import { isNumber, type SqlValue } from "../sql/values.ts";
import { evenSpelling, patternSpelling, type Spelling, writtenSpelling } from "./numbers.ts";

export const LONGEST_CELL = 1_000;
const LONGEST_NAME = 200;
const NO_VALUE = "–";

export interface Cell {
  text: string;
  /** Where the text is not the value as the query gave it. */
  exact?: string;
}

export interface ShownColumn {
  name: string;
  /** A `label` is a number that is no amount: an id, a year or a time. */
  kind: "amount" | "label" | "text" | "empty";
  cells: Cell[];
}

export interface Result {
  columns: string[];
  rows: SqlValue[][];
  model?: Model;
  patterns: Map<string, string>;
}

/** By the name of their column, as the result spells it. */
export function patternsFor(
  columns: string[],
  formats: Record<string, string> = {},
): Map<string, string> {
  return new Map(
    Object.entries(formats).map((
      [name, pattern],
    ) => [columns[placeOf(name, columns, "formats")], pattern]),
  );
}

export function shownColumns({ columns, rows, model, patterns }: Result): ShownColumn[] {
  const { origins } = factsOf(model);
  const results = model?.root.scopes[0].results;
  return columns.map((name, at) => {
    const values = rows.map((row) => row[at]);
    const expression = results?.length === columns.length ? results[at].expression : undefined;
    const origin = expression && origins[at] || labellingOf(name, expression);
    const written = isWrittenAmount(name, expression, values) ? writtenSpelling : undefined;
    const isLabel = !written && areLabels(name, values.filter(isNumber), origin);
    const pattern = patterns.get(name);
    const patterned = pattern ? patternSpelling(pattern, name, values) : undefined;
    const even = isLabel ? undefined : evenSpelling(values);
    const spell: Spelling = (value) => patterned?.(value) ?? written?.(value) ?? even?.(value);
    const numeric = isLabel ? "label" : "amount";
    const hasNumbers = written || values.some((value) => isNumber(value) || patterned?.(value));
    const other = values.every((value) => value === null) ? "empty" : "text";
    return {
      name: abbreviate(name, LONGEST_NAME),
      kind: hasNumbers ? numeric : other,
      cells: values.map((value) => cellOf(value, spell)),
    };
  });
}

/** Ids, years, and what a chart would take for times, such as 202405 and 1714557600. */
function areLabels(name: string, numbers: (number | bigint)[], origin: Origin): boolean {
  if (numbers.length === 0 || numbers.some((value) => Number(value) % 1 !== 0)) return false;
  return origin.isId || origin.saysYear && numbers.map(Number).every(canBeYear) ||
    new Column(name, numbers, origin).isTime ||
    origin.role !== "measure" && areNumberedPeriods(name, origin.pattern, numbers);
}

/** Text that the query made of an amount, as printf('%.2f', price) and count(*) || ' kg' are. */
function isWrittenAmount(
  name: string,
  expression: Expression | undefined,
  values: SqlValue[],
): boolean {
  const present = values.filter((value) => value !== null);
  if (!expression || isIdName(name) || present.length === 0 || !present.every(writtenSpelling)) {
    return false;
  }
  const parts = partsOf(definitionOf(expression)).map(definitionOf);
  return !parts.some((part) => isCall(part, "group_concat", "string_agg")) &&
    parts.some((part) =>
      isCall(part, "count", "sum", "total", "avg", "round") ||
      part.kind === "value" && /%[-+ ,\d.]*f|%,d/.test(String(part.value))
    );
}

function cellOf(value: SqlValue, spell: Spelling): Cell {
  if (value === null) return { text: NO_VALUE, exact: "NULL" };
  if (value instanceof Uint8Array) return { text: `BLOB, ${value.length} bytes` };
  const exact = String(value);
  if (exact.length > LONGEST_CELL) return { text: `${abbreviate(exact, LONGEST_CELL)} (cut)` };
  const text = spell(value) ?? exact;
  return { text, exact: text === exact ? undefined : exact };
}
