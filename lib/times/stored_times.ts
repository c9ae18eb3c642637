// What is known about how times are stored, for whatever reads them.
import { isNumber, type SqlValue } from "../sql/values.ts";
import { datetimeSql, familyOf } from "./date_sql.ts";
import { areUnmistakable, epochTimeOf } from "./epochs.ts";
import { formatOfAll, LEAST_SHARE, type StoredTime, type TimeReading } from "./time_reading.ts";
import { momentOf, parseDate, patternOf, type WrittenDate } from "./written_dates.ts";

export type { Moment, StoredTime, TimeReading } from "./time_reading.ts";

const MOST_EXAMPLES = 2_000;
const MOST_SPELLINGS = 3;
const LONGEST_DATE = 80;
const IDENTIFIER = /id$|\b(id|key|[pf]k|hash|code|no|number|count|snowflake)\b|[号號码碼]$/i;
const PLAIN = /^[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{3})?Z?)?$/;
const NATIVE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|[+-]\d\d:\d\d))?)?$/;

/** How a column stores times, if it does. Most numbers count only if its name or type suggests a time. */
export function storedTimeOf(
  { name, type = "" }: { name: string; type?: string },
  values: SqlValue[],
): StoredTime | undefined {
  const texts = values.filter((value) => typeof value === "string" && value !== "");
  const numbers = values.filter(isNumber);
  const all = texts.length >= numbers.length ? texts : numbers;
  const step = Math.ceil(all.length / MOST_EXAMPLES);
  const examples = all.filter((_, at) => at % step === 0);
  if (suggestsTime(`${name} ${type}`)) {
    return writtenTimeOf(examples) ?? epochTimeOf(name, examples);
  }
  if (all === texts) return writtenTimeOf(examples);
  const isTime = !IDENTIFIER.test(wordsIn(name)) && areUnmistakable(examples);
  return isTime ? epochTimeOf(name, examples) : undefined;
}

function wordsIn(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])/g, " ").replaceAll("_", " ");
}

function suggestsTime(nameAndType: string): boolean {
  const words = wordsIn(nameAndType);
  return !/\b(id|count)\b/i.test(words) &&
    /date|time|stamp|epoch|creat|modif|expir|added|delet|birth|log[io]n|logout|logoff|[时時][间間]|日[期付時]|\b(at|on|ts|dt|mod|ms|us|ns|utc|ticks|seen|sent|start(ed)?|end(ed)?|born|when|since|day|visit(ed)?)\b/i
      .test(words);
}

/** A chart reads millions of times, and most are spelled in a way that the engine reads faster. */
function plainTimeOf(value: SqlValue): number {
  if (typeof value !== "string" || !PLAIN.test(value)) return NaN;
  return Date.parse(value.includes(":") && !value.endsWith("Z") ? `${value}Z` : value);
}

function dateIn(value: SqlValue): WrittenDate | undefined {
  if (typeof value === "object") return;
  const text = String(value);
  return text.length <= LONGEST_DATE && /\d/.test(text) ? parseDate(text) : undefined;
}

function writtenTimeOf(values: SqlValue[]): StoredTime | undefined {
  const parsed = values.flatMap((value) => dateIn(value) ?? []);
  const orders = parsed.some(({ layout }) => layout === "yearLast") ? [true, false] : [false];
  const read = orders.map((isDayFirst) => ({
    isDayFirst,
    dates: parsed.filter((date) => momentOf(date, isDayFirst)),
  }));
  const dated = new Set(read.flatMap(({ dates }) => dates));
  if (dated.size === 0 || dated.size < values.length * LEAST_SHARE) return;

  // If neither order reads them all, the column has both, and no reading can be trusted.
  const whole = read.filter(({ dates }) => dates.length === dated.size);
  const isNative = dated.values().every(({ text }) => NATIVE.test(text));
  const readings = (whole.length > 0 ? whole : read)
    .map(({ dates, isDayFirst }) => readingOf(dates, isDayFirst, isNative));
  return {
    format: formatOfAll(readings.map(({ format }) => format)),
    reading: readings.length === 1 ? readings[0] : undefined,
    otherReadings: readings.length === 1 ? [] : readings,
    isNative,
    isOrdered: sortsAsText([...dated]),
  };
}

function readingOf(dates: WrittenDate[], isDayFirst: boolean, isNative: boolean): TimeReading {
  const commonest = (keyOf: (date: WrittenDate) => string): [string, WrittenDate[]][] =>
    [...Map.groupBy(dates, keyOf)].sort((a, b) => b[1].length - a[1].length)
      .slice(0, MOST_SPELLINGS);
  return {
    format: commonest((date) => patternOf(date, isDayFirst)).map(([pattern]) => pattern).join("; "),
    asDatetime: (column) =>
      isNative
        ? `datetime(${column})`
        : datetimeSql(commonest(familyOf).map(([, family]) => family), isDayFirst, column),
    momentOf(value) {
      const ms = plainTimeOf(value);
      if (!Number.isNaN(ms)) return { ms, offsetMs: 0 };
      const date = dateIn(value);
      return date && momentOf(date, isDayFirst);
    },
  };
}

/** Each starts with its year, has every part at its full width, and is spelled as the others are. */
function sortsAsText(dates: WrittenDate[]): boolean {
  const outlines = dates.map(({ text, places }) =>
    text.slice(0, places.minute?.[1]).replace(/\d/g, "0")
  );
  const longest = outlines.reduce((a, b) => b.length > a.length ? b : a);
  return outlines.every((outline) => longest.startsWith(outline)) &&
    !/(?<!0)0(?!0)/.test(longest) &&
    dates.every(({ layout, parts }) =>
      layout !== "yearLast" && !parts.early && !parts.late && parts.offset === dates[0].parts.offset
    );
}
