// A row's values as a run of words, which equals another only if all their types and bytes do.
import type { Statement } from "../ffi/statement.ts";
import { copyShort, INTEGER, NULL, REAL } from "../ffi/symbols.ts";
import { LONGEST_VALUE_BYTES, tooHeavy } from "./refusals.ts";

/** Beside SQLite's types: an integer that no double holds. */
const LONG = 6;
const TYPE_BITS = 3;
const NUMBER_WORDS = 2;

/** The one key that is being written. */
export const KEY = new Int32Array(LONGEST_VALUE_BYTES / 4);
const bytesOfKey = new DataView(KEY.buffer);
const addresses: Deno.PointerValue[] = [];

/** Writes a value at this word of the key, and gives the next. `isByWorth`: 1.0 is written as 1. */
export function writeValue(
  at: number,
  statement: Statement,
  column: number,
  isByWorth = false,
): number {
  const type = statement.type(column);
  const bytes = type > REAL ? statement.byteLength(column) : 4 * NUMBER_WORDS;
  const end = at + 1 + (bytes + 3 >> 2);
  if (end > KEY.length) throw tooHeavy();
  if (type <= REAL) return writeNumber(at, statement, column, type, isByWorth);
  KEY[end - 1] = 0;
  KEY[at] = bytes << TYPE_BITS | type;
  if (type === NULL || bytes === 0) return end;
  const address = addresses[at] ??= Deno.UnsafePointer.of(KEY.subarray(at + 1));
  copyShort(address, statement.address(column), bytes);
  return end;
}

function writeNumber(
  at: number,
  statement: Statement,
  column: number,
  type: number,
  isByWorth: boolean,
): number {
  const real = statement.real(column);
  const isInteger = type === INTEGER ||
    isByWorth && Number.isInteger(real) && real >= -(2 ** 63) && real < 2 ** 63;
  if (isInteger && Math.abs(real) > Number.MAX_SAFE_INTEGER) {
    KEY[at] = LONG;
    bytesOfKey.setBigInt64(4 * at + 4, statement.integer(column) as bigint, true);
  } else {
    KEY[at] = isInteger ? INTEGER : REAL;
    // Adding makes 0 of -0.
    bytesOfKey.setFloat64(4 * at + 4, isInteger ? real + 0 : real, true);
  }
  return at + 1 + NUMBER_WORDS;
}
