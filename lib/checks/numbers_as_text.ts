// Numbers that are stored as text, and so sort as text does: '9.5' after '100.0'.
import { isCall, isSame } from "../query/expressions.ts";
import { originOf, storedColumnOf } from "../query/lineage.ts";
import type { Expression } from "../query/model.ts";
import { hasAffinity, kindOf } from "../query/types.ts";
import { quoteName } from "../sql/tokens.ts";
import type { Check } from "./check.ts";
import { firstValuesOf, type Inspection, orderedTermsOf } from "./inspection.ts";
import { sampleOf } from "./samples.ts";
import { quoted, shown } from "./wording.ts";

/** A few words such as 'n/a' do not make it a column of words. */
const LEAST_SHARE = 0.8;
const PLAIN = /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/;
/** With a currency sign or separators, at which SQLite stops reading. */
const FORMATTED = /^\s*-?(\p{Sc}\s?-?\d[\d,]*|\d{1,3}(,\d{3})+)(\.\d+)?\s*$/u;

const isNumeral = (text: string): boolean => PLAIN.test(text) || FORMATTED.test(text);

export const numbersAsText: Check = {
  name: "numbers_as_text",
  isFact: true,
  async *find(inspection) {
    const ranged = inspection.comparisons.filter(({ operator, operands }) =>
      /^([<>]=?|BETWEEN)$/.test(operator) &&
      !hasAffinity(operands[0], "integer", "real", "numeric")
    ).map(({ subject }) => subject);
    yield* wordsAmongNumbers(inspection);
    const added = inspection.parts.flatMap((part) =>
      isCall(part, "sum", "avg", "total") ? part.args : []
    );
    for (const term of [...orderedTermsOf(inspection), ...ranged, ...added]) {
      const texts = await numberTextsOf(inspection, term);
      const finding = unreadable(term, texts) ??
        (!added.includes(term) && missorted(inspection, term, texts));
      if (finding) yield finding;
    }
  },
};

function unreadable(term: Expression, texts: string[]): string | undefined {
  const example = texts.find((text) => FORMATTED.test(text));
  if (!example) return;
  const marks = [...new Set(texts.join("").match(/[,\p{Sc}]/gu))].slice(0, 3);
  const bare = marks.reduce((sql, mark) => `replace(${sql}, '${mark}', '')`, quoted(term));
  return `${quoted(term)} holds text such as ${shown(example)}, ` +
    `which SQLite does not read as that number. Write CAST(${bare} AS REAL).`;
}

/** Two of the texts, or of the bounds that the query compares them with, in the wrong order. */
function missorted(
  { comparisons }: Inspection,
  term: Expression,
  texts: string[],
): string | undefined {
  if (texts.length === 0) return;
  const bounds = comparisons.flatMap(({ subject, operands }) => subject === term ? operands : [])
    .flatMap((one) => one.kind === "value" ? String(one.value) : []);
  const sorted = [...texts, ...bounds].filter((text) => PLAIN.test(text)).sort();
  const at = sorted.findIndex((text, at) => Number(text) > Number(sorted[at + 1]));
  if (at < 0) return;
  return `${quoted(term)} holds numbers as text, so ${shown(sorted[at])} counts as less than ` +
    `${shown(sorted[at + 1])}. Write CAST(${quoted(term)} AS REAL).`;
}

/** An import leaves '' or 'N/A' in a column of numbers, where it is the greatest of all. */
async function* wordsAmongNumbers(inspection: Inspection): AsyncGenerator<string> {
  const { parts, comparisons, model: { root } } = inspection;
  const terms = [
    ...comparisons.filter(({ operator, operands }) =>
      /^>=?$/.test(operator) && operands[0].kind === "value"
    ).map(({ subject }) => subject),
    ...parts.flatMap((part) => isCall(part, "max", "avg") ? part.args : []),
    ...root.orderBy.slice(0, 1).flatMap((one) => one.isDescending ? one.expression : []),
  ];
  // A query that tests the column's type, or against text, has seen to it.
  const isGuarded = (term: Expression): boolean =>
    parts.some((part) => isCall(part, "typeof") && isSame(part.args[0], term)) ||
    comparisons.some(({ subject, operator, operands }) =>
      isSame(subject, term) &&
      (operator.startsWith("<") || operands.some((one) => kindOf(one) === "text"))
    );
  for (const term of terms.filter((one) => !isGuarded(one))) {
    const { table, column } = storedColumnOf(term) ?? {};
    if (table?.kind !== "table" || !hasAffinity(term, "integer", "real")) continue;
    const [[least, greatest] = []] = await inspection.fact(
      `SELECT min(v), max(v) FROM (${firstValuesOf(table, quoteName(column!.name))})`,
    ) ?? [];
    if (typeof greatest !== "string" || typeof least === "string") continue;
    yield `${quoted(term)} holds text such as ${shown(greatest)}, which is greater than any ` +
      `number and averages as 0. Add typeof(${quoted(term)}) <> 'text'.`;
  }
}

/** A sample of the column, if it is text that spells numbers. */
async function numberTextsOf(inspection: Inspection, term: Expression): Promise<string[]> {
  const origin = originOf(term);
  if (isCall(origin, "printf", "format")) {
    const at = inspection.model.root.scopes[0].results
      .findIndex(({ expression }) => originOf(expression) === origin);
    const texts = at < 0 ? [] : inspection.rows.map((row) => String(row[at]));
    return texts.every(isNumeral) ? texts : [];
  }
  if (!storedColumnOf(term) || hasAffinity(term, "integer", "real")) return [];
  const sample = await sampleOf(inspection, term);
  const texts = sample.filter((value) => typeof value === "string");
  const numeric = texts.filter(isNumeral);
  const isMixed = numeric.length + sample.length - texts.length >= sample.length * LEAST_SHARE;
  return isMixed ? numeric : [];
}
