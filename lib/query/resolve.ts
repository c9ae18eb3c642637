import { valuesByToken } from "../sql/parameters.ts";
import type { Syntax } from "../sql/parser.ts";
import { quotedWordsIn } from "../sql/quoted_words.ts";
import { tokenize } from "../sql/tokens.ts";
import type { Query } from "../sql/values.ts";
import { readingPartOf } from "../sql/writes.ts";
import type { Resolution, TableLookup } from "./context.ts";
import type { Model } from "./model.ts";
import { resolveSelect } from "./resolve_select.ts";

export type { TableLookup };

/** `*` over CTEs and views can make a short text stand for any number of columns. */
const MOST_WORK = 60_000;
const DEEPEST_NESTING = 40;

/** The model of a SELECT, or of the part of a write that reads. Nothing for one of an insane size. */
export function resolve(
  tree: Syntax.Stmt,
  query: Query,
  tableNamed: TableLookup,
): Model | undefined {
  const statement = tree.type === "ExplainStmt" ? tree.stmt : tree;
  const select = statement.type === "SelectStmt" ? statement.body : readingPartOf(statement);
  if (!select) return;
  let work = 0;
  const resolution: Resolution = {
    model: { scopes: [], tables: [], unknowns: [], commonTables: [] },
    tableNamed,
    values: valuesIn(statement, query),
    views: new Map(),
    select(node, context, use, begun) {
      resolution.spend(context.within.length < DEEPEST_NESTING ? 10 : Infinity);
      return resolveSelect(node, context, use, begun);
    },
    spend(units) {
      if ((work += units) > MOST_WORK) throw new RangeError("The query is too large to model.");
    },
  };
  const script = { sql: query.sql, leaves: [] };
  const context = { resolution, script, commonTables: new Map(), withs: [], sight: [], within: [] };
  try {
    const root = resolution.select(select, context, "statement");
    const into = statement.type === "InsertStmt" && statement.tblName;
    const target = into && tableNamed(into.objName.text, into.dbName?.text);
    if (target && !resolution.model.tables.includes(target)) resolution.model.tables.push(target);
    for (const { leaves } of new Set(resolution.model.scopes.map((scope) => scope.script))) {
      leaves.sort((a, b) => a.start - b.start);
    }
    return { ...resolution.model, root };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
}

function valuesIn(statement: Syntax.Stmt, { sql, params }: Query): Resolution["values"] {
  const values: Resolution["values"] = new Map();
  for (const { node, mayBeText } of quotedWordsIn(statement, sql)) {
    if (mayBeText) values.set(node.span.offset, node.name);
  }
  const bound = params ? valuesByToken(tokenize(sql), params) : [];
  for (const [{ start }, value] of bound) values.set(start, value);
  return values;
}
