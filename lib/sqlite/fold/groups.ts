// SQLite groups rows by sorting them, which takes longer than reading them does. A fold puts rows
// with the very same keys together by hashing, and leaves only those groups for SQLite to sort.
import { DISTINCT_VALUES, type Fold, OWN_SUMS, ROW_COUNT } from "../../sql/split.ts";
import type { Statement } from "../ffi/statement.ts";
import { NULL } from "../ffi/symbols.ts";
import { Extremes, type ExtremesData, type Value, valueAt } from "./extremes.ts";
import { KEY, writeValue } from "./key.ts";
import { KeyTable } from "./key_table.ts";
import { tooHeavy } from "./refusals.ts";
import { Sums, type SumsData } from "./sums.ts";

/** So many bytes weigh as much as a group. */
const BYTES_PER_GROUP = 128;
const BATCH_ROWS = 256;

type Rowid = number | bigint | null;

/** The groups of one range, as data that can go to another thread. */
export interface Part {
  rowCount: number;
  keys: Int32Array;
  places: number[];
  rowids: Rowid[][];
  sums: SumsData[];
  extremes: ExtremesData[];
}

export class Groups {
  rowCount = 0;
  /** Of the row that stands for each group: how many came before it, and its rowid in each table. */
  readonly places: number[] = [];
  readonly rowids: Rowid[][];
  readonly sums: Sums[];
  readonly extremes: Extremes[];
  readonly #keys = new KeyTable();

  constructor(readonly fold: Fold, readonly mostGroups: number) {
    this.rowids = fold.rowids.map(() => []);
    this.sums = Array.from({ length: OWN_SUMS + fold.sums.length }, () => new Sums());
    this.extremes = fold.extremes.map(({ sign }) => new Extremes(sign));
  }

  /** Folds all the rows of a statement. */
  static partOf(statement: Statement, fold: Fold, mostGroups: number): Part {
    using groups = new Groups(fold, mostGroups);
    using counted = new KeyTable();
    while (groups.#addBatch(statement, counted)) groups.#weigh();
    const { rowCount, places, rowids, sums, extremes } = groups;
    return { rowCount, keys: groups.#keys.entries.slice(), places, rowids, sums, extremes };
  }

  /** Takes in the part whose rows come next. */
  absorb(part: Part): void {
    const groups = this.#keys.absorb(part.keys);
    this.sums.forEach((sums, at) => sums.absorb(part.sums[at], groups));
    groups.forEach((group, from) => {
      const gains = this.extremes.map((one, at) =>
        one.add(group, part.extremes[at].types[from], part.extremes[at].values[from])
      );
      if (group < this.places.length && !(this.fold.showsExtreme && gains[0])) return;
      this.places[group] = this.rowCount + part.places[from];
      this.rowids.forEach((rowids, at) => rowids[group] = part.rowids[at][from]);
    });
    this.rowCount += part.rowCount;
    this.#weigh();
  }

  /** It can then take in no more, but can still be read. */
  [Symbol.dispose](): void {
    this.#keys[Symbol.dispose]();
  }

  /** False at the end. V8 would compile one long loop midway, and drop that code at each range's end. */
  #addBatch(statement: Statement, counted: KeyTable): boolean {
    for (let left = BATCH_ROWS; left > 0; left--) {
      if (!statement.step()) return false;
      this.#addRow(statement, counted);
    }
    return true;
  }

  // These run for each row of the table, where a closure or an iterator would show.
  #addRow(statement: Statement, counted: KeyTable): void {
    const { keys, extremes, showsExtreme, distinct, sums } = this.fold;
    let length = 0;
    for (let at = 0; at < keys.length; at++) length = writeValue(length, statement, keys[at]);
    const group = length === 0 && this.rowCount > 0 ? 0 : this.#keys.numberOf(KEY, 0, length);

    const isBest = extremes.length > 0 && this.#addExtremes(group, statement);
    if (group === this.places.length || isBest && showsExtreme) this.#showRow(group, statement);
    this.sums[ROW_COUNT].addOne(group);
    if (distinct !== undefined && statement.type(distinct) !== NULL) {
      const known = counted.count;
      KEY[0] = group;
      const isNew = counted.numberOf(KEY, 0, writeValue(1, statement, distinct, true)) === known;
      if (isNew) this.sums[DISTINCT_VALUES].addOne(group);
    }
    // Last, as a sum turns a text that it reads into a number.
    for (let at = 0; at < sums.length; at++) {
      this.sums[OWN_SUMS + at].addValue(group, statement, sums[at]);
    }
    this.rowCount++;
  }

  /** True if the row has the first of them. */
  #addExtremes(group: number, statement: Statement): boolean {
    const { extremes } = this.fold;
    let isBest = false;
    let type = NULL;
    let value: Value = 0;
    for (let at = 0; at < extremes.length; at++) {
      const { column } = extremes[at];
      if (at === 0 || column !== extremes[at - 1].column) {
        value = valueAt(statement, column, type = statement.type(column));
      }
      if (this.extremes[at].add(group, type, value) && at === 0) isBest = true;
    }
    return isBest;
  }

  #showRow(group: number, statement: Statement): void {
    this.places[group] = this.rowCount;
    for (const [at, column] of this.fold.rowids.entries()) {
      this.rowids[at][group] = statement.type(column) === NULL ? null : statement.integer(column);
    }
  }

  #weigh(): void {
    const bytes = this.extremes.reduce(
      (sum, { bytes }) => sum + bytes,
      this.#keys.entries.byteLength,
    );
    if (Math.max(this.#keys.count, bytes / BYTES_PER_GROUP) > this.mostGroups) throw tooHeavy();
  }
}
