// In this process, as only here can a test tell which of the two has answered.
import { deepStrictEqual, equal, notEqual } from "node:assert/strict";
import { Deadline } from "../lib/pool/deadline.ts";
import { Lease } from "../lib/pool/lease.ts";
import { Pool } from "../lib/pool/pool.ts";
import { Folder, numbers, SAMPLE_SQL, settle, writer } from "./support/serving.ts";

const pool = new Pool({ hide: [] });
const owner = { account: {} };
const budget = { chars: 2000, serialized: false };

function jobsFor(path, sql) {
  const targets = [{ name: "main", path, realPath: path }];
  const visit = { targets, focus: 0, deadline: Date.now() + 60_000, insists: false };
  return [
    { operation: "readPages", input: { sql, page: 1, pageSize: 5, budget }, ...visit },
    { operation: "readPages", input: { sql, page: 2, pageSize: 5, budget }, ...visit },
    { operation: "fetchRows", input: { queries: [{ sql: "SELECT 1" }, { sql }] }, ...visit },
  ];
}

const inLane = (job) => pool.runAtOnce(job, new Lease(owner), 10_000);

async function inWorker(job) {
  using deadline = new Deadline(60_000);
  const lease = new Lease(owner);
  return await pool.run(job, lease, deadline).finally(() => pool.release(lease));
}

const nested = (depth, wrap) => Array.from({ length: depth }).reduce(wrap, "SELECT 1 AS a");

const doubling = [...Array(9).keys()]
  .map((n) => `CREATE VIEW v${n + 1} AS SELECT a + a AS a FROM V${n};`);

const TAKEN = [
  "SELECT * FROM film",
  `SELECT title FROM film WHERE rating = "PG" -- with values`,
  "SELECT rating, count(*), avg(length), total(length) FROM film GROUP BY 1 ORDER BY 2, 1",
  "SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM rental GROUP BY film_id HAVING n > 1)",
  `WITH r AS (SELECT film_id FROM rental WHERE amount > 1)
   SELECT 1 FROM film f WHERE f.film_id IN (SELECT film_id FROM r) AND NOT EXISTS (SELECT 1 WHERE 0)`,
  `${numbers(30)} SELECT i, row_number() OVER (ORDER BY -i) FROM n`,
  "SELECT datetime('2024-05-01 10:00:00.25', 'subsec'), date('2024-01-31', '+1 month', 'floor')",
  "SELECT datetime(0, 'unixepoch', 'localtime'), time('10:00', 'utc'), julianday(1e9, 'auto')",
  "SELECT upper('é'), round(2.5), hex(x'00ff'), 9007199254740993, CAST(x'b1' AS TEXT), 1e999",
  "SELECT cheap FROM computed",
  "PRAGMA table_xinfo('film')",
  "SELECT * FROM revenue_by_category",
  "PRAGMA table_xinfo('revenue_by_category')",
  "SELECT trim(title), replace(title, 'a', 'b'), instr(title, 'e') FROM film WHERE title LIKE '%a%'",
  "SELECT strftime('%G %m', '2024-12-31'), lag(title) OVER (), group_concat(rating) OVER () FROM film",
];

const LEFT = {
  "a function that is not linear": "SELECT printf('%s', title) FROM film",
  "a pattern that is slow on a value": "SELECT 1 FROM wordy WHERE body GLOB '*[a][a][a]b'",
  "one in a view": "SELECT * FROM trimmed",
  "one in a generated column": "SELECT costly FROM computed",
  "an added function": "SELECT median(length) FROM film",
  "views that double": "SELECT * FROM v9",
  "a virtual table": "SELECT * FROM json_each('[1]')",
  "a virtual table's columns": "PRAGMA table_xinfo('json_each')",
  "the columns of views that double": "PRAGMA table_xinfo('v9')",
  "a long value, also past the page": "SELECT length(lower(body)) FROM long",
  "a failure": "SELECT nothing FROM film",
  "subqueries that double": nested(16, (inner) => `SELECT a + a AS a FROM (${inner})`),
  "aliases that double": nested(12, (inner) => `SELECT (${inner}) AS b WHERE b + b`),
  "CTEs that double": nested(
    12,
    (inner) => `WITH c AS (${inner}) SELECT (SELECT a FROM c) + (SELECT a FROM c) AS a`,
  ),
};

Deno.test("the quick lane", async (t) => {
  using folder = new Folder();
  const path = folder.database(
    "app.db",
    `${SAMPLE_SQL};
     CREATE TABLE computed (a, cheap AS (a + 1), costly AS (printf('%d', a)));
     INSERT INTO computed VALUES (12);
     CREATE VIEW trimmed AS SELECT ltrim(body, body) FROM wordy;
     CREATE TABLE wordy AS SELECT hex(zeroblob(9000)) AS body;
     CREATE VIEW v0 AS SELECT 1 AS a;
     ${doubling.join("")}
     CREATE TABLE long AS ${numbers(40)} SELECT hex(zeroblob((i = 40) * 50000)) AS body FROM n`,
  );
  await settle();

  await t.step("gives the very output that a worker gives", async () => {
    for (const job of TAKEN.flatMap((sql) => jobsFor(path, sql))) {
      deepStrictEqual(inLane(job), await inWorker(job), JSON.stringify(job.input));
    }
  });

  for (const [what, sql] of Object.entries(LEFT)) {
    await t.step(`leaves ${what} to a worker`, () => {
      for (const job of jobsFor(path, sql)) equal(inLane(job), undefined);
    });
  }

  await t.step("leaves a file in which one step can pass over a huge BLOB", async () => {
    const sizes = { small: 1e6, large: 40e6 };
    const [small, large] = Object.entries(sizes).map(([name, bytes]) =>
      folder.database(`${name}.db`, `CREATE TABLE t AS SELECT zeroblob(${bytes}) AS b, 1 AS after`)
    );
    await settle();
    notEqual(inLane(jobsFor(small, "SELECT after FROM t")[0]), undefined);
    equal(inLane(jobsFor(large, "SELECT after FROM t")[0]), undefined);
  });

  await t.step("leaves a file that a writer has open in WAL mode", async () => {
    using app = writer(folder.file("live.db"));
    app.exec("PRAGMA journal_mode = wal; CREATE TABLE t (a)");
    await settle();
    equal(inLane(jobsFor(folder.file("live.db"), "SELECT a FROM t")[0]), undefined);
  });
});
