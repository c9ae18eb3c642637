// What the data shows was meant by a text that a column never holds.
import { LIMITS } from "../../limits.ts";
import { quoteTable, spellName, spellTable } from "../../schema/spelling.ts";
import { type Column, isNumeric, type Table } from "../../schema/table.ts";
import { quoteText } from "../../sql/tokens.ts";
import { literalOf, type SqlValue } from "../../sql/values.ts";
import { firstValuesOf, type Inspection } from "../inspection.ts";
import { shown } from "../wording.ts";
import { looseGlobOf, looseMatchesOf, spellingsOf } from "./spellings.ts";

const MOST_DISTINCT = 1_000;
const MOST_KINDS = 120;
const LISTED_VALUES = 6;
const MOST_OTHER_TABLES = 8;
const MOST_OTHER_COLUMNS = 40;
const PLACEHOLDER = /^(n\/?a|none|null|unknown|未知|[无無])$/i;

/** One text, sought in an expression over one table. */
export interface Sought {
  table: Table;
  column?: Column;
  sql: string;
  /** What a notice calls it. */
  title: string;
  operator: "=" | "LIKE" | "GLOB";
  text: string;
  /** The query asks for the rows without it. */
  isExcluded: boolean;
}

/** The rest of the sentence. `asked` are the other texts that the query seeks in the same place. */
export async function remedyFor(
  inspection: Inspection,
  sought: Sought,
  asked: string[],
  isProved: boolean,
): Promise<{ text: string; isSure: boolean } | undefined> {
  const { table, column, sql, operator, text, isExcluded } = sought;
  const isPattern = operator !== "=" && /[%_*?]/.test(text);
  const likeIt = (texts: string[]): string[] =>
    isPattern ? looseMatchesOf(text, texts) : spellingsOf(text, texts);
  let stored = await storedIn(inspection, firstValuesOf(table, sql), text);
  let isWhole = !await inspection.isLarge(table);
  if (!isWhole && isProved && likeIt(stored?.texts ?? []).length === 0) {
    const all = await storedIn(inspection, `SELECT ${sql} AS v FROM ${quoteTable(table)}`, text);
    [stored, isWhole] = [all ?? stored, all !== undefined];
  }
  const { values = [], texts = [] } = stored ?? {};
  const alike = likeIt(texts);
  // Without proof, only a difference of case is surely not some other value further on.
  const sure = alike.filter((one) => isProved || one.toLowerCase() === text.toLowerCase());
  if (sure.some((one) => asked.includes(one))) return;
  if (sure.length > 0) {
    const examples = sure.slice(0, 3).map(shown).join(", ");
    return { text: `, but has ${examples}.${ruleBehind(sought)}`, isSure: true };
  }
  if (values.length > 0 && values.every((value) => value instanceof Uint8Array)) {
    const hex = text.replace(/[-{}]/g, "");
    const bytes = /^([\da-f]{2})+$/i.test(hex) ? `x'${hex}'` : `CAST(${literalOf(text)} AS BLOB)`;
    return {
      text: `: it holds BLOBs, which never equal text. Compare with ${bytes}.`,
      isSure: true,
    };
  }
  if (/^(null|none)$/i.test(text) && column?.nullable) {
    return { text: ". For a missing value, write IS NULL.", isSure: true };
  }
  // A number or a date that is absent is seldom a mistake, nor is a value that the schema allows.
  if (!isProved || !/\p{L}/u.test(text) || column?.allowed?.includes(quoteText(text))) return;
  const holder = column && await holderOf(inspection, sought);
  if (holder) return { text: `; ${holder}.`, isSure: true };
  if (values.length > 0 && texts.length === 0) {
    return { text: `: it holds numbers, such as ${shown(values[0])}.`, isSure: true };
  }
  // Among many names, one that is absent is an answer. Among a few kinds, it is a guess that missed.
  if (isExcluded || isPattern || values.length === 0 || values.length > MOST_KINDS) return;
  const isCaution = likeIt(asked).length > 0 || PLACEHOLDER.test(text) &&
      inspection.comparisons.some(({ operator }) => operator.startsWith("IS"));
  if (isCaution) return;
  const listed = values.slice(0, LISTED_VALUES).map(shown).join(", ");
  const more = values.length > LISTED_VALUES ? ` and ${values.length - LISTED_VALUES} more` : "";
  const which = isWhole ? "values are" : "first rows have";
  return { text: `; its ${which} ${listed}${more}.`, isSure: false };
}

/** Where the operator does not work as the text suggests that it was thought to. */
function ruleBehind({ operator, text }: Sought): string {
  if (operator === "=") return /^%|\D%$/.test(text) ? " Only LIKE takes % for any text." : "";
  if (operator === "GLOB") return text.includes("%") ? " GLOB takes * for any text, not %." : "";
  if (text.includes("*")) return " LIKE takes % for any text, not *.";
  const hasOtherLetters = /\P{ASCII}/u.test(text) && text.toUpperCase() !== text.toLowerCase();
  return hasOtherLetters ? " LIKE ignores the case of ASCII letters only." : "";
}

/** The first distinct values of `v`, and its texts, with any further ones that resemble `text`. */
async function storedIn(
  inspection: Inspection,
  rows: string,
  text: string,
): Promise<{ values: SqlValue[]; texts: string[] } | undefined> {
  const distinct = async (where: string): Promise<SqlValue[] | undefined> =>
    (await inspection.fact(
      `SELECT DISTINCT v COLLATE BINARY FROM (${rows}) WHERE ${where} LIMIT ${MOST_DISTINCT}`,
    ))?.flat();
  const values = await distinct("v IS NOT NULL");
  if (!values) return;
  const more = values.length === MOST_DISTINCT &&
    await distinct(`v GLOB ${quoteText(looseGlobOf(text))}`);
  const texts = [...new Set([...values, ...more || []])].filter((one) => typeof one === "string");
  return { values, texts };
}

/** Another column that has the text: of the same table, of the query's others, or a join away. */
async function holderOf(inspection: Inspection, sought: Sought): Promise<string | undefined> {
  const graph = await inspection.graphAround(sought.table);
  const near = [...graph.pathsFrom(graph.placeOf(sought.table)).keys()].map((at) =>
    graph.tables[at]
  );
  const tables = new Map(
    [sought.table, ...inspection.model.tables, ...near].map((one) => [one && quoteTable(one), one]),
  );
  const test = sought.operator === "="
    ? `= ${quoteText(sought.text)} COLLATE NOCASE`
    : `LIKE ${quoteText(sought.text)}`;
  for (
    const table of tables.values().filter((one) => one?.kind === "table").take(MOST_OTHER_TABLES)
  ) {
    const columns = table.columns.filter((column) => !isNumeric(column) && column !== sought.column)
      .slice(0, MOST_OTHER_COLUMNS).map(({ name }) => spellName(name));
    if (columns.length === 0) continue;
    const [row] = await inspection.probe(
      `SELECT ${columns.map((name) => `iif(${name} ${test}, ${name}, NULL)`)}
       FROM (SELECT ${columns} FROM ${quoteTable(table)} LIMIT ${LIMITS.checkedSampleRows})
       WHERE ${columns.map((name) => `${name} ${test}`).join(" OR ")} LIMIT 1`,
    ) ?? [];
    const at = row?.findIndex((value) => value !== null) ?? -1;
    if (at >= 0) return `${spellTable(table)}.${columns[at]} has ${shown(row[at])}`;
  }
}
