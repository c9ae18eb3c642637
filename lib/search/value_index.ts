import { largestAccepted } from "../budget.ts";
import type { Database } from "../databases/database.ts";
import { collectGarbage } from "../system/idle_memory.ts";
import { LIMITS } from "../limits.ts";
import { Sieve } from "../schema/word_keys.ts";
import { isFiller, wordsOf } from "../schema/words.ts";
import type { ColumnTexts } from "../sqlite/operations/distinct_texts.ts";
import type { FoundText, Phrase } from "../sqlite/operations/find_texts.ts";
import type { Pass } from "../sqlite/operations/text_cells.ts";
import { Postings } from "./postings.ts";
import { selectionOf, type TextColumn } from "./text_columns.ts";

/** One from the index is whole, and has only its `text`. */
export interface StoredValue extends Partial<FoundText> {
  source: TextColumn;
  text: string;
}

const TABLES_AT_ONCE = 50;
const LONGEST_STRETCH_MS = 20;
/** A word that more values share no longer tells them apart; they are still found whole. */
const MOST_FOUND = 100;

/**
 * The distinct texts of one version of a database, as many as the limits allow. Of the others it
 * keeps enough to tell which columns are worth a scan.
 */
export class ValueIndex {
  /** Each value under its whole phrase, and under each of its words if it has several. */
  readonly #postings = new Postings();
  /** A value's number is its place in `joined` plus the column's `start`, which spares an object each. */
  readonly #indexed: { source: TextColumn; joined: string; start: number }[] = [];
  /** Their places in the name index. */
  readonly tablesWithText = new Set<number>();
  /** All that may hold text. */
  readonly columns: TextColumn[];
  /** How long it has taken to build so far. */
  spentMs = 0;
  /** By table, in the order of their turns. */
  readonly #unread: TextColumn[][];
  readonly #sieve = new Sieve();
  #room: number = LIMITS.indexedValues;
  #filling: Promise<unknown> = Promise.resolve();

  constructor(byTable: TextColumn[][]) {
    this.#unread = byTable;
    this.columns = byTable.flat();
  }

  /** Reads more columns for about `ms`, after any other call that is doing so. */
  fill(database: Database, ms: number): Promise<void> {
    const stopAt = Date.now() + ms;
    // The call that is filling may need this one's worker.
    database.release();
    const filled = this.#filling.then(async () => {
      if (this.#unread.length === 0) return;
      const [room, startedAt] = [this.#room, performance.now()];
      await this.#fillUntil(database, stopAt);
      this.spentMs += performance.now() - startedAt;
      // Indexing leaves far more garbage than index.
      if (room - this.#room > LIMITS.indexedValues / 4) collectGarbage();
    });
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

  /** Whether a text that was read, but not kept, may have the phrase. */
  mayHaveSifted({ number, isSifted = false }: TextColumn, phrase: Phrase): boolean {
    return isSifted && phrase.every((key) => this.#sieve.mayHave(number, key));
  }

  #find(key: string): StoredValue[] {
    const found = this.#postings.find(key).take(MOST_FOUND);
    return Array.from(found, (id) => {
      const columns = this.#indexed;
      const { source, joined, start } = columns[
        largestAccepted(columns.length - 1, (at) => columns[at].start <= id)
      ];
      return { source, text: joined.slice(id - start, joined.indexOf("\0", id - start)) };
    });
  }

  async #fillUntil(database: Database, stopAt: number): Promise<void> {
    while (this.#unread.length > 0 && Date.now() < stopAt) {
      const queries = this.#unread.slice(0, TABLES_AT_ONCE).map((sources) => {
        const [{ rowsRead }] = sources;
        const limit = `LIMIT ${LIMITS.indexedRows - rowsRead} OFFSET ${rowsRead}`;
        return { ...selectionOf(sources, { limit }), columns: sources.map(({ number }) => number) };
      });
      const { tables, room } = await database.run("distinctTexts", {
        queries,
        sieve: this.#sieve.cells,
        room: this.#room,
        sliceMs: stopAt - Date.now(),
      });
      database.release();
      this.#room = room;
      let pausedAt = Date.now();
      for (const { columns, ...pass } of tables) {
        const sources = this.#unread.shift()!;
        sources.forEach((source, at) => this.#add(source, columns[at], pass));
        if (pass.ending === "stopped" && pass.rows > 0) this.#unread.push(sources);
        if (Date.now() - pausedAt < LONGEST_STRETCH_MS) continue;
        await database.deadline.pause();
        pausedAt = Date.now();
      }
      if (tables.length < queries.length) return;
    }
  }

  #add(
    source: TextColumn,
    { joined, count, isSifted, ...storage }: ColumnTexts,
    { rows, ending }: Pass,
  ): void {
    Object.assign(source, storage);
    source.isSifted ||= isSifted;
    source.size = Math.max(source.size, count);
    source.rowsRead += rows;
    source.hasFailed = ending === "failed";
    // The schema tools tell of a table that is known to be unreadable.
    source.isRead = ending === "finished"
      ? source.rowsRead < LIMITS.indexedRows
      : source.hasFailed && source.table.problem !== undefined;
    if (count > 0 || source.isSifted || !source.isRead) this.tablesWithText.add(source.place);
    if (joined === "") return;
    const last = this.#indexed.at(-1);
    const start = last ? last.start + last.joined.length : 0;
    this.#indexed.push({ source, joined, start });
    for (let at = 0, end; (end = joined.indexOf("\0", at)) >= 0; at = end + 1) {
      const words = wordsOf(joined.slice(at, end));
      this.#postings.add(words.join(" "), start + at);
      if (words.length === 1) continue;
      for (const word of words) if (!isFiller(word)) this.#postings.add(` ${word}`, start + at);
    }
  }
}
