// deno task demo: starts the real server on the sample database and walks through its tools.
import { sampleDatabase } from "./support/sample.ts";
import { type Json, serverCommand, Session } from "./support/session.ts";
import { ENDLESS } from "./support/sql.ts";

const path = sampleDatabase();
const command = serverCommand({ read: [path], args: [path] });
console.log(`Starting: deno ${command.slice(1).join(" ")}`);
await using session = await Session.start(command, { clientName: "demo" });

async function step(
  title: string,
  tool: string,
  args: object,
  show: (reply: Json) => void,
): Promise<void> {
  console.log(
    `\n%c${title}\n%c${tool} ${JSON.stringify(args)}`,
    "font-weight: bold",
    "color: gray",
  );
  show(await session.reply(tool, args));
}

const showFailure = ({ code, reason, hint }: Json): void =>
  console.log(`${code}: ${reason}\n${hint}`);
const showRows = ({ columns, rows }: Json): void =>
  console.table(
    rows.map((row: Json[]) => Object.fromEntries(row.map((cell, at) => [columns[at], cell]))),
  );

const sql = "SELECT title, count(*) AS rentals FROM film JOIN rental USING (film_id) " +
  "WHERE rating = ? GROUP BY title ORDER BY rentals DESC LIMIT 3";

await step("Connect", "connect_database", { db_url: path }, ({ tables }) => console.table(tables));
await step("Find the tables for a question", "search_database", {
  query: "which actors play in comedy films",
  limit: 4,
}, ({ values, joins }) => console.log(values, joins));
await step(
  "Read the schema",
  "get_schema_summary",
  { format: "compact" },
  ({ schema }) => console.log(schema),
);
await step(
  "Read one table's DDL",
  "get_ddl",
  { tables: ["rental"] },
  ({ ddls }) => console.log(ddls[0].create_sql),
);
await step(
  "Check a query",
  "explain_sql",
  { sql, params: ["PG"] },
  ({ plan }) => console.log(plan),
);
await step("Run it", "execute_sql", { sql, params: ["PG"] }, showRows);
await step(
  "An error carries its fix",
  "execute_sql",
  { sql: "SELECT city FROM rental" },
  showFailure,
);
await step("A write is refused", "execute_sql", { sql: "DELETE FROM rental" }, showFailure);
await step(
  "A slow query is stopped",
  "execute_sql",
  { sql: ENDLESS, timeout_ms: 200 },
  showFailure,
);

const records = session.stderr.split("\n").filter((line) => line.startsWith("{"));
console.log("\n%cEvery call is audited. The first record:", "font-weight: bold");
console.log(records[0]);
