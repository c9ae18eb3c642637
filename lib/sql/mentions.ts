// The names of tables and columns in a parse tree, without a schema to say what they mean.
import { childrenOf, nodesIn, type Syntax } from "./parser.ts";
import { foldName } from "./tokens.ts";

/** The names that SQLite will look up as tables, which those of CTEs are not. */
export function tableNamesIn(
  node: Syntax.AstNode,
  commonTables: ReadonlySet<string> = new Set(),
): Syntax.QualifiedName[] {
  if (node.type === "PragmaStmt") return [];
  if (node.type === "QualifiedName") {
    return node.dbName || !commonTables.has(foldName(node.objName.text)) ? [node] : [];
  }
  const own = "with" in node && node.with?.ctes.map(({ tblName }) => foldName(tblName.text));
  const inSight = own ? commonTables.union(new Set(own)) : commonTables;
  return childrenOf(node).flatMap((child) => tableNamesIn(child, inSight));
}

/** The folded names of the columns that a piece of SQL mentions, whatever their tables. */
export function columnsNamedIn(root: Syntax.AstNode): Set<string> {
  return new Set(
    nodesIn(root).flatMap((node) =>
      node.type === "UsingJoinConstraint"
        ? node.columns.map(({ text }) => text)
        : columnNameOf(node) ?? []
    ).map(foldName),
  );
}

/** The folded names that a piece of SQL has where a table goes. Some may be those of its CTEs. */
export function tablesNamedIn(root: Syntax.AstNode): Set<string> {
  return new Set(
    nodesIn(root).flatMap((node) =>
      node.type === "QualifiedName" ? foldName(node.objName.text) : []
    ),
  );
}

export function columnNameOf(node: Syntax.AstNode): string | undefined {
  if (node.type === "Id") return node.name;
  if (node.type === "QualifiedExpr") return node.column.text;
}
