import type { Statement } from "../ffi/statement.ts";
import { INTEGER, memcpy, NULL, REAL } from "../ffi/symbols.ts";
import { CountedMemory } from "../functions/counted_memory.ts";
import { LONGEST_VALUE_BYTES, tooHeavy } from "./refusals.ts";

/** An entry has these words before those of its key. */
const [LENGTH, NUMBER, HASH, HEAD] = [0, 1, 2, 3];
/** Beside SQLite's types: an integer that no double holds. */
const LONG = 6;
const TYPE_BITS = 3;
/** Random, so that no file can be made to fill one slot. It decides nothing else. */
const SEED = Math.random() * 2 ** 32 | 0;

const scratch = new Int32Array(LONGEST_VALUE_BYTES / 4 + 1);
const [asReal, asLong] = [
  new Float64Array(scratch.buffer, 0, 1),
  new BigInt64Array(scratch.buffer, 0, 1),
];
const scratchAddress = Deno.UnsafePointer.of(scratch);

/**
 * A hash table that numbers keys in the order in which they first come. A key is drafted value by
 * value, and equals another only if their types and bytes do.
 */
export class Keys {
  count = 0;
  readonly #memory = { words: new CountedMemory(), slots: new CountedMemory() };
  /** The entries, and after them the draft. */
  #words = new Int32Array();
  #start = 0;
  #end = HEAD;
  /** Where an entry's key starts, or 0. */
  #slots = new Int32Array();

  get entries(): Int32Array {
    return this.#words.subarray(0, this.#start);
  }

  /** `isByWorth`: 1 and 1.0 are the same. */
  draftValue(statement: Statement, column: number, isByWorth = false): void {
    let type = statement.type(column);
    let bytes = type === NULL ? 0 : 8;
    if (type === INTEGER || type === REAL) {
      const real = statement.real(column);
      if (isByWorth && Number.isInteger(real) && real >= -(2 ** 63) && real < 2 ** 63) {
        type = INTEGER;
      }
      if (type === INTEGER && !Number.isSafeInteger(real)) {
        type = LONG;
        asLong[0] = statement.integer(column) as bigint;
      } else asReal[0] = type === INTEGER ? real + 0 : real; // Adding makes 0 of -0.
    } else if (type !== NULL) {
      bytes = statement.byteLength(column);
      if (bytes > LONGEST_VALUE_BYTES) throw tooHeavy();
      scratch[bytes >> 2] = 0;
      if (bytes > 0) memcpy(scratchAddress, statement.address(column), BigInt(bytes));
    }
    this.draftWord(bytes << TYPE_BITS | type);
    this.#draft(scratch, 0, bytes + 3 >> 2);
  }

  draftWord(word: number): void {
    this.#reserve(1)[this.#end++] = word;
  }

  /** The number of the drafted key, which is `count - 1` if it is new. */
  settle(): number {
    if (2 * this.count >= this.#slots.length) this.#spread();
    const [words, slots] = [this.#reserve(0), this.#slots];
    const start = this.#start + HEAD;
    const length = this.#end - start;
    let hash = SEED;
    for (let at = 0; at < length; at++) {
      hash = Math.imul(hash ^ words[start + at], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    let slot = hash & slots.length - 1;
    for (let known; (known = slots[slot]) !== 0; slot = slot + 1 & slots.length - 1) {
      if (words[known - HEAD + LENGTH] !== length) continue;
      let at = 0;
      while (at < length && words[known + at] === words[start + at]) at++;
      if (at < length) continue;
      this.#end = start;
      return words[known - HEAD + NUMBER];
    }
    slots[slot] = start;
    words[this.#start + LENGTH] = length;
    words[this.#start + NUMBER] = this.count;
    words[this.#start + HASH] = hash;
    this.#start = this.#end;
    this.#end += HEAD;
    return this.count++;
  }

  /** Takes in the entries of another table, and gives the number that each has in this one. */
  absorb(entries: Int32Array): number[] {
    const numbers: number[] = [];
    for (let at = 0; at < entries.length; at += HEAD + entries[at + LENGTH]) {
      this.#draft(entries, at + HEAD, entries[at + LENGTH]);
      numbers.push(this.settle());
    }
    return numbers;
  }

  [Symbol.dispose](): void {
    this.#memory.words.free();
    this.#memory.slots.free();
  }

  #draft(source: Int32Array, from: number, count: number): void {
    const words = this.#reserve(count);
    for (let at = 0; at < count; at++) words[this.#end + at] = source[from + at];
    this.#end += count;
  }

  #reserve(count: number): Int32Array {
    if (this.#end + count > this.#words.length) {
      this.#words = new Int32Array(this.#memory.words.reserve(4 * (this.#end + count)));
    }
    return this.#words;
  }

  /** Doubles the slots. Their number stays a power of two. */
  #spread(): void {
    const size = Math.max(1_024, 2 * this.#slots.length);
    const slots = this.#slots = new Int32Array(this.#memory.slots.reserve(4 * size), 0, size).fill(
      0,
    );
    const words = this.#words;
    for (let at = 0; at < this.#start; at += HEAD + words[at + LENGTH]) {
      let slot = words[at + HASH] & size - 1;
      while (slots[slot] !== 0) slot = slot + 1 & size - 1;
      slots[slot] = at + HEAD;
    }
  }
}
