// Reads tables for the search index. Each text is either returned, or has its words put in a sieve.
import { LIMITS } from "../../limits.ts";
import { Sieve, visitKeys } from "../../schema/word_keys.ts";
import type { Query } from "../../sql/values.ts";
import type { Reader } from "../job/reader.ts";
import { type Pass, readTexts, type Storage, TextSink } from "./text_cells.ts";

export interface TextSurvey {
  /** Each selects from one table the columns that the sieve knows by these numbers. */
  queries: (Query & { columns: number[] })[];
  sieve: Sieve["cells"];
  /** How many more texts the index can take. */
  room: number;
  /** Stop after about so long, and leave out the queries not begun. */
  sliceMs: number;
}

export interface ColumnTexts extends Storage {
  /** The distinct texts, each followed by NUL: one string crosses threads faster than many. */
  joined: string;
  /** How many were seen before the column was found to have too many. */
  count: number;
  /** Some texts are in the sieve instead. */
  isSifted: boolean;
}

interface Surveyed {
  tables: (Pass & { columns: ColumnTexts[] })[];
  room: number;
}

/** Then the other tables have their turn, and so has a writer. */
const ONE_TABLE_MS = 500;
const LONGEST_BYTES = 3 * LIMITS.indexedValueChars;
/** A longer text takes the room of several. */
const CHARS_PER_VALUE = 40;
/** With so many texts and no word among them, a column holds times or codes. */
const MOST_WORDLESS = 1_000;

export function distinctTexts(
  reader: Reader,
  { queries, sieve, room, sliceMs }: TextSurvey,
): Surveyed {
  const stopAt = Date.now() + sliceMs;
  const surveyed: Surveyed = { tables: [], room };
  for (const { columns, ...query } of queries) {
    const ms = Math.min(ONE_TABLE_MS, stopAt - Date.now());
    const shared = { sieve: new Sieve(sieve), room: surveyed.room };
    const sinks = columns.map((number) => new Collector(number, shared));
    const pass = readTexts(reader, query, sinks, ms);
    if (pass.ending === "stopped" && pass.rows === 0 && ms < ONE_TABLE_MS) break;
    surveyed.tables.push({ ...pass, columns: sinks.map((sink) => sink.result) });
    surveyed.room = shared.room;
  }
  return surveyed;
}

class Collector extends TextSink {
  /** None once the column is left to the sieve. */
  #texts?: Set<string> = new Set();
  #count = 0;
  #roomTaken = 0;
  #isSifted = false;
  readonly #addKey = (key: number): void => this.shared.sieve.add(this.number, key);

  constructor(readonly number: number, readonly shared: { sieve: Sieve; room: number }) {
    super();
  }

  get result(): ColumnTexts {
    const joined = [...this.#texts ?? [], ""].join("\0");
    return { joined, count: this.#count, isSifted: this.#isSifted, ...this.storage };
  }

  take(bytes: Uint8Array): void {
    const texts = this.#texts;
    if (!texts || bytes.length > LONGEST_BYTES) return this.#sift(bytes);
    const text = this.decode(bytes);
    if (texts.has(text)) return;
    if (text.length > LIMITS.indexedValueChars || text.includes("\0")) return this.#sift(bytes);
    this.#count = texts.add(text).size;
    this.#takeRoom(Math.max(1, text.length / CHARS_PER_VALUE));
    const isTooMany = this.shared.room < 0 || this.#count > LIMITS.indexedValuesPerColumn ||
      this.#count === MOST_WORDLESS && !texts.values().some((one) => /\p{L}{2}/u.test(one));
    if (!isTooMany) return;
    this.#sift(new TextEncoder().encode([...texts].join(" ")));
    this.#takeRoom(-this.#roomTaken);
    this.#texts = undefined;
  }

  #takeRoom(amount: number): void {
    this.#roomTaken += amount;
    this.shared.room -= amount;
  }

  #sift(bytes: Uint8Array): void {
    this.#isSifted = true;
    visitKeys(bytes, this.#addKey);
  }
}
