// Whether stored SQL could read hidden data. It goes by names alone, which errs on the safe side.
import { type HiddenSet, isHidden } from "../../schema/hidden.ts";
import { ROWID_NAMES } from "../../schema/table.ts";
import { columnsNamedIn, tablesNamedIn } from "../../sql/mentions.ts";
import { nodesIn, parse, type Syntax } from "../../sql/parser.ts";
import type { StoredSchema } from "../schema/stored.ts";

/** A bit of the parser's join type. */
const NATURAL = 4;

/** Folded names. */
export interface Mentions {
  tables: Iterable<string>;
  columns?: Iterable<string>;
  trees?: Syntax.AstNode[];
}

/** The tables and all that their views read, with each view's tree if the parser can read it. */
export function throughViews(
  tables: Iterable<string>,
  { entries }: StoredSchema,
): { tables: Set<string>; views: Map<string, Syntax.Select | undefined> } {
  const reached = new Set(tables);
  const views = new Map<string, Syntax.Select | undefined>();
  for (const name of reached) {
    if (entries.get(name)?.kind !== "view") continue;
    const tree = parse(entries.get(name)!.sql);
    const select = tree?.type === "CreateViewStmt" ? tree.select : undefined;
    views.set(name, select);
    for (const table of select ? tablesNamedIn(select) : []) reached.add(table);
  }
  return { tables: reached, views };
}

export function mayReadHidden(
  { tables: own, columns: listed = [], trees: given = [] }: Mentions,
  stored: StoredSchema,
  hidden: HiddenSet,
): boolean {
  const named = given.flatMap((tree) => [...tablesNamedIn(tree)]);
  const { tables, views } = throughViews([...own, ...named], stored);
  const trees = [...given, ...views.values()];
  if (!trees.every((tree) => tree !== undefined)) return true;
  const columns = new Set([...listed, ...trees.flatMap((tree) => [...columnsNamedIn(tree)])]);
  const takesAll = trees.flatMap(nodesIn).some(takesUnnamedColumns);
  const takesRowid = ROWID_NAMES.some((name) => columns.has(name));
  return tables.values().some((table) => {
    const secrets = hidden.columns.get(table);
    if (!secrets || hidden.tables.has(table)) return hidden.tables.has(table);
    return takesAll || !secrets.isDisjointFrom(columns) ||
      takesRowid && hasHiddenRowid(table, stored, hidden);
  });
}

export function hasHiddenRowid(table: string, stored: StoredSchema, hidden: HiddenSet): boolean {
  return stored.columnsOf(table).some(([, name, type, , , keyPosition]) =>
    keyPosition > 0 && /^integer$/i.test(type) && isHidden(hidden, table, name)
  );
}

function takesUnnamedColumns(node: Syntax.AstNode): boolean {
  return node.type.endsWith("StarResultColumn") || node.type === "InTableExpr" ||
    node.type === "TypedJoinJoinOperator" && ((node.joinType ?? 0) & NATURAL) !== 0;
}
