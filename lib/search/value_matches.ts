import { type Clue, rarity } from "./name_matches.ts";
import type { Graph } from "../catalog/graph.ts";
import type { NameIndex } from "../catalog/names.ts";
import { formsOf, type Term } from "./question.ts";
import type { StoredValue, ValueIndex } from "./value_index.ts";
import { spellColumn } from "../schema/spelling.ts";
import { isFiller, isNumber, stem, wordsOf } from "../schema/words.ts";

/** A stored value, and the run of terms that it holds. */
export interface ValueMatch extends StoredValue {
  first: number;
  count: number;
  /** The share of the value's words that the run covers. */
  share: number;
  strength: number;
}

// What a match is worth.
const WHOLE_VALUE = 0.9;
const PART_OF_VALUE = 0.3;
const ALSO_A_NAME = 0.6;
const GUESSED_VALUE = 0.3;
const EXPLAINED = 0.6;
const UNMARKED = 0.7;
/** A column of thousands of names holds almost any word by chance. */
const CROWDING = 0.6;

const LONGEST_PHRASE = 16;

/** Every word with one letter after the first swapped, dropped, added or changed. */
function* oneSlipFrom(word: string): Generator<string> {
  for (let at = 1; at <= word.length; at++) {
    const [head, tail] = [word.slice(0, at), word.slice(at)];
    if (tail.length >= 2) yield head + tail[1] + tail[0] + tail.slice(2);
    yield head + tail.slice(1);
    for (const letter of "abcdefghijklmnopqrstuvwxyz") {
      yield* [head + letter + tail, head + letter + tail.slice(1)];
    }
  }
}

/** Replaces each word that neither the schema nor the data knows by a stored word close to it. */
export function withTyposMended(terms: Term[], index: ValueIndex): Term[] {
  return terms.map((term) => {
    const isUnknown = term.isTelling && /^[a-z]{5,20}$/.test(term.word) && !term.isName &&
      !index.hasWord(term.word);
    const word = isUnknown ? oneSlipFrom(term.word).find((word) => index.hasWord(word)) : undefined;
    return word ? { ...term, word, stem: stem(word) } : term;
  });
}

export function indexedCandidates(terms: Term[], index: ValueIndex): StoredValue[] {
  return terms.flatMap((term, first) => {
    const found = formsOf(term.word).flatMap((form) => index.equalTo(form));
    let phrase = term.word;
    for (const next of terms.slice(first + 1, first + LONGEST_PHRASE)) {
      found.push(...index.equalTo(phrase += ` ${next.word}`));
    }
    return term.isOperation ? found : found.concat(index.containing(term.word));
  });
}

/** The longest run of terms that stands in the value too. */
function longestRun(terms: Term[], words: string[]): { first: number; count: number } {
  const isSame = (term: Term | undefined, word: string | undefined): boolean =>
    term !== undefined && word !== undefined &&
    (term.word === word ||
      term.word[0] === word[0] && term.word.length > 3 && word.startsWith(term.stem.slice(0, -1)) &&
        term.stem === stem(word));
  let best = { first: 0, count: 0 };
  for (let first = 0; first < terms.length; first++) {
    if (isFiller(terms[first].word) && terms[first].word !== words[0]) continue;
    for (let start = 0; start < words.length; start++) {
      let count = 0;
      while (isSame(terms[first + count], words[start + count])) count++;
      if (count > best.count) best = { first, count };
    }
  }
  return best;
}

/** The candidates that really match, each with its strength. */
export function matchValues(
  terms: Term[],
  candidates: StoredValue[],
  tableCount: number,
): ValueMatch[] {
  const isLoneValue = terms.every((term) => !term.isName) && terms.length <= 3;
  const matches = candidates.flatMap((value) => {
    const words = wordsOf(value.excerpt ?? value.text);
    const { first, count } = longestRun(terms, words);
    const run = terms.slice(first, first + count);
    const isWhole = count === words.length;
    const isMarked = isLoneValue || run.some((term) => term.isMarked);
    const isTelling = run.some((term) => term.isTelling) ||
      count > 0 && (isLoneValue || isWhole && (isMarked || count > 1 && isNumber(run[0].word)));
    if (!isTelling) return [];
    const share = count / words.length;
    const repeatsNames = run.every((term) => !term.isTelling || term.isName);
    const strength = (isWhole ? WHOLE_VALUE : PART_OF_VALUE * (0.4 + share)) *
      (repeatsNames ? ALSO_A_NAME : 1) * (isMarked ? 1 : UNMARKED) /
      (1 + CROWDING * Math.log10(1 + value.source.size / 100));
    return { ...value, first, count, share, strength };
  });
  for (
    const alike of Map.groupBy(
      matches,
      ({ first, count, share }) => `${first} ${count} ${share === 1}`,
    ).values()
  ) {
    const worth = rarity(new Set(alike.map(({ source }) => source.place)).size, tableCount);
    for (const match of alike) match.strength *= worth;
  }
  return matches;
}

/** What a caller must know to find these values with SQL. */
export function storageNotices(values: StoredValue[]): string[] {
  return [...new Set(values.map(({ source }) => source))].flatMap((source) => {
    const name = spellColumn(source.table.name, source.column.name);
    return [
      ...source.hasTextBlobs ? [`${name} has text in BLOBs: compare CAST(${name} AS TEXT).`] : [],
      ...source.hasInvalidText
        ? [`${name} has texts that are not UTF-8: each invalid byte is shown as \\xNN.`]
        : [],
    ];
  });
}

export function valueClues(matches: ValueMatch[]): Clue[] {
  return matches.flatMap(({ first, count, strength, source }) =>
    Array.from({ length: count }, (_, at) => ({
      term: first + at,
      table: source.place,
      // A long value is one fact, not a fact for each of its words.
      strength: strength / Math.sqrt(count),
      column: source.column.name,
    }))
  );
}

/** In a table that has no rows yet, a word that matches nothing may be a name still to be stored. */
export function guessedHolders(
  terms: Term[],
  clues: Clue[],
  names: NameIndex,
  graph: Graph,
  index: ValueIndex,
): Clue[] {
  const explained = new Set(
    clues.filter(({ strength }) => strength > EXPLAINED).map(({ term }) => term),
  );
  const unexplained = terms.keys().filter((at) => terms[at].isTelling && !explained.has(at))
    .toArray();
  if (unexplained.length === 0) return [];
  const holders = new Set(
    ["name", "titl"].flatMap((stem) => names.labelsByStem.get(stem) ?? []).map(({ table }) =>
      table
    ),
  );
  const term = unexplained.find((at) => terms[at].isMarked) ?? unexplained[0];
  return [...holders]
    .filter((table) =>
      !index.tablesWithText.has(table) &&
      graph.linksOf(table).some(({ parent }) => parent === table)
    )
    .map((table) => ({
      term,
      table,
      strength: GUESSED_VALUE * (terms[term].isMarked ? 1 : UNMARKED),
    }));
}
