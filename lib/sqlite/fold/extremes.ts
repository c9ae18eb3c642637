import type { Statement } from "../ffi/statement.ts";
import { BLOB, INTEGER, NULL, REAL } from "../ffi/symbols.ts";
import { asBlob, type Result } from "../functions/result.ts";
import { LONGEST_VALUE_BYTES, tooHeavy } from "./refusals.ts";

export type Value = number | bigint | Uint8Array;

export interface ExtremesData {
  /** SQLite's, which for a group with no value yet is NULL. */
  types: number[];
  values: Value[];
}

/** The least or the greatest value of each group, as SQLite orders them without a collation. */
export class Extremes implements ExtremesData {
  readonly types: number[] = [];
  readonly values: Value[] = [];
  /** Of the texts and BLOBs that it holds. */
  bytes = 0;

  /** `sign` is 1 for the greatest and -1 for the least. */
  constructor(readonly sign: number) {}

  resultOf(group: number): Result {
    const [type, value] = [this.types[group], this.values[group]];
    if (type === INTEGER) return BigInt(value as number);
    return type === NULL ? null : type === BLOB ? asBlob(value as Uint8Array) : value;
  }

  /** True if SQLite would now show this value's row for the group. */
  add(group: number, type: number, value: Value): boolean {
    const { types, values } = this;
    const isFirst = group === types.length || types[group] === NULL;
    if (
      !isFirst &&
      (type === NULL || this.sign * compare(type, value, types[group], values[group]) <= 0)
    ) {
      return false;
    }
    types[group] = type;
    const held = values[group];
    if (typeof value !== "object") values[group] = value;
    // Times in rising order replace each other at every row, and so should allocate nothing.
    else if (typeof held === "object" && held.length === value.length) held.set(value);
    else {
      values[group] = value.slice();
      this.bytes += value.length - (typeof held === "object" ? held.length : 0);
    }
    return true;
  }
}

/** Valid until the next is read. */
export function valueAt(statement: Statement, column: number, type: number): Value {
  if (type === INTEGER) return statement.integer(column);
  if (type === REAL || type === NULL) return statement.real(column);
  const bytes = statement.blob(column);
  if (bytes.length > LONGEST_VALUE_BYTES) throw tooHeavy();
  return bytes;
}

function compare(typeOfA: number, a: Value, typeOfB: number, b: Value): number {
  if (typeof a !== "object" && typeof b !== "object") return a < b ? -1 : Number(a > b);
  if (typeof a !== "object" || typeof b !== "object" || typeOfA !== typeOfB) {
    return typeOfA - typeOfB;
  }
  for (let at = 0; at < a.length && at < b.length; at++) {
    if (a[at] !== b[at]) return a[at] - b[at];
  }
  return a.length - b.length;
}
