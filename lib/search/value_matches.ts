import { isFiller, isNumber, stem, wordsOf } from "../schema/words.ts";
import { rarity } from "./name_matches.ts";
import { formsOf, type Term } from "./question.ts";
import type { StoredValue, ValueIndex } from "./value_index.ts";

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
export const UNMARKED = 0.7;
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
  const runOf = ({ first, count, share }: ValueMatch): string => `${first} ${count} ${share === 1}`;
  for (const alike of Map.groupBy(matches, runOf).values()) {
    const worth = rarity(new Set(alike.map(({ source }) => source.place)).size, tableCount);
    for (const match of alike) match.strength *= worth;
  }
  return matches;
}
