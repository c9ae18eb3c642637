// A virtual table can hold a copy of anything, or read the file's very pages. With anything hidden,
// one is readable only if its module is listed here and the schema shows where its data comes from.
import type { HiddenSet } from "../../schema/hidden.ts";
import type { Entry } from "../../schema/table.ts";
import { moduleOf, STORING_MODULES } from "../../schema/virtual.ts";
import { nodesIn, parse, type Syntax } from "../../sql/parser.ts";
import { foldName, tokenize, unquote } from "../../sql/tokens.ts";
import type { Connection } from "../ffi/connection.ts";
import { cString, sqlite } from "../ffi/symbols.ts";
import { isUnshown } from "../schema/columns.ts";
import type { StoredSchema } from "../schema/stored.ts";
import { mayReadHidden } from "./mentions.ts";

/** They read the full-text table that their arguments name. */
const VOCABULARIES = ["fts4aux", "fts5vocab"];
/** They read only their arguments, or a pragma that the authorizer is asked about. */
const FUNCTIONS = /^(jsonb?_(each|tree)|vec_each|generate_series|fts3tokenize|pragma_\w+)$/;

/** Takes every other module from the connection, so that nothing reaches it. Gives their names. */
export function dropUnlistedModules(connection: Connection): string[] {
  const unlisted = (connection.all("PRAGMA module_list").flat() as string[]).filter((name) =>
    !STORING_MODULES.includes(name) && !VOCABULARIES.includes(name) && !FUNCTIONS.test(name)
  );
  for (const name of unlisted) {
    sqlite.sqlite3_create_module(connection.handle, cString(name), null, null);
  }
  return unlisted;
}

export function isKnownSafe(table: Entry, stored: StoredSchema, hidden: HiddenSet): boolean {
  const { name: module, args } = moduleOf(table);
  if (FUNCTIONS.test(module)) return true;
  const values = args.map(valueOf);
  if (VOCABULARIES.includes(module)) return !mayReadHidden({ tables: values }, stored, hidden);
  const columns = stored.columnsOf(table.name);
  const feeds = feedsOf(table, stored);
  if (!STORING_MODULES.includes(module) || columns.length === 0 || !feeds) return false;
  if (feeds.some((feed) => mayReadHidden(feed, stored, hidden))) return false;

  const content = /^fts[45]$/.test(module) &&
    values[args.findLastIndex((arg) => /^content=/i.test(arg))];
  if (content) {
    const read = ["rowid", ...values, ...columns.map(([, name]) => foldName(name))];
    return stored.entries.has(content) &&
      !mayReadHidden({ tables: [content], columns: read }, stored, hidden);
  }
  const shown = columns.filter((row) => !isUnshown(row)).map(([, name]) => foldName(name));
  const filled = feeds.flatMap(({ writes }) => writes)
    .flatMap((write) => columnsFilledBy(write, shown));
  return shown.every((name) => filled.includes(name));
}

/** An argument is a name or `option=value`. Gives what it may name, folded. */
function valueOf(arg: string): string {
  const value = arg.replace(/^\w+=/, "");
  return foldName(/^["'`[]/.test(value) ? unquote(tokenize(value)[0]) : value);
}

interface Feed {
  /** The trigger's own table. */
  tables: string[];
  /** All that decides what it writes. */
  trees: Syntax.AstNode[];
  /** Its writes of stored data. A view's trigger has none, as the application gives it its rows. */
  writes: Syntax.TriggerCmd[];
}

/** The triggers that write to the table. Nothing if one that might cannot be parsed. */
function feedsOf({ name }: Entry, stored: StoredSchema): Feed[] | undefined {
  const feeds: Feed[] = [];
  for (const trigger of triggersOf(stored)) {
    if (trigger?.type !== "CreateTriggerStmt") return;
    const { commands, whenClause, tblName, time } = trigger;
    const writes = commands.filter((command) =>
      "tblName" in command && foldName(command.tblName.objName.text) === foldName(name)
    );
    if (writes.length === 0) continue;
    const conditions = commands.filter(({ type }) => type === "SelectTriggerCmd");
    feeds.push({
      tables: [foldName(tblName.objName.text)],
      trees: [...writes, ...conditions, ...whenClause ? [whenClause] : []],
      writes: time === "InsteadOf" ? [] : writes,
    });
  }
  return feeds;
}

const triggers = new WeakMap<StoredSchema, (Syntax.Stmt | undefined)[]>();

function triggersOf(stored: StoredSchema): (Syntax.Stmt | undefined)[] {
  return triggers.getOrInsertComputed(
    stored,
    ({ rows }) => rows.filter(([type]) => type === "trigger").map((row) => parse(row[4]!)),
  );
}

/** A command that copies nothing, or leaves a column empty, leaves that to the application. */
function columnsFilledBy(command: Syntax.TriggerCmd, all: string[]): string[] {
  const copies = (root: Syntax.AstNode): boolean =>
    nodesIn(root).some(({ type }) => type === "QualifiedExpr" || type === "FromClause");
  const folded = (names: Syntax.DistinctNames): string[] => names.map(({ text }) => foldName(text));
  if (command.type === "UpdateTriggerCmd") {
    return command.sets.flatMap(({ colNames, expr }) => copies(expr) ? folded(colNames) : []);
  }
  if (command.type !== "InsertTriggerCmd" || !copies(command.select)) return [];
  const columns = command.colNames ? folded(command.colNames) : all;
  // To name the table as a column is to give it an order, such as 'delete'.
  if (columns.includes(foldName(command.tblName.objName.text))) return [];
  const { select } = command.select;
  const values = select.type === "SelectValues"
    ? select.values[0].values
    : select.columns.map((column) => "expr" in column ? column.expr : undefined);
  return columns.filter((_, at) => !isEmpty(values[at]));
}

function isEmpty(value: Syntax.Expr | undefined): boolean {
  return value?.type === "NullLiteral" || value?.type === "StringLiteral" && value.value === "";
}
