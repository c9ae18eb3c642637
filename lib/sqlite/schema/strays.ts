// SQLite looks for a bare name in every attached file, so what it meant would depend on the rest of
// the SQL. Here a bare name means the connection's own file, and a qualified one the file it says.
import { ToolError } from "../../errors.ts";
import { spellName } from "../../schema/spelling.ts";
import { tableNamesIn } from "../../sql/mentions.ts";
import { parse } from "../../sql/parser.ts";
import { foldName, quoteText, tokenize, unquote } from "../../sql/tokens.ts";
import type { FileSchema } from "./file_schema.ts";

/** They take their database as an argument, and ignore one that is written before them. */
const ABOUT_A_FILE = /^(pragma_\w+|dbstat|sqlite_dbpage)$/i;

/** The error for a table that SQLite has taken from another file than the SQL says. */
export function strayTableIn(sql: string, [own, ...attached]: FileSchema[]): ToolError | undefined {
  for (const { database, name } of namesIn(sql)) {
    if (database === undefined) {
      if (!own.has(name) && attached.some((file) => file.has(name))) {
        return new ToolError("sql_error", `no such table: ${name}`);
      }
      continue;
    }
    const file = attached[own.stored.connection.placeOf(database) - 1];
    if (file && !file.has(name) && ABOUT_A_FILE.test(name)) {
      return new ToolError("sql_error", `${name} ignores the database written before it.`, {
        hint: `Give it as the last argument, as in pragma_table_info('t', ${quoteText(database)}).`,
      });
    }
  }
}

/** The same for the subject of a pragma that names no database. */
export function straySubject(
  name: string,
  [own, ...attached]: FileSchema[],
): ToolError | undefined {
  const has = (file: FileSchema): boolean =>
    file.stored.rows.some(([type, stored]) =>
      foldName(stored) === foldName(name) && !file.absenceOf(type === "view" ? "table" : type, name)
    );
  const holder = attached.find(has);
  if (!holder || has(own)) return;
  return new ToolError("sql_error", `no such table: ${name}`, {
    hint: `${spellName(holder.stored.name)} has one. Give the pragma that database's name.`,
  });
}

/** Where the parser cannot tell, any word may be a table. */
function namesIn(sql: string): { database?: string; name: string }[] {
  const tree = parse(sql);
  if (tree) {
    return tableNamesIn(tree).map((one) => ({
      database: one.dbName?.text,
      name: one.objName.text,
    }));
  }
  return tokenize(sql).flatMap((token, at, tokens) =>
    tokens[at + 1]?.text === "." ? [] : {
      database: tokens[at - 1]?.text === "." ? unquote(tokens[at - 2]) : undefined,
      name: unquote(token),
    }
  );
}
