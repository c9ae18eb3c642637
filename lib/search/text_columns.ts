// The columns whose values are searched, and the queries that read them.
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import { type Column, holdsData, isNumeric, rowidOf, type Table } from "../schema/table.ts";
import { quoteName } from "../sql/tokens.ts";
import type { Query } from "../sql/values.ts";
import type { Storage } from "../sqlite/operations/text_cells.ts";

const FEW_CELLS = 10_000;

/** A table's first and last rowid, which new rows move. NaN if there was no time to ask. */
export type Extent = [first: number, last: number];

export interface TextColumn extends Storage {
  /** Its own number in the sieve. */
  number: number;
  /** Its table's place in the name index. */
  place: number;
  table: Table;
  rowid?: string;
  /** From before the index read any of it. */
  extent: Extent;
  column: Column;
  /** How many distinct texts were seen in it. */
  size: number;
  /** How many of its rows the index has read, and whether those are all. */
  rowsRead: number;
  isRead?: boolean;
  /** Some column of its table cannot be read. */
  hasFailed?: boolean;
  /** Of some texts there, the index knows only the words. */
  isSifted?: boolean;
}

/** Some rows of a table, as the clauses that pick them. */
export interface Stretch {
  where?: string;
  limit?: string;
}

/** By table, those that may hold text. */
export function textColumnsOf(tables: Table[], extents: Extent[]): TextColumn[][] {
  let number = 0;
  return tables.map((table, place) => {
    const common = { place, table, rowid: rowidOf(table), extent: extents[place] };
    return table.columns.filter((column) => holdsData(table) && !isNumeric(column))
      .map((column) => ({ ...common, column, number: number++, size: 0, rowsRead: 0 }));
  }).filter((sources) => sources.length > 0);
}

export async function extentsOf(database: Database, tables: Table[]): Promise<Extent[]> {
  const results = await database.batch(
    tables.map((table) => {
      const [rowid, from] = [rowidOf(table), quoteName(table.name)];
      const ends = ["min", "max"].map((end) =>
        rowid ? `(SELECT ${end}(${rowid}) FROM ${from})` : 0
      );
      return { sql: `SELECT ${ends}` };
    }),
    database.slice(LIMITS.searchIndexMs, 0.2),
  );
  return results.map(({ rows }) => [Number(rows[0]?.[0]), Number(rows[0]?.[1])]);
}

/** Whether its table seems to have more rows than the index reads. */
export function isLong({ rowsRead, extent: [first, last] }: TextColumn): boolean {
  return rowsRead >= LIMITS.indexedRows || last - first >= LIMITS.indexedRows;
}

/** For some columns of one table. With a rowid, the rows have the same order for any columns. */
export function selectionOf(sources: TextColumn[], { where = "", limit = "" }: Stretch): Query {
  const [{ table, rowid, extent: [first, last] }] = sources;
  const names = sources.map(({ column }) => quoteName(column.name));
  const order = rowid ? `ORDER BY ${rowid}` : "";
  return {
    sql: `SELECT ${names} FROM ${quoteName(table.name)} ${where} ${order} ${limit}`,
    isLight: !((last - first) * sources.length > FEW_CELLS),
  };
}
