// Indexes that no query may use, and how to load a table without them.
import { tableBodyOf } from "../../schema/ddl.ts";
import { endOf, type Syntax } from "../../sql/parser.ts";
import { foldName, spell, tokenize } from "../../sql/tokens.ts";
import { type Amendment, omission } from "./reload.ts";
import type { StoredIndex, StoredSchema } from "./stored.ts";

/** Every file is asked this, so it is one quick query that few indexes answer to. */
const suspectsIn = (schema: string): string => `
  SELECT name, tbl_name FROM ${schema} WHERE type = 'index' AND (
    sql GLOB '*(*(*' OR sql LIKE '%collate%' OR tbl_name COLLATE NOCASE IN (
      SELECT name FROM ${schema} WHERE sql LIKE '%collate%'
        AND replace(lower(sql), 'collate nocase', '') LIKE '%collate%'))`;

/**
 * The indexes that need a function or a collation that is missing, each with SQLite's reason. One
 * cannot be opened, or may not hold what SQLite takes it to: libSQL leaves a vector index empty.
 */
export function unusableIndexes(
  stored: StoredSchema,
): { name: string; table: string; reason: string }[] {
  const { connection } = stored;
  const suspects = connection.all(suspectsIn(stored.qualified("sqlite_schema"))) as string[][];
  return suspects.flatMap(([name, table]) => {
    // Compiled and never run: rebuilding an index takes all that defines it.
    const error = connection.compileErrorOf(`REINDEX ${stored.qualified(name)}`);
    return error ? { name, table, reason: error.message } : [];
  });
}

/** What loads a table without the indexes so named, and the indexes that it should then have. */
export function withoutIndexes(
  stored: StoredSchema,
  table: string,
  names: Set<string>,
): { amendments: Amendment[]; kept: StoredIndex[] } {
  const rows = stored.rows.filter((row) => row[0] !== "trigger" && foldName(row[2]) === table);
  const rowOf = (name: string) => rows.find((row) => foldName(row[1]) === foldName(name));
  const indexes = stored.indexesOf(table);
  const named = indexes.filter(({ name }) => names.has(foldName(name)));
  // Constraints are told apart by their columns. The key of a table WITHOUT ROWID has no row.
  const automatic = indexes.filter((index) =>
    index.origin !== "c" && rowOf(index.name) &&
    named.some(({ origin, keys }) => origin !== "c" && sameKeys(keys, index.keys))
  );
  const barred = new Set([...named.filter(({ origin }) => origin === "c"), ...automatic]);
  const amendments = [...barred].map(({ name }) => omission(rowOf(name)!));
  if (automatic.length > 0) {
    const row = rowOf(table)!;
    amendments.push({ row, cell: "sql", text: withoutConstraints(row[4]!, automatic) });
  }

  // Automatic indexes are numbered as their constraints come, so the later ones move up.
  const numberOf = ({ name }: StoredIndex): number => Number(/\d+$/.exec(name));
  const kept = indexes.filter((index) => !barred.has(index)).map((index) => {
    const gone = automatic.filter((one) => numberOf(one) < numberOf(index)).length;
    if (index.origin === "c" || gone === 0) return index;
    const name = index.name.replace(/\d+$/, `${numberOf(index) - gone}`);
    const row = rowOf(index.name);
    if (row) amendments.push({ row, cell: "name", text: name });
    return { ...index, name };
  });
  return { amendments, kept };
}

/** Puts a constraint that asks nothing in the place of each that makes one of these indexes. */
function withoutConstraints(stored: string, indexes: StoredIndex[]): string {
  // Comments go first: one in another encoding would grow on its way back.
  let sql = spell(tokenize(stored));
  const body = tableBodyOf(sql);
  const constraints = [
    ...(body?.columns ?? []).flatMap(({ colName, constraints }) =>
      constraints.map(({ constraint }) => ({ constraint, keys: [colName.text], blank: "NULL " }))
    ),
    ...(body?.constraints ?? []).map(({ constraint }) => ({
      constraint,
      keys: "columns" in constraint ? constraint.columns.map(keyOf) : [],
      blank: "CHECK(1)",
    })),
  ];
  for (const { constraint, keys, blank } of constraints.reverse()) {
    const isBarred = indexes.some((index) =>
      sameKeys(index.keys, keys.map(foldName)) &&
      (constraint.type.startsWith("Unique") ||
        constraint.type.startsWith("PrimaryKey") && index.origin === "pk")
    );
    if (isBarred) sql = sql.slice(0, constraint.span.offset) + blank + sql.slice(endOf(constraint));
  }
  return sql;
}

/** The column in a term of UNIQUE (…), which may also be written as a text. */
function keyOf(node: Syntax.AstNode): string {
  if (node.type === "SortedColumn" || node.type === "CollateExpr") return keyOf(node.expr);
  if (node.type === "ParenthesizedExpr") return keyOf(node.exprs[0]);
  return node.type === "Id" ? node.name : node.type === "StringLiteral" ? node.value : "";
}

function sameKeys(a: string[], b: string[]): boolean {
  return a.length === b.length && a.every((key, at) => key === b[at]);
}
