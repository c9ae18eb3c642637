const BUCKETS = 1 << 18;
const [HASH, ITEM, NEXT, ENTRY_SIZE] = [0, 1, 2, 3];

function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return hash | 0;
}

/**
 * Numbers filed under keys, in twelve bytes each: a Map of arrays takes ten times that. Keys are
 * kept only as hashes, so a lookup may rarely return a stranger.
 */
export class Postings {
  readonly #heads = new Int32Array(BUCKETS);
  #entries = new Int32Array(ENTRY_SIZE * 1024);
  /** Starts past 0, which ends a chain. */
  #used = ENTRY_SIZE;

  add(key: string, item: number): void {
    if (this.#used === this.#entries.length) {
      this.#entries = new Int32Array(this.#entries.buffer.transfer(this.#entries.byteLength * 2));
    }
    const hash = hashOf(key);
    const bucket = (hash >>> 0) % BUCKETS;
    this.#entries[this.#used + HASH] = hash;
    this.#entries[this.#used + ITEM] = item;
    this.#entries[this.#used + NEXT] = this.#heads[bucket];
    this.#heads[bucket] = this.#used;
    this.#used += ENTRY_SIZE;
  }

  *find(key: string): Generator<number> {
    const hash = hashOf(key);
    for (let at = this.#heads[(hash >>> 0) % BUCKETS]; at !== 0; at = this.#entries[at + NEXT]) {
      if (this.#entries[at + HASH] === hash) yield this.#entries[at + ITEM];
    }
  }
}
