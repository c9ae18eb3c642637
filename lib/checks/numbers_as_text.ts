// Numbers that are stored as text, and so sort as text does: '9.5' after '100.0'.
import { isCall, isSame } from "../query/expressions.ts";
import { originOf, storedColumnOf } from "../query/lineage.ts";
import type { Expression } from "../query/model.ts";
import { affinityOf, kindOf } from "../query/types.ts";
import { quoteName } from "../sql/tokens.ts";
import type { Check } from "./check.ts";
import { firstValuesOf, type Inspection, orderedTermsOf } from "./inspection.ts";
import { quoted, shown } from "./wording.ts";

/** A few words such as 'n/a' do not make it a column of words. */
const LEAST_SHARE = 0.8;
const PLAIN = /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/;
/** With a currency sign or separators, at which SQLite stops reading. */
const FORMATTED = /^\s*-?(\p{Sc}\s?-?\d[\d,]*|\d{1,3}(,\d{3})+)(\.\d+)?\s*$/u;

export const numbersAsText: Check = {
  name: "numbers_as_text",
  isFact: true,
  async *find(inspection) {
    const ranged = inspection.comparisons.filter(({ operator, operands }) =>
      /^([<>]=?|BETWEEN)$/.test(operator) &&
      !/^(integer|real|numeric)$/.test(affinityOf(operands[0]) ?? "")
    ).map(({ subject }) => subject);
    yield* wordsAmongNumbers(inspection);
    const added = inspection.parts.flatMap((part) =>
      isCall(part, "sum", "avg", "total") ? part.args : []
    );
    for (const term of [...orderedTermsOf(inspection), ...ranged, ...added]) {
      const texts = await numberTextsOf(inspection, term);
      const formatted = texts.find((text) => FORMATTED.test(text));
      if (formatted) {
        const marks = [...new Set(texts.join("").match(/[,\p{Sc}]/gu))].slice(0, 3);
        const bare = marks.reduce((sql, mark) => `replace(${sql}, '${mark}', '')`, quoted(term));
        yield `${quoted(term)} holds text such as ${
          shown(formatted)
        }, which SQLite does not read as that ` +
          `number. Write CAST(${bare} AS REAL).`;
      } else if (!added.includes(term)) {
        const bounds = inspection.comparisons.filter(({ subject }) => subject === term)
          .flatMap(({ operands }) => operands).flatMap((one) =>
            one.kind === "value" ? String(one.value) : []
          );
        const sorted = [...texts, ...texts.length > 0 ? bounds : []].filter((text) =>
          PLAIN.test(text)
        ).sort();
        const at = sorted.findIndex((text, at) => Number(text) > Number(sorted[at + 1]));
        if (at < 0) continue;
        yield `${quoted(term)} holds numbers as text, so ${
          shown(sorted[at])
        } counts as less than ` +
          `${shown(sorted[at + 1])}. Write CAST(${quoted(term)} AS REAL).`;
      }
    }
  },
};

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
    if (table?.kind !== "table" || !/^(integer|real)$/.test(affinityOf(term)!)) continue;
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
    return texts.every((text) => PLAIN.test(text) || FORMATTED.test(text)) ? texts : [];
  }
  const { table, column } = storedColumnOf(term) ?? {};
  if (!table?.sql || !column || /^(integer|real)$/.test(affinityOf(term)!)) return [];
  const sample = await inspection.sampleOf(table, quoteName(column.name));
  const texts = sample.filter((value) => typeof value === "string");
  const numeric = texts.filter((text) => PLAIN.test(text) || FORMATTED.test(text));
  const isMixed = numeric.length + sample.length - texts.length >= sample.length * LEAST_SHARE;
  return isMixed ? numeric : [];
}
