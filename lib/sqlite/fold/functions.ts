// The SQL functions through which a merge reads the groups.
import { PART_AVG, PART_CELL, PART_SUM } from "../../sql/split.ts";
import type { Connection } from "../ffi/connection.ts";
import { cString } from "../ffi/symbols.ts";
import { type Accumulator, aggregate, scalar } from "../functions/call.ts";
import type { Result } from "../functions/result.ts";
import type { Groups } from "./groups.ts";
import { Sums } from "./sums.ts";

interface Merging {
  groups: Groups;
  /** The groups, as the rows that stand for them came. */
  order: number[];
}

let merging: Merging | undefined;

/** A caller's SQL can name these functions too. */
function mergedNow(): Merging {
  if (!merging) throw new Error("no such function");
  return merging;
}

function cellOf(row: number, column: number): Result {
  const { groups: { rowids, extremes }, order } = mergedNow();
  if (column >= rowids.length) return extremes[column - rowids.length].resultOf(order[row]);
  const rowid = rowids[column][order[row]];
  return rowid === null ? null : BigInt(rowid);
}

/** SQLite may find several groups to be one, and their sums are then added without loss. */
function summing(figure: "sum" | "mean"): Accumulator {
  const all = new Sums();
  return {
    add(args): void {
      const { groups, order } = mergedNow();
      all.absorbOne(0, groups.sums[args.real(1)], order[args.real(0)]);
    },
    remove(): void {
      throw new Error("A merge has no window.");
    },
    result: () => all[figure],
    [Symbol.dispose](): void {},
  };
}

const FUNCTIONS = Object.entries({
  [PART_CELL]: scalar(2, (args) => cellOf(args.real(0), args.real(1))),
  [PART_SUM]: aggregate(2, () => summing("sum")),
  [PART_AVG]: aggregate(2, () => summing("mean")),
});
const connections = new WeakSet<Connection>();

export function addPartFunctions(connection: Connection): void {
  if (connections.has(connection)) return;
  for (const [name, define] of FUNCTIONS) define(connection.handle, cString(name));
  connections.add(connection);
}

/** Lets SQL read the groups while `work` runs. */
export function withGroups<T>(groups: Groups, work: () => T): T {
  const { places } = groups;
  merging = { groups, order: [...places.keys()].sort((a, b) => places[a] - places[b]) };
  try {
    return work();
  } finally {
    merging = undefined;
  }
}
