import { comparable } from "../catalog/describe.ts";
import { type Column, holdsData, isNumeric, type Table } from "../catalog/table.ts";
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import { quoteName } from "../sqlite/tokens.ts";
import { Postings } from "./postings.ts";
import { isFiller, wordsOf } from "./words.ts";

export interface TextColumn {
  /** Its table's place in the name index. */
  place: number;
  table: Table;
  column: Column;
  /** How many distinct texts were seen in it. */
  size: number;
}

export interface StoredValue {
  source: TextColumn;
  /** The value, or the start of a long one. */
  text: string;
  length?: number;
  /** The part of a long value that matched. */
  excerpt?: string;
}

const COLUMNS_AT_ONCE = 40;
const ONE_COLUMN_MS = 80;
/** A word that more values share no longer tells them apart; they are still found whole. */
const MOST_FOUND = 100;
const CHARS_PER_VALUE = 40;

/** The distinct texts of one version of a database, as many as the limits allow. */
export class ValueIndex {
  /** Each value under its whole phrase, and under each of its words if it has several. */
  readonly #postings = new Postings();
  readonly #texts: string[] = [];
  readonly #sources: TextColumn[] = [];
  /** Their places in the name index. */
  readonly tablesWithText = new Set<number>();
  readonly #unread: TextColumn[];
  readonly #partial: TextColumn[] = [];
  #room: number = LIMITS.indexedValues;
  #filling: Promise<unknown> = Promise.resolve();

  constructor(tables: Table[]) {
    this.#unread = tables.flatMap((table, place) =>
      holdsData(table)
        ? table.columns.filter((column) => !isNumeric(column)).map((column) => ({
          place,
          table,
          column,
          size: 0,
        }))
        : []
    );
  }

  /** The columns that hold text which is not in the index. */
  get unindexed(): TextColumn[] {
    return [...this.#partial, ...this.#unread];
  }

  /** Reads more columns for about `ms`, after any other call that is doing so. */
  fill(database: Database, ms: number): Promise<void> {
    const stopAt = Date.now() + ms;
    const filled = this.#filling.then(() => this.#fillUntil(database, stopAt));
    this.#filling = filled.catch(() => {});
    return filled;
  }

  /** The values that are exactly these words. */
  equalTo(words: string): StoredValue[] {
    return this.#find(words);
  }

  /** Values that have this word among others. */
  containing(word: string): StoredValue[] {
    return this.#find(` ${word}`);
  }

  hasWord(word: string): boolean {
    const found = [...this.equalTo(word), ...this.containing(word)];
    return found.some(({ text }) => wordsOf(text).includes(word));
  }

  #find(key: string): StoredValue[] {
    const found = this.#postings.find(key).take(MOST_FOUND);
    return Array.from(found, (id) => ({ source: this.#sources[id], text: this.#texts[id] }));
  }

  async #fillUntil(database: Database, stopAt: number): Promise<void> {
    while (this.#unread.length > 0 && this.#room > 0 && Date.now() < stopAt) {
      const sources = this.#unread.slice(0, COLUMNS_AT_ONCE);
      const results = await database.batch(
        sources.map(({ table, column }) => ({
          sql: `SELECT DISTINCT substr(${comparable(column)}, 1, ${
            LIMITS.indexedValueChars + 1
          }) COLLATE BINARY
            FROM ${quoteName(table.name)} WHERE typeof(${quoteName(column.name)}) = 'text'`,
          maxRows: LIMITS.indexedValuesPerColumn,
          sliceMs: ONE_COLUMN_MS,
        })),
        stopAt - Date.now(),
      );
      for (const [at, { rows, complete, failure }] of results.entries()) {
        if (Date.now() >= stopAt && !complete) return;
        sources[at].size = rows.length;
        if (rows.length > 0) this.tablesWithText.add(sources[at].place);
        const texts = rows.map(([text]) => text as string);
        const fitting = texts.filter((text) => text.length <= LIMITS.indexedValueChars);
        // A column that is only partly read must be scanned anyway, so it is not given the room.
        const isWhole = complete && this.#add(sources[at], fitting) &&
          fitting.length === texts.length;
        if (!isWhole && failure?.code !== "sql_error") this.#partial.push(sources[at]);
        this.#unread.shift();
        if (rows.length > 2000) await database.deadline.pause();
      }
    }
  }

  #add(source: TextColumn, texts: string[]): boolean {
    const size = texts.reduce((sum, text) => sum + Math.max(1, text.length / CHARS_PER_VALUE), 0);
    if (size > this.#room) return false;
    this.#room -= size;
    for (const text of texts) {
      const id = this.#texts.push(text) - 1;
      this.#sources.push(source);
      const words = wordsOf(text);
      this.#postings.add(words.join(" "), id);
      if (words.length === 1) continue;
      for (const word of words) if (!isFiller(word)) this.#postings.add(` ${word}`, id);
    }
    return true;
  }
}
