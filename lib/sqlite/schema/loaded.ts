import { hasCode, ToolError } from "../../errors.ts";
import { tablesNamedIn } from "../../sql/mentions.ts";
import { parse } from "../../sql/parser.ts";
import { foldName } from "../../sql/tokens.ts";
import { Connection } from "../ffi/connection.ts";
import { MISREADS_TRIGRAMS } from "../functions/trigram_filter.ts";
import type { Access } from "./access.ts";
import { FileSchema } from "./file_schema.ts";
import { unusableIndexes } from "./indexes.ts";
import { forgetSchema, reloadSchema } from "./reload.ts";
import { StoredSchema } from "./stored.ts";
import { straySubject, strayTableIn } from "./strays.ts";
import { type Unparsable, unparsableIn } from "./unparsable.ts";

/**
 * The schema that a connection compiles against: those of its files, less what SQLite cannot parse,
 * must not use or may not show. Most files lack nothing, and are loaded once, as SQLite would.
 */
export class LoadedSchema {
  /** In the order of the connection's names. */
  readonly files: FileSchema[];
  /** Not even a pragma may see what is left out. Set it before the first statement. */
  isSecret = false;
  /** A file may have a trigram index, which this library misreads. */
  hasFaultyTrigrams = false;
  /** Unset while a load is under way, which may be interrupted. */
  #loaded?: "declared" | "amended" = "declared";

  constructor(readonly connection: Connection) {
    try {
      this.files = this.#survey();
    } catch (error) {
      forgetSchema(connection, false);
      throw error;
    }
  }

  /** Call before compiling the SQL, while no statement runs. */
  loadFor(sql: string): void {
    if (this.files.every((file) => file.lacksNothing)) return;
    const amended = this.files.map((file) => file.amendedRows());
    if (amended.every(({ amendments }) => amendments.length === 0)) return;
    const wanted = !this.isSecret && this.#onlyDescribes(sql) ? "declared" : "amended";
    if (wanted === this.#loaded) return;

    this.#loaded = undefined;
    reloadSchema(this.connection, wanted === "amended" ? amended : []);
    for (const file of wanted === "amended" ? this.files : []) file.requireKeptIndexes();
    this.#loaded = wanted;
  }

  /** Call once the SQL has compiled. */
  requireTablesInPlace(sql: string): void {
    const stray = this.files.length > 1 && strayTableIn(sql, this.files);
    if (stray) throw stray;
  }

  /** The authorizer asks this in the middle of compiling, so it runs no SQL. */
  objectionTo(access: Access): ToolError | undefined {
    if (access.kind !== "pragma") return;
    const stray = access.schema === undefined && straySubject(access.subject, this.files);
    if (stray) return stray;
    if (!/^(integrity|quick)_check$/.test(access.name)) return;
    // A check of the whole file would report the pages of what is not loaded as damage.
    const isWhole = this.#loaded === "declared" &&
      this.files.every(({ unparsable }) => unparsable.every(({ row }) => row[3] === 0));
    const namesTable = !/^[-+]?\d*$/.test(access.subject);
    if (isWhole || namesTable) return;
    return new ToolError("sql_error", "This SQLite cannot load, and so check, all of the file.", {
      hint: `Check one table at a time, as in PRAGMA ${access.name}(name).`,
    });
  }

  /** The real reason, if SQLite has missed something that a file has. */
  explain(error: unknown): ToolError | undefined {
    const missed = hasCode(error, "sql_error") &&
      /^no such (table|index): (.*)/s.exec(error.message);
    if (!missed) return;
    const [kind, name] = [missed[1], foldName(missed[2])];
    for (const [place, file] of this.files.entries()) {
      // An index is never written with its database.
      const prefixes = [
        ...place === 0 || kind === "index" ? ["", "main."] : [],
        `${foldName(file.stored.name)}.`,
      ];
      for (const prefix of prefixes.filter((one) => name.startsWith(one))) {
        const absence = file.absenceOf(kind, name.slice(prefix.length));
        if (absence) return absence.error;
      }
    }
  }

  #survey(): FileSchema[] {
    const all = this.connection.names.map((name) => new StoredSchema(this.connection, name));
    try {
      return all.map((stored) => this.#surveyOf(stored, []));
    } catch (error) {
      if (!hasCode(error, "corrupt")) throw error;
      reloadSchema(this.connection);
      const unparsable = all.map(unparsableIn);
      if (unparsable.includes(undefined) || unparsable.flat().length === 0) throw error;
      return all.map((stored, place) => this.#surveyOf(stored, unparsable[place]!));
    }
  }

  #surveyOf(stored: StoredSchema, unparsable: Unparsable[]): FileSchema {
    const file = new FileSchema(stored, unparsable);
    for (const { name, table, reason } of unusableIndexes(stored)) {
      const error = new ToolError("sql_error", `The index ${name} cannot be used: ${reason}`);
      file.leaveOut({ kind: "index", name, table, error });
    }
    // pragma_table_info() would miss the module only as it runs, which is too late to add it.
    const module = Connection.extension?.module;
    if (module && stored.mentions(module)) this.connection.addExtension();
    this.hasFaultyTrigrams ||= MISREADS_TRIGRAMS && stored.mentions("trigram");
    // The authorizer will need the rows to tell strays, and cannot read them itself.
    if (this.connection.names.length > 1) void stored.rows;
    return file;
  }

  /** A pragma that is asked about an index, or checks the file, should find the file as it is. */
  #onlyDescribes(sql: string): boolean {
    const tree = /pragma/i.test(sql) && parse(sql);
    const named = tree && tablesNamedIn(tree);
    return named ? this.files.every(({ stored }) => named.isDisjointFrom(stored.entries)) : false;
  }
}
