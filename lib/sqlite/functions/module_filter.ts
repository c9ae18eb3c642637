// A virtual table gets a query's constraints through its module's xFilter. Where a module mishandles
// some, a copy of it is used whose xFilter is given amended ones.
import type { Connection } from "../ffi/connection.ts";
import { programOf } from "../ffi/query_plan.ts";
import { cString, readCString } from "../ffi/symbols.ts";
import type { Query } from "../../sql/values.ts";
import { callback } from "./call.ts";

/** Of a sqlite3_module, in pointers. */
const [MODULE_LENGTH, FILTER_AT] = [24, 8];
const FILTER = {
  parameters: ["pointer", "i32", "pointer", "i32", "pointer"],
  result: "i32",
} as const;

export interface Search {
  /** The module's own note of what each value is for. */
  plan: string;
  /** The addresses of the values. */
  values: bigint[];
}

/** The memory at an address, as so many pointers. */
function pointersAt(address: bigint, count: number): BigUint64Array<ArrayBuffer> {
  const start = Deno.UnsafePointer.create(address)!;
  return new BigUint64Array(Deno.UnsafePointerView.getArrayBuffer(start, count * 8));
}

/**
 * For each virtual table that the query opens, the place that holds the address of its module.
 * SQLite gives no way to ask for a module, but EXPLAIN tells where a table is, which starts with it.
 */
export function moduleSlotsOf(connection: Connection, query: Query): BigUint64Array[] {
  return programOf(connection, query).filter(({ opcode }) => opcode === "VOpen")
    .map(({ p4 }) => pointersAt(BigInt(`${p4}`.replace("vtab:", "0x")), 1));
}

/** The address of the module that such a table has, as in `fts5(a)`. */
export function moduleAddress(scratch: Connection, using: string): bigint {
  scratch.all(`CREATE VIRTUAL TABLE sample USING ${using}`);
  return moduleSlotsOf(scratch, { sql: "SELECT 1 FROM sample" })[0][0];
}

/** A copy of the module at this address. Keep it for as long as any table uses it. */
export function withFilterAmended(
  address: bigint,
  amend: (search: Search) => Search,
): BigUint64Array<ArrayBuffer> {
  const module = pointersAt(address, MODULE_LENGTH).slice();
  const filter = new Deno.UnsafeFnPointer(Deno.UnsafePointer.create(module[FILTER_AT]) as never, {
    parameters: ["pointer", "i32", "buffer", "i32", "buffer"],
    result: "i32",
  });
  const amended = callback(FILTER, (cursor, number, givenPlan, count, list) => {
    const given = count > 0 ? [...pointersAt(Deno.UnsafePointer.value(list), count)] : [];
    const { plan, values } = amend({ plan: readCString(givenPlan), values: given });
    return filter.call(cursor, number, cString(plan), values.length, new BigUint64Array(values));
  });
  module[FILTER_AT] = Deno.UnsafePointer.value(amended.pointer);
  return module;
}
