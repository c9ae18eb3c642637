/** Starts a statement that can then select from n(i), the numbers 1 to `count`. */
export function numbers(count: number): string {
  return `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
}

/** Likewise, without end. */
export const ALL_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

export const ENDLESS = `${ALL_NUMBERS} SELECT max(i) FROM n`;

/** A value of node:sqlite as the contract spells it. Written apart from the server's encoder. */
export function asReplied(value: unknown): unknown {
  if (value instanceof Uint8Array) {
    return { blob: value.subarray(0, 64).toHex(), bytes: value.length };
  }
  if (typeof value !== "bigint") return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}
