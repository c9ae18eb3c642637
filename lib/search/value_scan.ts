// Looks in the tables themselves for what the index lacks.
import type { Database } from "../databases/database.ts";
import { keysOf } from "../schema/word_keys.ts";
import { isNumber, isUnspaced } from "../schema/words.ts";
import type { Phrase } from "../sqlite/operations/find_texts.ts";
import { formsOf, type Term } from "./question.ts";
import { selectionOf, type Stretch, type TextColumn } from "./text_columns.ts";
import type { StoredValue, ValueIndex } from "./value_index.ts";

const SHORTEST_PHRASE = 3;
/** So many overlapping pairs of characters single out a name, where one pair is in thousands. */
const STRETCHES = [2, 3, 4];

/** What to look for in one column, and in which of its rows if not in all. */
export interface Scan extends Stretch {
  source: TextColumn;
  phrases: Phrase[];
}

/** What the schema does not explain: whole runs of terms, and their words alone and in twos. */
export function phrasesIn(terms: Term[], index: ValueIndex): Phrase[] {
  const runs: Term[][] = [[]];
  for (const term of terms) {
    const isSought = isNumber(term.word) || term.isMarked || term.isTelling && !term.isName ||
      term.word.length === 1 && runs.at(-1)!.length > 0;
    if (isSought) runs.at(-1)!.push(term);
    else runs.push([]);
  }
  const spaced = runs.map((run) => run.filter(({ word }) => !isUnspaced(word)));
  // A pair is a guess at where a value lies in a run, and needless once the index has that value.
  const pairs = spaced.flatMap((run) => run.slice(1).map((next, at) => [run[at], next]))
    .filter(([one, next]) => index.equalTo(`${one.word} ${next.word}`).length === 0);
  const parts = [...pairs, ...runs.flat().map((term) => [term])];
  const phrases = [...spaced, ...parts.filter((part) => part.some(({ isTelling }) => isTelling))]
    .map((part) => part.map(({ word }) => word).join(" "))
    .filter((phrase) => phrase.length >= SHORTEST_PHRASE || isUnspaced(phrase));
  return [...new Set([...phrases.flatMap(inflectionsOf), ...runs.flatMap(unspacedPhrasesIn)])]
    .map(keysOf);
}

/** No space shows where a value starts in such a run, so each short stretch is tried, and the whole. */
function unspacedPhrasesIn(run: Term[]): string[] {
  const words = run.map(({ word }) => word);
  const stretches = STRETCHES.flatMap((size) =>
    words.slice(size - 1).map((_, at) => words.slice(at, at + size))
  );
  return [words, ...stretches].filter((part) => part.some(isUnspaced))
    .map((part) => part.join(" ").replace(/([^ -~]) \1/gu, "$1"));
}

/** Long texts are prose, in which refund may stand as refunded. */
function inflectionsOf(phrase: string): string[] {
  if (!/[a-z]{4}$/.test(phrase)) return formsOf(phrase);
  const [root, doubled] = [phrase.replace(/e$/, ""), phrase + phrase.at(-1)];
  return [
    ...formsOf(phrase),
    ...["es", "ed", "ing", "ion"].map((ending) => root + ending),
    ...["ed", "ing"].map((ending) => doubled + ending),
    `${phrase}ment`,
  ];
}

/** Reads each table once, and reports the columns that it could not finish in `ms`. */
export async function scan(
  database: Database,
  scans: Scan[],
  ms: number,
): Promise<{ values: StoredValue[]; unsearched: TextColumn[] }> {
  const passes = [
    ...Map.groupBy(
      scans.filter(({ phrases }) => phrases.length > 0),
      // Where one column is unreadable, each is read by itself.
      ({ source, where, limit }) => source.hasFailed ? {} : [source.place, where, limit].join(),
    ).values(),
  ];
  const queries = passes.map((pass) => ({
    ...selectionOf(pass.map(({ source }) => source), pass[0]),
    columns: pass.map(({ phrases }) => phrases),
  }));
  const finds = queries.length > 0 ? await database.run("findTexts", { queries, sliceMs: ms }) : [];
  const sources = passes.flat().map(({ source }) => source);
  const results = finds.flat();
  return {
    values: results.flatMap(({ texts, isSearched: _, ...storage }, at) => {
      const source = Object.assign(sources[at], storage);
      return texts.map((text) => ({ source, ...text }));
    }),
    unsearched: sources.filter((_, at) => !results[at].isSearched),
  };
}
