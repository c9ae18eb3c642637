// A full-text search that finds nothing because of how its table splits words.
import { conditionsOf, isOperation, textValueOf } from "../query/expressions.ts";
import type { Scope } from "../query/model.ts";
import { quoteTable, spellTable } from "../schema/spelling.ts";
import { isTrigramIndex } from "../schema/table.ts";
import { isUnspaced } from "../schema/words.ts";
import { quoteName, quoteText } from "../sql/tokens.ts";
import type { Inspection } from "./inspection.ts";
import { shown } from "./wording.ts";

/** The usual tokenizers take a run of Chinese as one word, and that of trigrams needs three characters. */
export async function* unsplitSearches(
  inspection: Inspection,
  scope: Scope,
): AsyncGenerator<string> {
  const searches = [
    ...conditionsOf(scope).flatMap((one) =>
      isOperation(one, "MATCH", "=") && one.args[0].kind === "column"
        ? { source: one.args[0].source, term: one.args[1] }
        : []
    ),
    ...scope.sources.map((source) => ({ source, term: source.args[0] })),
  ];
  for (const { source: { table }, term } of searches) {
    const word = textValueOf(term)?.split(/[\s"*()]+/).find(isUnspaced);
    if (!word || table?.kind !== "virtual" || !table.sql) continue;
    // The plus keeps LIKE from using the index.
    const tests = table.columns.map(({ name }) =>
      `+${quoteName(name)} LIKE ${quoteText(`%${word}%`)}`
    );
    const rowsWhere = async (condition: string): Promise<number | undefined> =>
      (await inspection.probe(`SELECT 1 FROM ${quoteTable(table)} WHERE ${condition} LIMIT 1`))
        ?.length;
    const search = `${quoteName(table.name)} MATCH ${quoteText(quoteName(word))}`;
    if (!await rowsWhere(tests.join(" OR ")) || await rowsWhere(search) !== 0) continue;
    const [why, column] = isTrigramIndex(table)
      ? ["trigrams find no text under three characters", "+column"]
      : ["its tokenizer cannot split Chinese, Japanese or Korean text into such words", "column"];
    yield `${spellTable(table)} holds ${shown(word)}, but ${why}. ` +
      `Write ${column} LIKE ${shown(`%${word}%`)}.`;
  }
}
