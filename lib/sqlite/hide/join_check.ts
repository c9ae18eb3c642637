// The authorizer is not told of the columns that USING and NATURAL compare. So such a query is also
// compiled against stand-in tables, in which each hidden column is a mark that shows in the bytecode.
import { orSqlError, ToolError } from "../../errors.ts";
import { tableNamesIn } from "../../sql/mentions.ts";
import { parse, type Syntax, textOf } from "../../sql/parser.ts";
import { foldName } from "../../sql/tokens.ts";
import { programOf } from "../ffi/query_plan.ts";
import { throughViews } from "./mentions.ts";
import { type HiddenColumn, type SecretFile, StandInTables } from "./stand_in_tables.ts";

/** A keyword cannot be spelt in any other way. It can follow a digit, as in ?1USING. */
const MAY_JOIN_BY_NAME = /(?<![a-z_])(using|natural)(?!\w)/i;

export class JoinCheck {
  #standIns?: StandInTables;
  readonly #viewsMayJoinByName: boolean;

  constructor(readonly files: SecretFile[]) {
    this.#viewsMayJoinByName = files.some(({ stored }) =>
      stored.entries.values().some(({ kind, sql }) => kind === "view" && MAY_JOIN_BY_NAME.test(sql))
    );
  }

  /** A hidden column that the query joins on, if any. Throws if that cannot be told. */
  joinedColumn(sql: string): HiddenColumn | undefined {
    if (this.files.every(({ hidden }) => hidden.columns.size === 0)) return;
    if (!this.#viewsMayJoinByName && !MAY_JOIN_BY_NAME.test(sql)) return;
    const { scratch, marks } = this.#standIns ??= new StandInTables(
      this.files[0].stored.connection.names,
    );
    const tree = parse(sql);
    if (!tree) throw unproven();
    // The tree only says which stand-ins to make. If it misses one, the query does not compile.
    const named = Map.groupBy(tableNamesIn(tree), ({ dbName }) => scratch.placeOf(dbName?.text));
    const bodies = this.files.flatMap((file, place) => this.#standIn(file, named.get(place) ?? []));
    for (const query of [sql, ...bodies]) {
      const program = orSqlError(() => programOf(scratch, { sql: query }));
      if (program instanceof ToolError) throw unproven();
      const marked = program.find(({ p4 }) => marks.has(p4));
      if (marked) return marks.get(marked.p4);
    }
  }

  close(): void {
    this.#standIns?.scratch.close();
  }

  /**
   * Makes the stand-ins for these tables of a file. A view with hidden columns has a table for its
   * stand-in, so its own joins must be checked apart: gives the queries for that.
   */
  #standIn(file: SecretFile, names: Syntax.QualifiedName[]): string[] {
    const { stored, hidden } = file;
    const { tables, views } = throughViews(names.map((one) => foldName(one.objName.text)), stored);
    for (const name of tables.intersection(stored.entries)) {
      this.#standIns!.add(file, stored.entries.get(name)!);
    }
    return [...views].filter(([name]) => hidden.columns.has(name)).map(([name, select]) => {
      if (!select) throw unproven();
      const view = stored.entries.get(name)!;
      return this.#standIns!.bodyOf(file, view, textOf(select, view.sql));
    });
  }
}

function unproven(): ToolError {
  return new ToolError(
    "permission_denied",
    "This query cannot be shown to avoid the hidden columns.",
    { hint: "Make it simpler, and join with ON instead of USING or NATURAL." },
  );
}
