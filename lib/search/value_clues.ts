// What stored values say of the tables that a question is about.
import type { Graph } from "../catalog/graph.ts";
import type { NameIndex } from "../catalog/names.ts";
import type { Clue } from "./name_matches.ts";
import type { Term } from "./question.ts";
import type { ValueIndex } from "./value_index.ts";
import { UNMARKED, type ValueMatch } from "./value_matches.ts";

/** What it is worth that a table could hold a value. */
const GUESSED_VALUE = 0.3;
/** A term with a stronger clue is not guessed at. */
const EXPLAINED = 0.6;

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
