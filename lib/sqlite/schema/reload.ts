// SQLite has no way to say "plan without this index" or "forget this table". But it loads a schema
// by running a query on sqlite_schema and compiling each row, and a trace callback sees each row
// first. So a row can be amended on its way in. Only the connection's copy of it changes.
import { ToolError } from "../../errors.ts";
import type { SchemaRow } from "../../schema/entries.ts";
import { quoteName } from "../../sql/tokens.ts";
import type { Connection } from "../ffi/connection.ts";
import { Statement } from "../ffi/statement.ts";
import { cString, readCString, sqlite } from "../ffi/symbols.ts";

const trace = sqlite.sqlite3_trace_v2;

const TRACE_ROWS = 4;
/** It also skips the rows that do not compile. The file stays read-only. */
const WRITABLE_SCHEMA = 1011;
const CELLS = { name: 1, sql: 4 } as const;

/** Other text for a row's name or SQL. It can be no longer than the text that it replaces. */
export interface Amendment {
  row: SchemaRow;
  cell: keyof typeof CELLS;
  text: string;
}

/** All the rows of one file's schema, in their stored order, and what is to change in them. */
export interface AmendedRows {
  rows: SchemaRow[];
  amendments: Amendment[];
}

/** Makes a row mean nothing. One without SQL tells where an automatic index lies, by its name. */
export function omission(row: SchemaRow): Amendment {
  return row[4] ? { row, cell: "sql", text: "-" } : { row, cell: "name", text: "sqlite_" };
}

/** The next statement loads the schemas again: strictly, or without the rows that do not compile. */
export function forgetSchema(connection: Connection, isLenient: boolean): void {
  try {
    connection.all("PRAGMA writable_schema = RESET");
  } finally {
    connection.configure(WRITABLE_SCHEMA, isLenient);
  }
}

/**
 * Loads the schemas afresh, each with its amendments and without the rows that do not compile. Once
 * a row is skipped, SQLite loads no statistics of that file either. No statement may be running.
 */
export function reloadSchema(connection: Connection, files: AmendedRows[] = []): void {
  // Copies of a file have equal rows, so a row is known by when it comes: SQLite loads the main
  // database first, and then the others from the last.
  const pending = new Map<number, Amendment>();
  let before = 0;
  for (const { rows, amendments } of [...files.slice(0, 1), ...files.slice(1).reverse()]) {
    for (const one of amendments) pending.set(before + rows.indexOf(one.row), one);
    before += rows.length;
  }
  let rowsSeen = 0;
  const onRow = new Deno.UnsafeCallback(
    { parameters: ["u32", "pointer", "pointer"], result: "i32" },
    (_event, _context, handle) => {
      const statement = new Statement(connection, handle!);
      if (!isSchemaRow(statement)) return 0;
      const position = rowsSeen++;
      const amendment = pending.get(position);
      const isDue = amendment && JSON.stringify(amendment.row) === JSON.stringify(statement.row());
      if (isDue && overwrite(statement, amendment)) pending.delete(position);
      return 0;
    },
  );

  let running: Statement | undefined;
  try {
    forgetSchema(connection, true);
    trace?.(connection.handle, TRACE_ROWS, onRow.pointer, null);
    // Skipping hides every failure of the load. An interrupt still shows afterwards, as long as some
    // statement is running; after any other failure, rows are missing.
    running = connection.prepare("SELECT 1");
    running.step();
    const counts = connection.names.map((name) =>
      `(SELECT count(*) FROM ${quoteName(name)}.sqlite_schema)`
    );
    const [[rowCount]] = connection.all(`SELECT ${counts.join(" + ")}`);
    if (trace && rowsSeen < (rowCount as number)) {
      throw new ToolError("timeout", "Reading the schema was cut short.");
    }
  } finally {
    running?.finalize();
    trace?.(connection.handle, 0, null, null);
    onRow.close();
  }
  const [missed] = pending.values();
  if (missed) throw new Error(`SQLite could not be made to load ${missed.row[1]} differently.`);
}

/** The samples of sqlite_stat4 have five columns too. */
function isSchemaRow({ columnCount, handle }: Statement): boolean {
  return columnCount === 5 && readCString(sqlite.sqlite3_column_name(handle, 0)) === "type";
}

/** Text in a file has no closing NUL, so text that comes with one is a copy, and never the page. */
function overwrite(statement: Statement, { cell, text }: Amendment): boolean {
  const pointer = sqlite.sqlite3_column_text(statement.handle, CELLS[cell]);
  const bytes = cString(text);
  if (pointer === null || bytes.length > statement.byteLength(CELLS[cell]) + 1) return false;
  new Uint8Array(Deno.UnsafePointerView.getArrayBuffer(pointer, bytes.length)).set(bytes);
  return true;
}
