// What a range gives for each row, and how the merge makes the query's aggregates of its fold.
import { isCall } from "../query/expressions.ts";
import type { Call, Source } from "../query/model.ts";
import {
  DISTINCT_VALUES,
  type Fold,
  OWN_SUMS,
  PART_AVG,
  PART_CELL,
  PART_COUNT,
  PART_SUM,
  partsAt,
  ROW_COUNT,
} from "../sql/split.ts";
import { standInForKey } from "./allocation.ts";
import { rowidIn, tablesOf } from "./derived.ts";
import type { Edit, Writer } from "./rewriting.ts";
import type { Shape } from "./shape.ts";
import { isFlag } from "./values.ts";

/** The columns of a part, each named once, and what the fold and the merge do with them. */
export class Columns {
  readonly outputs: string[] = [];
  readonly fold: Fold;
  /** What the merge has in the place of the aggregates. */
  readonly merging: Edit[];
  /** With no key to sort by and no sum to round, SQLite is quicker at making a range one row. */
  readonly areAggregated: boolean;

  /** Unless the ranges are shares of it, what count(DISTINCT) counts is a key, left to the merge. */
  constructor(readonly shape: Shape, write: Writer, isShared: boolean) {
    const { scope, aggregates, reread, showsRowOrder } = shape;
    this.areAggregated = scope.isAggregate && scope.groupBy.length === 0 &&
      aggregates.every((one) =>
        (isCall(one, "count", "min", "max") || one.name === "sum" && isFlag(one.args[0])) &&
        !one.isDistinct
      );
    const left = aggregates.filter(({ isDistinct }) => isDistinct && !isShared);
    const rowids = reread.flatMap(tablesOf).map((one) => this.#output(rowidIn(scope, one)));
    const keys = scope.isAggregate || scope.isDistinct
      ? [...shape.keys, ...left.flatMap(({ args }) => args)]
        .map((key) => this.#output(standInForKey(key, write)))
      : rowids;
    this.fold = { rowids, keys, sums: [], extremes: [], showsExtreme: showsRowOrder };
    this.merging = aggregates.filter((call) => !left.includes(call))
      .map((call) => ({ span: call, text: this.#merged(call, write) }));
  }

  /** A row for each group of the fold. The OFFSET keeps it one source. */
  get parts(): string {
    const { start } = this.shape.scope;
    return `(WITH RECURSIVE "#n"("#row") AS
      (SELECT 0 UNION ALL SELECT "#row" + 1 FROM "#n" LIMIT ${PART_COUNT}(${start}))
      SELECT "#row" FROM "#n" LIMIT -1 OFFSET 0) AS "${partsAt(start)}"`;
  }

  /** How the merge reads the rowid of a group's row in this table. */
  rowidOf(stored: Source): string {
    return this.#read(PART_CELL, this.shape.reread.flatMap(tablesOf).indexOf(stored));
  }

  #read(name: string, place: number): string {
    return `${name}(${this.shape.scope.start}, "#row", ${place})`;
  }

  #output(sql: string): number {
    return placeIn(this.outputs, sql);
  }

  /** The aggregate over the groups that equals this one over the rows. */
  #merged({ name, args: [argument], filter, isDistinct }: Call, write: Writer): string {
    const plain = argument ? `(${write(argument).trim()})` : "1";
    // They all pass over NULL.
    const value = filter ? `CASE WHEN ${write(filter)} THEN ${plain} END` : plain;
    const counted = (place: number): string => `coalesce(${this.#read(PART_SUM, place)}, 0)`;
    switch (name) {
      case "count":
        if (isDistinct) {
          this.fold.distinct = this.#output(value);
          return counted(DISTINCT_VALUES);
        }
        if (this.areAggregated) return counted(this.#sum(`count(${value === "1" ? "*" : value})`));
        return counted(value === "1" ? ROW_COUNT : this.#sum(`${value} IS NOT NULL`));
      case "sum":
        return this.#read(PART_SUM, this.#sum(this.areAggregated ? `sum(${value})` : value));
      case "total":
        return `coalesce(${this.#read(PART_SUM, this.#sum(value))} + 0.0, 0.0)`;
      case "avg":
        return this.#read(PART_AVG, this.#sum(value));
      default:
        return `${name}(${this.#read(PART_CELL, this.#extreme(name, value))})`;
    }
  }

  #sum(sql: string): number {
    return OWN_SUMS + placeIn(this.fold.sums, this.#output(sql));
  }

  #extreme(name: string, value: string): number {
    const { rowids, extremes } = this.fold;
    const column = this.#output(this.areAggregated ? `${name}(${value})` : value);
    const sign = name === "max" ? 1 : -1;
    const known = extremes.findIndex((one) => one.column === column && one.sign === sign);
    return rowids.length + (known >= 0 ? known : extremes.push({ column, sign }) - 1);
  }
}

function placeIn<T>(list: T[], item: T): number {
  return list.includes(item) ? list.indexOf(item) : list.push(item) - 1;
}
