import type { Statement } from "../ffi/statement.ts";
import { INTEGER, NULL, REAL } from "../ffi/symbols.ts";
import { mayOverflow } from "./refusals.ts";

/** A sum is held in two doubles: the rounded one, and all that its additions rounded away. */
const [HIGH, LOW, COUNT, REALS, WIDTH] = [0, 1, 2, 3, 4];
/** While all the values together are smaller than this, no order of adding overflows. */
const LARGEST_SIZE = 2 ** 62;

export interface SumsData {
  cells: Float64Array;
  size: number;
}

/** One sum for each group, by SQLite's rules. */
export class Sums implements SumsData {
  cells = new Float64Array(WIDTH);
  size = 0;

  addValue(group: number, statement: Statement, column: number): void {
    const value = statement.real(column);
    // Asking for the type takes as long as the adding does.
    let type = Number.isInteger(value) ? statement.type(column) : REAL;
    if (type === NULL) return;
    if (type > REAL) type = statement.numericType(column);
    if (type === INTEGER && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw mayOverflow();
    this.#grow(Math.abs(value));
    this.#add(group, value, 1, Number(type !== INTEGER));
  }

  addOne(group: number): void {
    const at = this.#placeOf(group);
    this.cells[at + HIGH]++;
    this.cells[at + COUNT]++;
  }

  /** `groups` says which group here each of the other's is. */
  absorb(other: SumsData, groups: number[]): void {
    this.#grow(other.size);
    groups.forEach((group, from) => this.absorbOne(group, other, from));
  }

  absorbOne(group: number, { cells }: SumsData, from: number): void {
    const at = WIDTH * from;
    if (at >= cells.length) return;
    this.#add(group, cells[at + HIGH], cells[at + COUNT], cells[at + REALS]);
    this.cells[WIDTH * group + LOW] += cells[at + LOW];
  }

  /** Of the first group. It is an integer if all its values were. */
  get sum(): bigint | number | null {
    const { [HIGH]: high, [LOW]: low, [COUNT]: count, [REALS]: reals } = this.cells;
    return count === 0 ? null : reals > 0 ? high + low : BigInt(high) + BigInt(low);
  }

  get mean(): number | null {
    const { [HIGH]: high, [LOW]: low, [COUNT]: count } = this.cells;
    return count === 0 ? null : (high + low) / count;
  }

  #grow(size: number): void {
    if ((this.size += size) > LARGEST_SIZE) throw mayOverflow();
  }

  #placeOf(group: number): number {
    if (WIDTH * group >= this.cells.length) {
      const known = this.cells;
      (this.cells = new Float64Array(2 * WIDTH * group)).set(known);
    }
    return WIDTH * group;
  }

  #add(group: number, value: number, count: number, reals: number): void {
    const at = this.#placeOf(group);
    const { cells } = this;
    // Knuth's two-sum.
    const before = cells[at + HIGH];
    const after = cells[at + HIGH] = before + value;
    const added = after - before;
    cells[at + LOW] += before - (after - added) + (value - added);
    cells[at + COUNT] += count;
    cells[at + REALS] += reals;
  }
}
