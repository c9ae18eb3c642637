/** A stored value. An integer is a bigint only when a number cannot hold it. */
export type SqlValue = null | number | bigint | string | Uint8Array;

/** A value to bind: what JSON can say, or a stored value passed back. */
export type Parameter = SqlValue | boolean | { blob: string };

export type Parameters = Parameter[] | Record<string, Parameter>;

export interface Query {
  sql: string;
  params?: Parameters;
}

/** The shortest JSON number that reads back as this real, and as a real. */
export function formatReal(value: number): string {
  if (Number.isInteger(value)) {
    // Written out, a large real would read as a different integer in languages that have them.
    if (!Number.isSafeInteger(value)) return value.toExponential();
    return Object.is(value, -0) ? "-0.0" : `${value}.0`;
  }
  if (Number.isFinite(value)) return String(value);
  return value > 0 ? "9e999" : "-9e999";
}

export function blobJson(shown: Uint8Array, length: number): { blob: string; bytes: number } {
  return { blob: shown.toHex(), bytes: length };
}
