import { CountedMemory } from "../functions/counted_memory.ts";

/** An entry has these words before those of its key. */
const [LENGTH, NUMBER, HEAD] = [0, 1, 2];
const FEWEST_SLOTS = 1_024;
/** Random, so that no file can be made to fill one slot. It decides nothing else. */
const SEED = Math.random() * 2 ** 30 | 0;

/** A hash table that numbers runs of words in the order in which they first come. */
export class KeyTable {
  count = 0;
  readonly #memory = { words: new CountedMemory(), slots: new CountedMemory() };
  /** The entries, one after another. */
  #words = new Int32Array();
  #end = 0;
  /** Pairs: where an entry's key starts, or 0, and its hash, which spares most looks at the key. */
  #slots = new Int32Array(2);

  get entries(): Int32Array {
    return this.#words.subarray(0, this.#end);
  }

  /** The number of the key that lies in `source`. A new one gets the next. */
  numberOf(source: Int32Array, start: number, length: number): number {
    const words = this.#words;
    const slots = this.#slots;
    const hash = hashOf(source, start, length);
    const mask = slots.length - 1;
    let slot = hash << 1 & mask;
    for (let known; (known = slots[slot]) !== 0; slot = slot + 2 & mask) {
      if (slots[slot + 1] !== hash || words[known - HEAD + LENGTH] !== length) continue;
      let at = 0;
      while (at < length && words[known + at] === source[start + at]) at++;
      if (at === length) return words[known - HEAD + NUMBER];
    }
    slots[slot] = this.#end + HEAD;
    slots[slot + 1] = hash;
    return this.#append(source, start, length);
  }

  /** Takes in the entries of another table, and gives the number that each has in this one. */
  absorb(entries: Int32Array): number[] {
    const numbers: number[] = [];
    for (let at = 0; at < entries.length; at += HEAD + entries[at + LENGTH]) {
      numbers.push(this.numberOf(entries, at + HEAD, entries[at + LENGTH]));
    }
    return numbers;
  }

  [Symbol.dispose](): void {
    this.#memory.words.free();
    this.#memory.slots.free();
  }

  #append(source: Int32Array, start: number, length: number): number {
    const entry = this.#end;
    this.#end += HEAD + length;
    if (this.#end > this.#words.length) {
      this.#words = new Int32Array(this.#memory.words.reserve(4 * this.#end));
    }
    const words = this.#words;
    words[entry + LENGTH] = length;
    words[entry + NUMBER] = this.count++;
    for (let at = 0; at < length; at++) words[entry + HEAD + at] = source[start + at];
    if (4 * this.count >= this.#slots.length) this.#spread();
    return this.count - 1;
  }

  /** Doubles the slots, whose number stays a power of two. */
  #spread(): void {
    const [before, memory] = [this.#slots, new CountedMemory()];
    const size = 2 * Math.max(FEWEST_SLOTS, before.length);
    const slots = new Int32Array(memory.reserve(4 * size)).fill(0);
    for (let from = 0; from < before.length; from += 2) {
      if (before[from] === 0) continue;
      let slot = before[from + 1] << 1 & size - 1;
      while (slots[slot] !== 0) slot = slot + 2 & size - 1;
      slots[slot] = before[from];
      slots[slot + 1] = before[from + 1];
    }
    this.#memory.slots.free();
    [this.#slots, this.#memory.slots] = [slots, memory];
  }
}

function hashOf(words: Int32Array, start: number, length: number): number {
  let hash = SEED;
  for (let at = start; at < start + length; at++) {
    hash = Math.imul(hash ^ words[at], 0x2c1b3c6d);
    hash ^= hash >>> 15;
  }
  hash = Math.imul(hash, 0x297a2d39);
  return hash ^ hash >>> 15;
}
