// What the parts of the resolver share.
import type { Table } from "../schema/table.ts";
import { endOf, type Syntax } from "../sql/parser.ts";
import type { SqlValue } from "../sql/values.ts";
import type { Model, Scope, Script, Select, Span, Window } from "./model.ts";

/** A table, view or table-valued function, by its name and any database written before it. */
export type TableLookup = (name: string, database?: string) => Table | undefined;

export interface CommonTable {
  node: Syntax.CommonTableExpr;
  /** Where it was defined. */
  context: Context;
  select?: Select;
}

/** One statement being resolved. */
export interface Resolution {
  model: Omit<Model, "root">;
  tableNamed: TableLookup;
  /** The values of parameters and of double-quoted text in the caller's SQL, by offset. */
  values: Map<number, SqlValue>;
  views: Map<Table, Select | undefined>;
  /** `begun` sees the SELECT before its scopes are resolved, as one of them may read it. */
  select(
    node: Syntax.Select,
    context: Context,
    use: Select["use"],
    begun?: (select: Select) => void,
  ): Select;
  /** Counts work, and throws once there has been too much. */
  spend(units: number): void;
}

/** What can be seen from one place in the SQL. */
export interface Context {
  resolution: Resolution;
  script: Script;
  commonTables: ReadonlyMap<string, CommonTable>;
  withs: Span[];
  /** The scopes whose sources are in sight, innermost first. */
  sight: { scope: Scope; seesAliases: boolean }[];
  /** What the WINDOW clause of the innermost scope defines, by folded name. */
  windows?: ReadonlyMap<string, Window>;
  /** The SELECTs that it lies in. */
  within: Select[];
}

export function spanOf(node: Syntax.AstNode, script: Script): Span {
  return { script, start: node.span.offset, end: endOf(node) };
}

/** For what the query implies without writing it. */
export function impliedSpan(sql: string): Span {
  return { script: { sql, leaves: [] }, start: 0, end: sql.length };
}
