// Which statements the quick lane may take. SQLite can be stopped only between instructions, so
// the cost of compiling, and of each instruction, must be known to be small.
import { childrenOf, nodesIn, parse, type Syntax } from "../sql/parser.ts";
import { foldName } from "../sql/tokens.ts";
import type { Instruction } from "../sqlite/ffi/query_plan.ts";
import { COSTLY, safeLengthFor } from "../sqlite/functions/costs.ts";
import type { Use } from "../sqlite/functions/uses.ts";

export const LONGEST_VALUE_BYTES = 32_768;
const LONGEST_SQL = 2_000;
const MOST_TABLES = 12;
const LARGEST_EXPANSION = 50_000;
/** Some dozens of rows pass between two looks at the clock. */
const MOST_STEPS_PER_ROW = 50_000;

const SCHEMA_PRAGMAS = new Set(["table_xinfo", "foreign_key_list", "index_list", "index_xinfo"]);

/** The nodes that can stand for something larger. */
const NAMING = new Set<string>([
  "Id",
  "QualifiedExpr",
  "QualifiedName",
  "StarResultColumn",
  "TableStarResultColumn",
]);

/** They take time in proportion to their input, and fail rather than cut a result that is too long. */
const LINEAR_FUNCTIONS = new Set(
  `abs avg coalesce count cume_dist date datetime dense_rank first_value group_concat hex ifnull iif
  julianday lag last_value lead length lower max min ntile nullif percent_rank rank round row_number
  strftime substr substring sum time total typeof upper`.split(/\s+/),
);

/** What the schema has under a name. */
export interface Named {
  /** A table or an index. A virtual table must be compiled even to be described. */
  isStored(name: string): boolean;
  viewSql(name: string): string | undefined;
}

/** Whether it is a query or a question about the schema, and sure to compile in a moment. */
export function compilesQuickly(sql: string, named: Named): boolean {
  const tree = shortTreeOf(sql);
  if (tree?.type !== "PragmaStmt") return tree?.type === "SelectStmt" && isSmall(tree.body, named);
  const subject = tree.body?.value;
  if (!SCHEMA_PRAGMAS.has(foldName(tree.name.objName.text)) || subject?.type !== "NameExpr") {
    return false;
  }
  const view = viewIn(named.viewSql(subject.name.text));
  return view ? isSmall(view, named) : named.isStored(subject.name.text);
}

function shortTreeOf(sql?: string): Syntax.Stmt | undefined {
  return sql !== undefined && sql.length <= LONGEST_SQL ? parse(sql) : undefined;
}

function viewIn(sql?: string): Syntax.Select | undefined {
  const tree = shortTreeOf(sql);
  return tree?.type === "CreateViewStmt" ? tree.select : undefined;
}

/** With each view that it names, as often as it names it. */
function isSmall(query: Syntax.Select, named: Named): boolean {
  const selects = [query];
  let [tables, expansion] = [0, 1];
  for (const select of selects) {
    for (const node of nodesIn(select).filter((node) => node.type === "QualifiedName")) {
      const sql = named.viewSql(node.objName.text);
      const view = viewIn(sql);
      if (++tables > MOST_TABLES || sql !== undefined && !view) return false;
      if (view) selects.push(view);
    }
    expansion *= expansionOf(select);
  }
  return expansion <= LARGEST_EXPANSION;
}

/**
 * A bound on the size of a query once SQLite has put each CTE, subquery column and alias in the
 * place of its name, which can take exponential time.
 */
function expansionOf(select: Syntax.Select): number {
  const own: Syntax.AstNode[] = childrenOf(select).filter(({ type }) => type !== "With");
  let nested = 0;
  for (const node of own) {
    for (const child of childrenOf(node)) {
      if (child.type === "Select") nested += expansionOf(child);
      else own.push(child);
    }
  }
  const names = own.filter(({ type }) => NAMING.has(type)).length;
  const aliases = own.flatMap((node) =>
    node.type === "ExprResultColumn" && node.alias ? foldName(node.alias.name.text) : []
  );
  const copies =
    nodesIn(select).filter((node) =>
      node.type === "Id" && aliases.includes(foldName(node.name)) ||
      node.type === "SortedColumn" || node.type === "NameOver"
    ).length;
  return (select.with?.ctes ?? []).reduce(
    (size, cte) => size * expansionOf(cte.select),
    (1 + names) * (1 + copies) * (1 + nested),
  );
}

/**
 * The length of value up to which the functions that a program calls are quick, if there is one.
 * The authorizer could not tell, as it never hears of those in a generated column.
 */
export function quickLengthFor(program: Instruction[], uses: () => Use[]): number | undefined {
  const others = program.filter(({ opcode }) => /^(Function|PureFunc|AggStep)/.test(opcode))
    .map(({ p4 }) => String(p4).split("(")[0]).filter((name) => !LINEAR_FUNCTIONS.has(name));
  if (others.length === 0) return LONGEST_VALUE_BYTES;
  if (!others.every((name) => COSTLY.names.includes(name))) return;
  return Math.min(LONGEST_VALUE_BYTES, safeLengthFor(uses(), MOST_STEPS_PER_ROW));
}
