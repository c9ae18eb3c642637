import type { Part } from "../fold/groups.ts";

const [NEXT, USED, DELIVERIES, HEADER] = [0, 1, 2, 3];
const CLOSED = 2 ** 30;
const MOST_BYTES = 64 << 20;

/** Loaded only when a part changes threads, as that takes 10 ms. */
const v8 = (): typeof import("node:v8") => process.getBuiltinModule("node:v8");

/**
 * Memory shared by the workers of one query: each takes the next range from it, and the helpers
 * leave their parts there. The leader cannot take messages meanwhile.
 */
export class Board {
  /** The header, then where each range's part starts and ends. */
  readonly #words: Int32Array;

  constructor(
    readonly rangeCount: number,
    readonly buffer = new SharedArrayBuffer(4 * (HEADER + 2 * rangeCount), {
      maxByteLength: MOST_BYTES,
    }),
  ) {
    this.#words = new Int32Array(buffer, 0, HEADER + 2 * rangeCount);
  }

  get hasRanges(): boolean {
    return Atomics.load(this.#words, NEXT) < this.rangeCount;
  }

  /** A range that no other worker has taken. */
  take(): number | undefined {
    const at = Atomics.add(this.#words, NEXT, 1);
    return at < this.rangeCount ? at : undefined;
  }

  close(): void {
    Atomics.store(this.#words, NEXT, CLOSED);
  }

  /** False if there is no room for it. */
  deliver(at: number, part: Part): boolean {
    const bytes = v8().serialize(part);
    const start = this.#words.byteLength + Atomics.add(this.#words, USED, bytes.length);
    const end = start + bytes.length;
    try {
      this.buffer.grow(end);
    } catch {
      // Another helper may have made it larger already.
      if (this.buffer.byteLength < end) return false;
    }
    new Uint8Array(this.buffer, start, bytes.length).set(bytes);
    Atomics.store(this.#words, HEADER + 2 * at, start);
    Atomics.store(this.#words, HEADER + 2 * at + 1, end);
    Atomics.add(this.#words, DELIVERIES, 1);
    Atomics.notify(this.#words, DELIVERIES);
    return true;
  }

  /** The part of a range, if it has been delivered or comes within `ms`. */
  collect(at: number, ms: number): Part | undefined {
    const deliveries = Atomics.load(this.#words, DELIVERIES);
    const endOf = (): number => Atomics.load(this.#words, HEADER + 2 * at + 1);
    if (endOf() === 0) Atomics.wait(this.#words, DELIVERIES, deliveries, ms);
    const end = endOf();
    if (end === 0) return;
    const start = Atomics.load(this.#words, HEADER + 2 * at);
    return v8().deserialize(new Uint8Array(this.buffer, start, end - start).slice());
  }
}
