// deno task soak [CALLS] [SEED]: mixed calls, timeouts and cancellations against live writers.
import { deepStrictEqual, equal, ok } from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import type { AuditRecord } from "../lib/audit/log.ts";
import { Folder, readJsonLines, ROOT } from "./support/folders.ts";
import { CAN_INSPECT, openFiles, residentMb } from "./support/process_usage.ts";
import { Random } from "./support/random.ts";
import { type Json } from "./support/session.ts";
import { splitCount, startSplitting } from "./support/splitting.ts";
import { ENDLESS } from "./support/sql.ts";

const [CALLS = 20_000, SEED = 1] = Deno.args.map(Number);
const [ACCOUNTS, TOTAL, LANES, READING_LANES, ROUNDS] = [2_000, 2_000_000, 9, 3, 4];
const CALLS_ALONE = CALLS / 20;
const MOST_GROWTH_MB = 30;
const LONG_READ =
  'SELECT sum(a.balance) FROM "delete".account a CROSS JOIN account b ON b.id <= 100';
const ENDLESS_IN_RANGES = `SELECT sum(a.balance) FROM account a CROSS JOIN account b ON b.id > 0
  CROSS JOIN account c ON c.id > 0 CROSS JOIN account d ON d.id > 0`;

using folder = new Folder();
const paths = ["wal", "delete"].map((mode) =>
  folder.database(
    `${mode}.db`,
    `PRAGMA journal_mode = ${mode};
     CREATE TABLE account (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL, owner TEXT);
     CREATE TABLE ledger AS SELECT 0 AS transfers;
     WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${ACCOUNTS})
     INSERT INTO account SELECT i, ${TOTAL / ACCOUNTS}, 'owner ' || i FROM n`,
  )
);
const writers = paths.map((path) =>
  new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--no-lock", `${ROOT}/scripts/support/transfers.ts`, path],
  }).spawn()
);
let failedWriters = 0;
for (const { status } of writers) status.then(() => failedWriters++);
const auditLog = folder.file("audit.log");
await using session = await startSplitting({
  read: paths,
  write: [auditLog],
  args: ["--audit-log", auditLog, "--timeout-ms", "60000", ...paths],
}, ACCOUNTS / 20);

const random = new Random(SEED);
const tagged: number[] = [];
let calls = 0;

/** Every call but the timed-out and cancelled ones must succeed: a stray interrupt would show. */
async function oneCall(): Promise<void> {
  const number = calls++;
  const connection_id = random.pick(["wal", "delete"]);
  const query = (sql: string, more: object = {}): object => {
    tagged.push(number);
    return { connection_id, sql: `${sql} -- ${number}`, ...more };
  };
  // Half the queries read the other file, attached.
  const other = connection_id === "wal" ? '"delete"' : "wal";
  const account = random.pick(["account", `${other}.account`]);
  const endlessRead = random.pick([`${ENDLESS}, ${account}`, ENDLESS_IN_RANGES]);
  const dice = random.between(1, 100);
  if (dice <= 15) {
    const sql =
      `SELECT sum(a.balance), sum(b.balance) FROM account a JOIN ${other}.account b USING (id)`;
    deepStrictEqual((await session.call("execute_sql", query(sql))).rows, [[TOTAL, TOTAL]]);
  } else if (dice <= 50) {
    const reply = await session.call("execute_sql", query(`SELECT sum(balance) FROM ${account}`));
    deepStrictEqual([reply.rows, splitCount(reply)], [[[TOTAL]], Number(account === "account")]);
  } else if (dice <= 70) {
    const args = query(`SELECT balance FROM ${account} ORDER BY balance`, { page_size: ACCOUNTS });
    const { rows } = await session.call("execute_sql", args);
    equal(rows.reduce((sum: number, [balance]: Json) => sum + balance, 0), TOTAL);
  } else if (dice <= 76) {
    const args = query(endlessRead, { timeout_ms: random.between(1, 8) });
    ok(["timeout", "locked"].includes((await session.failure("execute_sql", args)).code));
  } else if (dice <= 82) {
    const signal = AbortSignal.timeout(random.between(1, 8));
    ok(
      await session.result("execute_sql", query(endlessRead), { signal }).then(
        () => false,
        () => true,
      ),
    );
  } else if (dice <= 87) {
    const args = query(`UPDATE ${account} SET balance = 0`);
    equal((await session.failure("execute_sql", args)).code, "not_read_only");
  } else if (dice <= 93) {
    equal(
      (await session.call("explain_sql", query(`SELECT * FROM ${account} WHERE id = 5`))).ok,
      true,
    );
  } else {
    equal((await session.call("get_schema_summary", { connection_id })).tables.length, 2);
  }
}

/** Longer reads that overlap, so that the file is never without a reader unless the server gives way. */
async function keepReading(until: number): Promise<void> {
  while (calls < until) {
    tagged.push(calls);
    const connection_id = random.pick(["wal", "delete"]);
    const sql = `${LONG_READ} -- ${calls++}`;
    const { rows } = await session.call("execute_sql", { connection_id, sql });
    deepStrictEqual(rows, [[TOTAL * 100]]);
  }
}

try {
  const usage: { calls: number; mb: number; files: number }[] = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const until = CALLS * round / ROUNDS - CALLS_ALONE;
    await Promise.all(Array.from({ length: LANES }, async (_, lane) => {
      if (lane < READING_LANES) await keepReading(until);
      while (calls < until) await oneCall();
    }));
    // With the other workers idle, they help.
    for (let alone = 0; alone < CALLS_ALONE; alone++) await oneCall();
    equal(failedWriters, 0, "a writer was locked out");
    await delay(4_000); // spare workers retire, and garbage is collected
    if (!CAN_INSPECT) continue;
    const files = openFiles(session.pid);
    deepStrictEqual(files.filter((file) => file.startsWith(folder.path)), []);
    usage.push({ calls, mb: Math.round(residentMb(session.pid)), files: files.length });
  }
  console.table(usage);
  if (CAN_INSPECT) {
    ok(usage[3].mb - Math.max(usage[0].mb, usage[1].mb) < MOST_GROWTH_MB, "memory grew");
    ok(usage[3].files <= usage[0].files, "open files grew");
  }

  const records = readJsonLines<AuditRecord>(auditLog);
  equal(records.length, calls);
  const recorded = records.flatMap(({ sql }) => sql ? Number(sql.split("-- ")[1]) : []);
  deepStrictEqual(recorded.sort((a, b) => a - b), tagged);
  for (const connection_id of ["wal", "delete"]) {
    const [[transfers]] = await session.rows("SELECT transfers FROM ledger", { connection_id });
    console.log(`${connection_id} mode: ${transfers} transfers were committed meanwhile`);
    ok(transfers > 20, "the writer was starved");
  }
  console.log(`${calls} calls: every sum was right, and every call has one audit record`);
} finally {
  await Promise.allSettled(writers.map((writer) => Promise.try(() => writer.kill())));
  await Promise.all(writers.map((writer) => writer.status));
}
