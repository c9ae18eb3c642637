// Labels that count along, such as 2月, Q1 2024, Monday or 10-19. As text they sort wrongly.
import type { TimeReading } from "../times/time_reading.ts";
import { MONTHS } from "../times/written_dates.ts";
import type { Cell } from "./cells.ts";

const LONGEST_PERIOD = 40;
const MONTH_NAME =
  /\b(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b\.?/;
const DAY_NAME = /^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?$/;
const WEEKS = ["montuewedthufrisatsun".match(/.../g)!, [..."月火水木金土日"], [
  ..."월화수목금토일",
]];
const HAN_DIGITS = "一二三四五六七八九";
const CALENDAR = /[月周週季월주]|星期|\b(q|w|week|day) ?\d|\b(19|20)\d\d\b/;
const MONTH_OF_YEAR = /^(\d\d?)(?:[-/]|月[-/, ]*)((?:19|20)\d\d)$/;

/** With its names and numerals as digits: "mar 2024" is "3月 2024". */
function inDigits(label: string): string {
  const text = label.normalize("NFKC").trim().toLowerCase();
  const day = DAY_NAME.test(text) ? text.slice(0, 3) : /^(.)(曜日?|요일)$/.exec(text)?.[1];
  const week = WEEKS.find((names) => names.includes(day!));
  if (week) return `day ${week.indexOf(day!) + 1}`;
  return text
    .replace(MONTH_NAME, (name) => `${MONTHS.indexOf(name.slice(0, 3)) / 3 + 1}月`)
    .replace(/(?<=周|週|星期|礼拜|禮拜)[日天]$/, "7")
    .replace(/[一二三四五六七八九]?十[一二三四五六七八九]?|[一二三四五六七八九]/g, (numeral) => {
      const [first, last] = numeral.split("十").map((one) => one ? HAN_DIGITS.indexOf(one) + 1 : 0);
      return String(last === undefined ? first : (first || 1) * 10 + last);
    })
    .replace(/(?<=\d),(?=\d{3}\b)/g, "");
}

/** For a column that says it holds years. */
export function canBeYear(value: number): boolean {
  return Number.isInteger(value) && value >= 1000 && value <= 2200;
}

export function hasNumber(label: string): boolean {
  return /\d/.test(inDigits(label));
}

export interface Counting {
  /** For each label, its numbers, with the weightiest first. */
  numbers: number[][];
  isCalendar: boolean;
}

/** Nothing unless all the labels start alike and go on with a number. */
export function countingOf(labels: string[]): Counting | undefined {
  if (labels.some(({ length }) => length > LONGEST_PERIOD)) return;
  const texts = labels.map(inDigits);
  const starts = new Set(texts.map((text) => /^\D*(?=\d)/.exec(text)?.[0]));
  // 1.10 may come before 1.2 or after it, and -5 is no 5.
  if (starts.size !== 1 || starts.has(undefined) || starts.has("-")) return;
  if (texts.some((text) => /\d\.\d/.test(text))) return;
  const numbers = texts.map((text) => text.match(/\d+/g)!.map(Number));
  const endInYears = numbers.every((all) => all[0] < 100 && /^(19|20)\d\d$/.test(`${all.at(-1)}`));
  // Of 01/02/2024, nobody can say which is the month.
  if (endInYears && numbers.some(({ length }) => length > 2)) return;
  return {
    numbers: endInYears ? numbers.map((all) => all.toReversed()) : numbers,
    isCalendar: texts.every((text) => CALENDAR.test(text)),
  };
}

/** Reads months that are written before their year, as 03/2024 and Mar 2024 are. */
export const MONTHS_OF_YEARS: Pick<TimeReading, "momentOf"> = {
  momentOf(cell) {
    const isShort = typeof cell === "string" && cell.length <= LONGEST_PERIOD;
    const [, month, year] = isShort && MONTH_OF_YEAR.exec(inDigits(cell)) || [];
    return +month >= 1 && +month <= 12
      ? { ms: Date.UTC(+year, +month - 1), offsetMs: 0 }
      : undefined;
  },
};

/** Such as the week 202453 or the quarter 20241, under a name or from a pattern that says so. */
export function areNumberedPeriods(
  name: string,
  pattern: string | undefined,
  cells: Cell[],
): boolean {
  return (!!pattern || /week|quarter|\b(wk|qtr)\b|[周週季]|주차|분기/i.test(name)) &&
    cells.every((cell) =>
      cell === null || /^(19|20)\d\d([1-4]|[0-5]\d|[0-3]\d\d)$/.test(`${cell}`)
    );
}
