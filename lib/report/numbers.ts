// How a column's numbers are written: evenly by default, or by a spreadsheet's pattern.
import { ToolError } from "../errors.ts";
import type { Format } from "../plot/spec.ts";
import { isNumber, type SqlValue } from "../sql/values.ts";
import { storedTimeOf } from "../times/stored_times.ts";
import { DAY_MS } from "../times/time_reading.ts";
import libraries from "./libraries.ts";

/** The value as a reader sees it; nothing if this way of writing does not apply to it. */
export type Spelling = (value: SqlValue) => string | undefined;

const { numfmt } = libraries;
const MOST_DECIMALS = 6;
/** A long sum of cents is off by about this share. */
const NOISE = 1e-11;
const SERIAL_OF_1970 = 25_569;
const WRITTEN_NUMBER =
  /^ *[-+]?\p{Sc}? ?-?(0|[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3})+)(\.\d+)? ?[%‰\p{Sc}\p{L}]{0,5}$/u;
const PLACES_VALUE: string[] = [
  numfmt.TOKEN_ZERO,
  numfmt.TOKEN_HASH,
  numfmt.TOKEN_QMARK,
  numfmt.TOKEN_GENERAL,
  numfmt.TOKEN_TEXT,
];

const byDecimals = Array.from(
  { length: MOST_DECIMALS + 1 },
  (_, decimals) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
      signDisplay: "negative",
    }),
);

/** With separators, and the same decimals all the way down. */
export function evenSpelling(values: SqlValue[]): Spelling {
  const sizes = values.filter((value) => typeof value === "number").map(Math.abs)
    .filter((size) => size > 0 && size < Infinity).sort((a, b) => a - b);
  const decimals = decimalsFor(sizes);
  return (value) => {
    if (!isNumber(value)) return;
    const size = typeof value === "number" && Number.isFinite(value) ? Math.abs(value) : 0;
    const isOutOfScale = size > Number.MAX_SAFE_INTEGER || size > 0 && size < 10 ** -decimals / 2;
    return isOutOfScale ? Number(value).toExponential(2) : byDecimals[decimals].format(value);
  };
}

/** A number that the query wrote out keeps its decimals and its unit, and gets separators. */
export function writtenSpelling(value: SqlValue): string | undefined {
  if (typeof value !== "string" || !WRITTEN_NUMBER.test(value)) return;
  return value.trim().replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en-US"));
}

/** Enough to tell typical values apart and to show the smallest, but no more than they have. */
function decimalsFor(ascending: number[]): number {
  const sizes = ascending.filter((size) => size >= 10 ** -MOST_DECIMALS);
  if (sizes.length === 0) return 0;
  const toShow = (size: number, digits: number): number =>
    digits - 1 - Math.floor(Math.log10(size));
  const median = sizes[(sizes.length - 1) >> 1];
  const wanted = Math.max(median < 1 ? 4 : 2, toShow(median, 3), toShow(sizes[0], 1));
  const isWholeAt = (size: number, decimals: number): boolean =>
    Math.abs(size - Number(size.toFixed(decimals))) <= Math.min(size * NOISE, 1e-3);
  let decimals = 0;
  while (decimals < Math.min(wanted, MOST_DECIMALS)) {
    if (sizes.every((size) => isWholeAt(size, decimals))) break;
    decimals++;
  }
  return decimals;
}

/** By a pattern such as `0.0%` or `yyyy-mm`. Throws if it would not show the column's values. */
export function patternSpelling(pattern: string, name: string, values: SqlValue[]): Spelling {
  const format = numberSpelling(pattern);
  if (!format) return dateSpelling(pattern, name, values);
  return (value) => {
    const isDigits = typeof value === "string" && /^-?\d{1,15}(\.\d+)?$/.test(value);
    const number = isDigits ? Number(value) : value;
    return Number.isFinite(number) ? format(number as number) : undefined;
  };
}

/** Nothing if the pattern is one for dates. */
export function numberSpelling(pattern: string): Format | undefined {
  if (numfmt.isValidFormat(pattern)) {
    if (numfmt.isDateFormat(pattern)) return;
    const tokens = numfmt.tokenize(pattern).map(({ type }) => type);
    // The g of "0 kg" is a part of a date, and would vanish.
    const losesLetters = tokens.includes(numfmt.TOKEN_DATETIME);
    if (!losesLetters && tokens.some((type) => PLACES_VALUE.includes(type))) {
      return (value) => numfmt.format(pattern, value);
    }
  }
  throw misfit(`"${pattern}" is no spreadsheet pattern`);
}

function dateSpelling(pattern: string, name: string, values: SqlValue[]): Spelling {
  const reading = storedTimeOf({ name, type: "date" }, values)?.reading;
  if (!reading && values.some((value) => value !== null)) {
    throw misfit(`"${pattern}" is for dates, and "${name}" holds none that can be read for sure`);
  }
  return (value) => {
    const moment = reading?.momentOf(value);
    const serial = moment && (moment.ms + moment.offsetMs) / DAY_MS + SERIAL_OF_1970;
    return serial === undefined ? undefined : numfmt.format(pattern, serial, { leap1900: false });
  };
}

function misfit(problem: string): ToolError {
  return new ToolError("invalid_argument", `formats: ${problem}.`, {
    hint: 'Patterns look like #,##0.00 or 0.0% or ¥#,##0, with letters in quotes: 0.0 "kg".',
  });
}
