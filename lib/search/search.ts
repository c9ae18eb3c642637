import { linksOf } from "../catalog/links.ts";
import type { Database } from "../databases/database.ts";
import type { Embeddings } from "../embeddings/embeddings.ts";
import type { Notes } from "../notes/notes.ts";
import type { SavedQuery } from "../notes/saved_queries.ts";
import { holdsData, type Table } from "../schema/table.ts";
import { corpusOf } from "./corpus.ts";
import { cluesOf } from "./evidence.ts";
import { termsOf, typedWordsIn } from "./question.ts";
import { rankTables } from "./ranking.ts";
import { namedTables, overviewOf, tablesBetween } from "./selection.ts";
import { type Shortfall, shortfallOf } from "./shortfall.ts";
import { stillStored, worthShowing } from "./shown_values.ts";
import { findValues } from "./stored_values.ts";
import type { TextColumn } from "./text_columns.ts";
import type { ValueMatch } from "./value_matches.ts";

export interface SearchRequest {
  question: string;
  /** Without it, as many tables as the question and its joins need. */
  limit?: number;
  notes: Notes;
  embeddings?: Embeddings;
  onProgress(textsEmbedded: number): void;
}

export interface SearchResult {
  /** Best first, each with the names of the columns that matched. */
  tables: { table: Table; matched: Set<string> }[];
  values: ValueMatch[];
  joins: string[];
  queries: SavedQuery[];
  /** Set when little matched, and the tables end in an overview. */
  shortfall?: Shortfall;
  isWholeSchema: boolean;
  unsearched: TextColumn[];
  /** Set when a row that was changed in so many ms may have been missed. */
  blindMs?: number;
  modelNotice?: string;
}

const RANKED_TABLES = 5;
const SHOWN_QUERIES = 3;
const LEAST_SHOWN_LIKENESS = 0.25;

export async function search(
  database: Database,
  { question, limit, notes, embeddings, onProgress }: SearchRequest,
): Promise<SearchResult> {
  const { names: plainNames, graph } = await linksOf(database);
  const { tables } = plainNames;
  const { names, saved, meanings } = await corpusOf(database, plainNames, notes, embeddings);
  const terms = termsOf(question, names);
  const words = typedWordsIn(question, terms);
  const values = await findValues(database, tables, terms);
  const { meaning, notice } = await meanings?.of(question, words, database, onProgress) ?? {};

  const { clues, senses } = cluesOf(terms, values, meaning, { names, graph });
  const learned = saved.clues(terms, graph);
  const near = saved.nearest(question, graph, meaning?.likenesses);
  const ranked = rankTables([...clues, ...learned], near, graph, limit ?? RANKED_TABLES);
  const named = limit ? [] : namedTables(terms, senses, names, ranked);
  const between = tablesBetween(named, graph, ranked);
  const shortfall = shortfallOf(terms, { words, senses, values, learned, meaning }, names);
  const overview = shortfall ? overviewOf(graph) : [];
  const places = [...new Set([...ranked, ...named, ...between, ...overview])].slice(0, limit);

  const shown = worthShowing(values.matches, places);
  return {
    tables: places.map((place) => ({
      table: tables[place],
      matched: new Set(
        clues.flatMap(({ table, column }) => table === place && column ? column : []),
      ),
    })),
    values: values.isOld ? await stillStored(database, shown) : shown,
    joins: graph.joining(places).map((link) => graph.spell(link)),
    queries: near.filter(({ likeness }) => likeness >= LEAST_SHOWN_LIKENESS)
      .slice(0, SHOWN_QUERIES).map(({ query }) => query),
    shortfall,
    isWholeSchema: tables.every((table, place) => !holdsData(table) || places.includes(place)),
    unsearched: values.unsearched,
    blindMs: values.blindMs,
    modelNotice: notice,
  };
}
