// V8 compiles a function when it is first called, which makes a first query take ten times as long
// as the next. So a server that has had no call yet answers some of its own. They read a database
// in memory, and of the user's first file only the schema.
import { AuditSummary } from "../audit/summary.ts";
import { catalogOf } from "../catalog/catalog.ts";
import { Caches } from "../databases/caches.ts";
import { Database } from "../databases/database.ts";
import { Pager } from "../databases/pager.ts";
import { Snapshot } from "../databases/snapshot.ts";
import { LIMITS } from "../limits.ts";
import { Deadline } from "../pool/deadline.ts";
import type { Pool } from "../pool/pool.ts";
import { Connection, READ_WRITE } from "../sqlite/ffi/connection.ts";
import { buildIn, type Image } from "../sqlite/ffi/image.ts";
import { ask } from "../door/ask.ts";
import { hasCsvName } from "../sqlite/file/kind.ts";
import { Client } from "./client.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Services } from "./services.ts";
import { defineTool } from "./tool.ts";
import { executeSql } from "./tools/execute_sql.ts";

const AFTER_MS = 200;
const MAIN_THREAD_MS = 100;
const FIRST_FILE_MS = 500;
const MOST_TABLES = 100;
const SCHEMA = [
  "CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT NOT NULL CHECK (name <> ''), day TEXT)",
  "CREATE TABLE b (a INTEGER REFERENCES a, x REAL, UNIQUE (a, x))",
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
   INSERT INTO a SELECT i, 'name ' || i, datetime(2460000 + i) FROM n`,
  "INSERT INTO b SELECT id, id / 4.0 FROM a",
];
const QUERY =
  `WITH c AS (SELECT name, date(day) AS d, sum(x) AS n, avg(id) FROM a JOIN b ON b.a = a.id
  WHERE id > 0 AND name <> 'x' GROUP BY id) SELECT *, rank() OVER (ORDER BY n) FROM c ORDER BY n LIMIT 1`;

/** The real tool, and then the description of the tables that the checks will want. */
const DESCRIBING = defineTool({
  ...executeSql,
  async run(args, call) {
    const reply = await executeSql.run(args, call);
    const database = call.database();
    const catalog = await catalogOf(database);
    await catalog.describe(database, catalog.select(undefined, true).slice(0, MOST_TABLES));
    return reply;
  },
});

export function rehearseSoon(services: Services): void {
  setTimeout(async () => {
    if (!services.pool.isUnused) return;
    // A failure costs only the time that it would save.
    await askSamples(services.pool).catch(() => {});
    await describeFirstFile(services).catch(() => {});
  }, AFTER_MS);
}

/** Twice on this thread and once on a worker. */
async function askSamples(pool: Pool): Promise<void> {
  const image = { bytes: sampleBytes(), stamp: "rehearsal", notices: [] };
  for (const mainThreadMs of [MAIN_THREAD_MS, MAIN_THREAD_MS, 0]) {
    await askSample(pool, image, mainThreadMs).catch(() => {});
  }
}

/** No client asked for it, so it has no audit record, and a file that is in use is left alone. */
async function describeFirstFile(services: Services): Promise<void> {
  const [first] = services.settings.databases;
  if (!first || hasCsvName(first[1])) return;
  const { mtime } = Deno.statSync(services.gate.admit(first[1]).path);
  if (Number(mtime) >= performance.timeOrigin) return;
  const unaudited = {
    ...services,
    audit: { write: () => Promise.resolve() },
    figures: new AuditSummary(1),
  };
  await new Dispatcher(unaudited, [DESCRIBING]).dispatch(new Client(services.settings), {
    name: DESCRIBING.name,
    arguments: { connection_id: first[0], sql: "SELECT 1", timeout_ms: FIRST_FILE_MS },
    signal: new AbortController().signal,
  });
}

async function askSample(pool: Pool, image: Image, mainThreadMs: number): Promise<void> {
  const targets = [{ name: "main", path: "", realPath: "", image }];
  const snapshot = new Snapshot(targets, pool, { account: {} }, { mainThreadMs });
  using deadline = new Deadline(LIMITS.timeoutMs);
  const database = new Database({ snapshot, caches: new Caches() }, deadline);
  const budget = { chars: LIMITS.replyChars, serialized: false };
  await ask(
    database,
    { sql: QUERY, page: 1, pageSize: LIMITS.pageRows, budget },
    (request) => new Pager().find("", database, request),
    ({ rowCount, page: { rows } }) => ({ rowCount, rows: () => JSON.parse(`[${rows}]`) }),
  ).finally(() => snapshot.close());
}

function sampleBytes(): Uint8Array<SharedArrayBuffer> {
  const room = new Uint8Array(new SharedArrayBuffer(64 << 10));
  using connection = new Connection(":memory:", READ_WRITE);
  buildIn(connection, room);
  for (const sql of SCHEMA) connection.all(sql);
  return room;
}
