import { hasCode } from "../../errors.ts";
import { entriesOf, type SchemaRow } from "../../schema/entries.ts";
import type { Entry } from "../../schema/table.ts";
import { foldName, quoteName } from "../../sql/tokens.ts";
import type { Connection } from "../ffi/connection.ts";
import type { ColumnRow } from "./columns.ts";

export interface StoredIndex {
  name: string;
  /** `c` for CREATE INDEX; `u` and `pk` for the automatic index of a constraint. */
  origin: string;
  /** Folded, and "" for an expression. */
  keys: string[];
}

/** The schema of one database of a connection. Each part is read when it is first wanted. */
export class StoredSchema {
  #rows?: SchemaRow[];
  #entries?: Map<string, Entry>;
  readonly #columns = new Map<string, ColumnRow[]>();

  constructor(readonly connection: Connection, readonly name: string) {}

  get rows(): SchemaRow[] {
    return this.#rows ??= this.connection.all(
      `SELECT * FROM ${this.qualified("sqlite_schema")}`,
    ) as SchemaRow[];
  }

  /** By folded name. */
  get entries(): Map<string, Entry> {
    return this.#entries ??= entriesOf(this.rows);
  }

  /** What a message puts before the name of a table, which is nothing in the main database. */
  get prefix(): string {
    return this.connection.placeOf(this.name) === 0 ? "" : `${this.name}.`;
  }

  qualified(object: string): string {
    return `${quoteName(this.name)}.${quoteName(object)}`;
  }

  /** Whether a virtual table's or a view's SQL has this word. Quick, as it reads no other. */
  mentions(word: string): boolean {
    return this.connection.all(
      `SELECT 1 FROM ${
        this.qualified("sqlite_schema")
      } WHERE rootpage = 0 AND sql LIKE '%${word}%'`,
    ).length > 0;
  }

  /** None for a table that cannot be read, as when its module is missing. */
  columnsOf(table: string): ColumnRow[] {
    return this.#columns.getOrInsertComputed(foldName(table), () => {
      try {
        return this.#pragma("table_xinfo", table) as ColumnRow[];
      } catch (error) {
        if (hasCode(error, "sql_error", "corrupt")) return [];
        throw error;
      }
    });
  }

  /** Those that the connection has loaded at this moment. */
  indexesOf(table: string): StoredIndex[] {
    return (this.#pragma("index_list", table) as string[][]).map(([, name, , origin]) => ({
      name,
      origin,
      keys: this.#pragma("index_info", name).map(([, , column]) => foldName(`${column ?? ""}`)),
    }));
  }

  #pragma(name: string, subject: string): unknown[][] {
    return this.connection.all(`PRAGMA ${this.qualified(name)}(${quoteName(subject)})`);
  }
}
