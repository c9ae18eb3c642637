// SQLite calls a file corrupt if it cannot compile one row of the schema, though that row may only
// have been written by a newer SQLite, or by libSQL. This tells the two apart.
import type { SchemaRow } from "../../schema/entries.ts";
import { createdIn } from "../../sql/qualifiers.ts";
import { foldName, tokenize } from "../../sql/tokens.ts";
import { versionNeededBy } from "../../sql/versions.ts";
import { shortfallOf } from "../../system/library.ts";
import type { Connection } from "../ffi/connection.ts";
import { openScratch } from "../functions/scratch.ts";
import type { StoredSchema } from "./stored.ts";

export interface Unparsable {
  row: SchemaRow;
  problem: string;
}

/** No version of SQLite would have stored SQL that fails in these ways. */
const NEVER_STORED = /^(incomplete input|no such (table|column)|duplicate column name)/;

/** The objects that SQLite cannot compile, after a lenient load. Nothing if the schema is damaged. */
export function unparsableIn(stored: StoredSchema): Unparsable[] | undefined {
  const roots = stored.rows.map((row) => row[3]).filter((root) => root !== 0);
  if (new Set(roots).size < roots.length || !stored.rows.every(isWellFormed)) return;

  using empty = openScratch(stored.connection.names);
  const failures = stored.rows.flatMap((row) => {
    const reason = failureOf(row, stored, empty);
    return reason ? { row, reason } : [];
  });
  const lost = new Set(failures.flatMap(({ row }) => isRelation(row) ? foldName(row[1]) : []));
  // The indexes and triggers of a lost table fail for want of it.
  const causes = failures.filter(({ row }) => isRelation(row) || !lost.has(foldName(row[2])));
  if (causes.some(({ reason }) => NEVER_STORED.test(reason))) return;
  return causes.map(({ row, reason }) => ({ row, problem: problemOf(row, reason) }));
}

export function isRelation([type]: SchemaRow): boolean {
  return type === "table" || type === "view";
}

/** SQLite writes a row's first words itself, and the rest has at least been a whole statement. */
function isWellFormed([type, name, table, root, sql]: SchemaRow): boolean {
  if ([type, name, table].some((cell) => typeof cell !== "string")) return false;
  if (typeof root !== "number") return false;
  if (typeof sql !== "string") return sql === null && type === "index";
  const tokens = tokenize(sql);
  const count = (symbol: string): number => tokens.filter(({ text }) => text === symbol).length;
  return /^CREATE (?:UNIQUE |VIRTUAL )?(\w+)/i.exec(sql)?.[1].toLowerCase() === type &&
    count("(") === count(")") && tokens.every(({ text }) => text >= " ");
}

function failureOf(row: SchemaRow, stored: StoredSchema, empty: Connection): string | undefined {
  const [type, name, , root, sql] = row;
  if (sql === null || foldName(name).startsWith("sqlite_")) return;
  const reasonOn = (connection: Connection): string | undefined =>
    connection.compileErrorOf(createdIn(stored.name, sql))?.message;
  const reason = reasonOn(stored.connection);
  if (!reason?.endsWith(" already exists")) return reason;
  // A table is loaded in spite of a late error, with NULL for a column that it could not compute.
  const late = type === "table" && root !== 0 ? reasonOn(empty) : undefined;
  // Loading does not mind a missing function or collation, which may however mask what it did mind.
  return late?.startsWith("no such ") && !needOf(sql) ? undefined : late;
}

function needOf(sql: string): string | undefined {
  return /\bRANDOM\s+ROWID\b/i.test(sql)
    ? "RANDOM ROWID needs libSQL, a fork of SQLite."
    : shortfallOf(versionNeededBy(sql));
}

function problemOf([type, name, , , sql]: SchemaRow, reason: string): string {
  const need = / in database main$/i.test(reason)
    ? "It names main, so it works only on its own file's connection_id."
    : needOf(sql!) ?? `It needs a newer SQLite, or a fork such as libSQL (${reason}).`;
  return `The ${type} ${name} cannot be read. ${need}`;
}
