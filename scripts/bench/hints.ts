// What the errors say about the queries that five language models got wrong.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { DATA, readJsonLines } from "../support/folders.ts";
import { Session } from "../support/session.ts";
import { percent, table } from "./report.ts";
import { copyOf, ourCommand } from "./workspace.ts";

/** Hints that only point at a place or a list, and so do not count as specific. */
const GENERIC =
  /^(At line|PRAGMA function_list|search_database finds|The tables are|\S+ has \S+, )/;

export async function benchHints(): Promise<void> {
  const queries = readJsonLines<{ db: string; sql: string }>(join(DATA, "bird_model_sql.jsonl"));
  const tally = { failures: 0, specific: 0, misplaced: 0, ownerNamed: 0 };
  for (const [name, group] of Map.groupBy(queries, ({ db }) => db)) {
    const path = copyOf(join(DATA, "bird", `${name}.sqlite`), "copy");
    using reader = new DatabaseSync(path, { readOnly: true });
    const owners = reader.prepare(
      "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND lower(c.name) = lower(?)",
    );
    await using session = await Session.start(ourCommand([path]));
    for (const { sql } of group) {
      const { ok, reason, hint = "" } = await session.reply("execute_sql", { sql });
      if (ok !== false) continue;
      tally.failures++;
      if (hint !== "" && !GENERIC.test(hint)) tally.specific++;
      else if (Deno.env.has("VERBOSE")) console.error(reason, "|", hint);
      const column = /^(?:no such column|ambiguous column name): (?:\w+\.)?(.*)/.exec(reason)?.[1];
      const tables = column ? owners.all(column).map((owner) => owner.name as string) : [];
      if (tables.length === 0) continue;
      tally.misplaced++;
      if (tables.some((owner) => new RegExp(`\\b${owner}\\b`, "i").test(hint))) tally.ownerNamed++;
      else if (Deno.env.has("VERBOSE")) console.error("OWNER", reason, "|", hint);
    }
  }
  const row = table(`Hints on ${queries.length} queries by language models`, "", "measured");
  row(
    "misplaced or ambiguous columns whose owning table is named",
    percent(tally.ownerNamed, tally.misplaced),
  );
  row("failures with a specific hint", percent(tally.specific, tally.failures));
}
