// The SQL functions through which a merge reads the groups.
import { PART_AVG, PART_CELL, PART_COUNT, PART_SUM } from "../../sql/split.ts";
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

/** By where their SELECTs start. */
const mergings = new Map<number, Merging>();

/** A caller's SQL can name these functions too. */
function mergingAt(offset: number): Merging {
  const merging = mergings.get(offset);
  if (!merging) throw new Error("no such function");
  return merging;
}

function cellOf(offset: number, row: number, column: number): Result {
  const { groups: { rowids, extremes }, order } = mergingAt(offset);
  if (column >= rowids.length) return extremes[column - rowids.length].resultOf(order[row]);
  const rowid = rowids[column][order[row]];
  return rowid === null ? null : BigInt(rowid);
}

/** SQLite may find several groups to be one, and their sums are then added without loss. */
function summing(figure: "sum" | "mean"): Accumulator {
  const all = new Sums();
  return {
    add(args): void {
      const { groups, order } = mergingAt(args.real(0));
      all.absorbOne(0, groups.sums[args.real(2)], order[args.real(1)]);
    },
    remove(): void {
      throw new Error("A merge has no window.");
    },
    result: () => all[figure],
    [Symbol.dispose](): void {},
  };
}

const FUNCTIONS = Object.entries({
  [PART_COUNT]: scalar(1, (args) => BigInt(mergingAt(args.real(0)).order.length)),
  [PART_CELL]: scalar(3, (args) => cellOf(args.real(0), args.real(1), args.real(2))),
  [PART_SUM]: aggregate(3, () => summing("sum")),
  [PART_AVG]: aggregate(3, () => summing("mean")),
});
const connections = new WeakSet<Connection>();

export function addPartFunctions(connection: Connection): void {
  if (connections.has(connection)) return;
  for (const [name, define] of FUNCTIONS) define(connection.handle, cString(name));
  connections.add(connection);
}

/** Lets SQL read the groups while `work` runs. */
export function withGroups<T>(all: Map<number, Groups>, work: () => T): T {
  for (const [offset, groups] of all) {
    const { places } = groups;
    mergings.set(offset, {
      groups,
      order: [...places.keys()].sort((a, b) => places[a] - places[b]),
    });
  }
  try {
    return work();
  } finally {
    mergings.clear();
  }
}
