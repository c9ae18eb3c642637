import { type Column, primaryKeyOf, type Table } from "./table.ts";

/** The sets of columns that no two rows share, NULLs aside. */
export function uniqueKeysOf(table: Table): string[][] {
  const indexed = table.indexes
    .filter(({ unique, where, terms }) => unique && !where && terms.every((term) => term.isColumn))
    .map(({ terms }) => terms.map(({ text }) => text));
  const isRowidFree = !table.columns.some(({ name }) => /^rowid$/i.test(name));
  return [primaryKeyOf(table), isRowidFree ? ["rowid"] : [], ...indexed].filter((key) =>
    key.length > 0
  );
}

/** Whether the column by itself is the table's primary key. */
export function isWholeKey({ table, column }: { table: Table; column: Column }): boolean {
  return column.keyPosition === 1 && primaryKeyOf(table).length === 1;
}
