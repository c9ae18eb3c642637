import { hasCode, ToolError } from "../errors.ts";
import type { Connection } from "./connection.ts";
import {
  columnsOf,
  type HiddenSet,
  isVirtual,
  namesIn,
  readSchema,
  resolveHidden,
  type SchemaObject,
} from "./hidden_set.ts";
import { withoutExplain } from "./query_plan.ts";
import { openScratch } from "./scratch.ts";
import { foldName, quoteName, quoteText } from "./tokens.ts";

const MARK = "sqlite-mcp-server hidden ";

/** Enforces --hide on one connection. Its methods run the server's own SQL there, unchecked. */
export class Hiding {
  readonly set: HiddenSet;
  readonly #relations: Map<string, SchemaObject>;

  constructor(readonly connection: Connection, rules: string[]) {
    const schema = readSchema(connection);
    this.set = resolveHidden(connection, schema, rules);
    this.#relations = new Map(
      schema.filter(({ name, table }) => name === table).filter(({ type }) => type !== "trigger")
        .map((one) => [one.name, one]),
    );
  }

  covers(table: string, column: string): boolean {
    const name = foldName(table);
    return this.set.tables.has(name) ||
      (this.set.columns.get(name)?.has(foldName(column)) ?? false);
  }

  refusal(table: string, column: string): ToolError {
    if (column === "" || this.set.tables.has(foldName(table))) {
      return new ToolError("permission_denied", `${table} is hidden from this server.`, {
        hint: "Nothing of it may be read.",
      });
    }
    const readable = columnsOf(this.connection, table).filter((name) => !this.covers(table, name));
    return new ToolError("permission_denied", `${table}.${column} is hidden from this server.`, {
      hint: `The columns of ${table} that may be read are ${readable.join(", ")}.`,
    });
  }

  /**
   * The authorizer is not told of columns that USING and NATURAL compare. So such a query is also
   * compiled against stand-ins whose hidden columns are marks, and SQLite shows if it uses one.
   */
  checkBeyondAuthorizer(sql: string): void {
    const names = namesIn(sql);
    for (const name of names) {
      const relation = this.#relations.get(name);
      if (relation?.type === "view") namesIn(relation.sql).forEach((inner) => names.add(inner));
    }
    if (names.has("indexed") && !names.isDisjointFrom(this.set.indexes)) {
      throw new ToolError("permission_denied", "That index holds a hidden column.", {
        hint: "Leave out INDEXED BY.",
      });
    }
    const touchesHidden = !names.isDisjointFrom(this.set.tables) ||
      !names.isDisjointFrom(this.set.columns);
    if (
      !touchesHidden || !names.has("using") && !names.has("natural") || /^\s*pragma\b/i.test(sql)
    ) return;

    using scratch = openScratch();
    try {
      for (const name of names) for (const statement of this.#standIn(name)) scratch.all(statement);
      const operands = scratch.all(`EXPLAIN ${withoutExplain(sql)}`).map((instruction) =>
        String(instruction[5])
      );
      const mark = operands.find((operand) => operand.startsWith(MARK));
      if (mark) throw this.refusal(...JSON.parse(mark.slice(MARK.length)) as [string, string]);
    } catch (error) {
      if (!hasCode(error, "sql_error")) throw error;
      const table = error.message.split(MARK)[1];
      throw table !== undefined ? this.refusal(table, "") : new ToolError(
        "permission_denied",
        "This join cannot be shown to avoid the hidden columns.",
        {
          hint: "Join with ON instead of USING or NATURAL.",
        },
      );
    }
  }

  #standIn(name: string): string[] {
    if (this.set.tables.has(name)) {
      // SQLite keeps its own prefix to itself, so those tables get no stand-in and fail to resolve.
      return name.startsWith("sqlite_")
        ? []
        : [`CREATE VIEW ${quoteName(name)} AS SELECT * FROM ${quoteName(MARK + name)}`];
    }
    const relation = this.#relations.get(name);
    if (!relation || name.startsWith("sqlite_")) return [];
    if (isVirtual(relation) || relation.type === "view" && !this.set.columns.has(name)) {
      return [relation.sql];
    }
    const columns = columnsOf(this.connection, name).map((column) =>
      quoteName(column) +
      (this.covers(name, column) ? ` AS (${quoteText(MARK + JSON.stringify([name, column]))})` : "")
    );
    return [`CREATE TABLE IF NOT EXISTS ${quoteName(name)} (${columns})`];
  }
}
