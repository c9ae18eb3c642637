// What a name in a FROM clause stands for: a CTE, a view or a stored table.
import type { Table } from "../schema/table.ts";
import { parse, type Syntax } from "../sql/parser.ts";
import { withTablesQualified } from "../sql/qualifiers.ts";
import { foldName } from "../sql/tokens.ts";
import type { CommonTable, Context } from "./context.ts";
import type { Field, Select, Source } from "./model.ts";
import { fieldsOf } from "./names.ts";

const viewTexts = new WeakMap<Table, { sql: string; tree?: Syntax.Stmt }>();

type Rows = Pick<Source, "name" | "database" | "table" | "select" | "fields">;

export function namedRows(
  { dbName, objName: { text: name } }: Syntax.QualifiedName,
  context: Context,
): Rows {
  const common = dbName ? undefined : context.commonTables.get(foldName(name));
  if (common) {
    const listed = common.node.columns?.map(({ colName }) => colName.text);
    return {
      ...derivedRows(commonSelect(common, context), listed),
      name: common.node.tblName.text,
    };
  }
  const { tableNamed, model } = context.resolution;
  const database = dbName?.text;
  const table = tableNamed(name, database);
  if (!table) return { name, database, fields: [] };
  if (!model.tables.includes(table)) model.tables.push(table);
  const select = table.kind === "view" ? viewSelect(table, context) : undefined;
  const stored = { name: table.name, database, table, fields: fieldsOf(table).shown };
  if (!select) return stored;
  // SQLite's names for a view's columns stand, unless some of them are hidden.
  const isWhole = table.columns.length === select.scopes[0]?.results.length;
  const names = table.columns.map((column) => column.name);
  const { fields } = derivedRows(select, isWhole ? names : undefined);
  return {
    ...stored,
    select,
    fields: isWhole ? fields : fields.filter((one) => names.includes(one.name)),
  };
}

/** `listed` names its columns in place of its results. A repeated name is numbered, as SQLite does. */
export function derivedRows(select: Select, listed?: string[]): Rows {
  const seen = new Map<string, number>();
  const names = listed ?? select.scopes[0]?.results.map(({ name }) => name) ?? [];
  const fields = names.map((name, position): Field => {
    const repeats = seen.get(foldName(name)) ?? 0;
    seen.set(foldName(name), repeats + 1);
    return { name: repeats > 0 ? `${name}:${repeats}` : name, position };
  });
  return { select, fields };
}

/** Resolved once, on first use, so that nested CTEs cannot multiply the work. */
function commonSelect(common: CommonTable, context: Context): Select {
  if (common.select && context.within.includes(common.select)) common.select.isRecursive = true;
  return common.select ?? context.resolution.select(
    common.node.select,
    { ...common.context, within: context.within },
    "table",
    (select) => common.select = select,
  );
}

function viewSelect(view: Table, { resolution, within }: Context): Select | undefined {
  if (resolution.views.has(view)) return resolution.views.get(view);
  resolution.views.set(view, undefined); // a view can be defined in a circle
  const { sql, tree } = viewTexts.getOrInsertComputed(view, ({ sql: stored, database }) => {
    const sql = database === undefined ? stored : withTablesQualified(stored, database);
    return { sql, tree: parse(sql) };
  });
  if (tree?.type !== "CreateViewStmt") return;
  const script = { sql, view, leaves: [] };
  const context = { resolution, script, commonTables: new Map(), withs: [], sight: [], within };
  resolution.views.set(view, resolution.select(tree.select, context, "table"));
  return resolution.views.get(view);
}
