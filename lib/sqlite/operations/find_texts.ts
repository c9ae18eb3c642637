// Looks through tables for the texts that have some phrases.
import { prefixOf } from "../../budget.ts";
import { LIMITS } from "../../limits.ts";
import { visitKeys } from "../../schema/word_keys.ts";
import { characterCount, type Query } from "../../sql/values.ts";
import { utf8 } from "../ffi/symbols.ts";
import type { Reader } from "../job/reader.ts";
import { readTexts, type Storage, TextSink } from "./text_cells.ts";

/** As its keys. */
export type Phrase = number[];

export interface TextHunt {
  /** Each selects from one table the columns in which these phrases are sought. */
  queries: (Query & { columns: Phrase[][] })[];
  sliceMs: number;
}

export interface FoundText {
  /** The text, or the start of a long one. */
  text: string;
  /** In characters. */
  length: number;
  /** The part of it around the phrase. */
  excerpt: string;
}

export interface ColumnFinds extends Storage {
  texts: FoundText[];
  /** No row was left unread while a phrase was still to be found. */
  isSearched: boolean;
}

/** A phrase is sought until so many texts have had it, and the shortest few of those are kept. */
const [MOST_MET, MOST_KEPT] = [1_000, 20];
const EXCERPT_BYTES = 1_000;
const ENDINGS = 1 << 10;

export function findTexts(reader: Reader, { queries, sliceMs }: TextHunt): ColumnFinds[][] {
  const stopAt = Date.now() + sliceMs;
  return queries.map(({ columns, ...query }) => {
    const sinks = columns.map((phrases) => new Hunter(phrases));
    const { ending } = readTexts(reader, query, sinks, stopAt - Date.now());
    return sinks.map(({ hunts, storage }) => ({
      texts: hunts.flatMap(({ kept }) => kept.map(({ found }) => found)),
      isSearched: ending === "finished" || hunts.every(({ met }) => met >= MOST_MET),
      ...storage,
    }));
  });
}

interface Hunt {
  phrase: Phrase;
  met: number;
  /** Shortest first, so that a value is not crowded out by those that mention it. */
  kept: { size: number; found: FoundText }[];
}

class Hunter extends TextSink {
  readonly hunts: Hunt[];
  #sought = new Set<number>();
  /** Marks the last bits of those, which is quicker to look at. */
  readonly #endings = new Uint8Array(ENDINGS);
  /** Where the present text first has each sought key. */
  readonly #offsets = new Map<number, number>();
  readonly #look = (key: number, offset: number): boolean => {
    if (!this.#endings[key & ENDINGS - 1] || !this.#sought.has(key)) return false;
    this.#offsets.getOrInsert(key, offset);
    return this.#offsets.size === this.#sought.size;
  };

  constructor(phrases: Phrase[]) {
    super();
    this.hunts = phrases.map((phrase) => ({ phrase, met: 0, kept: [] }));
    this.#seekWhatIsLeft();
  }

  take(bytes: Uint8Array): boolean {
    visitKeys(bytes, this.#look);
    if (this.#offsets.size === 0) return false;
    for (const hunt of this.hunts) {
      if (!hunt.phrase.every((key) => this.#offsets.has(key))) continue;
      this.#keep(hunt.kept, bytes, Math.max(...hunt.phrase.map((key) => this.#offsets.get(key)!)));
      if (++hunt.met === MOST_MET) this.#seekWhatIsLeft();
    }
    this.#offsets.clear();
    return this.#sought.size === 0;
  }

  #seekWhatIsLeft(): void {
    this.#sought = new Set(this.hunts.flatMap(({ phrase, met }) => met < MOST_MET ? phrase : []));
    this.#endings.fill(0);
    for (const key of this.#sought) this.#endings[key & ENDINGS - 1] = 1;
  }

  #keep(kept: Hunt["kept"], bytes: Uint8Array, offset: number): void {
    const size = bytes.length;
    if (size >= kept[MOST_KEPT - 1]?.size) return;
    const whole = this.decode(bytes);
    const text = prefixOf(whole, LIMITS.indexedValueChars);
    if (kept.some((one) => one.size === size && one.found.text === text)) return;
    const start = Math.max(0, offset - EXCERPT_BYTES / 2);
    const excerpt = text === whole
      ? text
      : utf8.decode(bytes.subarray(start, start + EXCERPT_BYTES));
    kept.push({ size, found: { text, length: characterCount(whole), excerpt } });
    kept.sort((a, b) => a.size - b.size).splice(MOST_KEPT);
  }
}
