import { deepStrictEqual, equal, ok } from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { outcomeOf, splitCount, startSplitting } from "../scripts/support/splitting.ts";
import { delay, Folder, numbers, serve, settle, write } from "./support/serving.ts";

const SALES = `
  CREATE TABLE shop (id INTEGER PRIMARY KEY, city TEXT);
  INSERT INTO shop ${numbers(20)} SELECT i, 'city ' || (i % 6) FROM n;
  CREATE TABLE sale (id INTEGER PRIMARY KEY, shop INTEGER, cents INTEGER, day TEXT, secret TEXT);
  INSERT INTO sale ${numbers(3000)}
    SELECT i, i * 7 % 20 + 1, i * 31 % 1000, date('2024-01-01', (i % 400) || ' days'), 's' || i FROM n;
  CREATE INDEX sale_shop ON sale (shop);
  CREATE VIEW placed AS SELECT city, cents, day FROM sale JOIN shop ON shop.id = shop`;
const SLOW =
  "SELECT sum(a.cents) FROM sale a CROSS JOIN sale b ON b.id > 0 CROSS JOIN sale c ON c.id > 0";

async function splitting(folder, sql, rangeRows, ...args) {
  const path = folder.database("app.db", sql);
  await settle();
  const launch = { read: [path], write: [folder.file("out")], args: [...args, path] };
  return Object.assign(await startSplitting(launch, rangeRows), { path });
}

function rowsIn(path, sql) {
  using reader = new DatabaseSync(path, { readOnly: true, returnArrays: true });
  return reader.prepare(sql).all();
}

Deno.test("a query in ranges", async (t) => {
  using folder = new Folder();
  Deno.mkdirSync(folder.file("out"));
  const args = ["--output-dir", folder.file("out"), "--hide", "sale.secret"];
  await using session = await splitting(folder, SALES, 100, ...args);
  const check = async (sql, splits, params) => {
    const pages = await session.pages("execute_sql", { sql, params, page_size: 150 });
    const literal = sql.replace("?", params?.[0]);
    deepStrictEqual(pages.flatMap(({ rows }) => rows), rowsIn(session.path, literal), sql);
    deepStrictEqual([sql, splitCount(pages[0])], [sql, splits]);
  };

  await t.step("groups, joins, sorts and counts, on every page", async () => {
    await check("SELECT day, sum(cents), min(cents), max(day) FROM sale GROUP BY day", 1);
    await check("SELECT shop, avg(cents) FROM sale GROUP BY shop ORDER BY count(*) DESC", 1);
    await check("SELECT city, sum(cents) FROM shop s JOIN sale ON shop = s.id GROUP BY 1", 1);
    await check("SELECT id, day FROM sale WHERE cents > ? ORDER BY day DESC LIMIT 7", 1, [5]);
    await check("SELECT count(DISTINCT day), count(*) FILTER (WHERE cents > 9) FROM sale", 1);
    await check(
      "SELECT count(DISTINCT nullif(cents, 31)), count(DISTINCT nullif(cents, 31)) + 1 FROM sale",
      1,
    );
    await check("SELECT id, max(cents) FROM sale", 1);
    await check("SELECT sum(cents > 9), sum(iif(shop = 0, 1, NULL)), count(*) FROM sale", 1);
    await check("SELECT count(*) FROM sale WHERE cents > (SELECT avg(cents) FROM sale x)", 1);
    await check("SELECT count(*) FROM sale WHERE day < date('now', '+99 years') -- all", 1);
    await check("SELECT strftime('%F', day) AS d, count(*) FROM sale GROUP BY d LIMIT 3", 1);
    await check(
      `WITH m AS (SELECT substr(day, 1, 7) AS month, sum(cents) AS total FROM sale GROUP BY 1)
       SELECT month, total - lag(total) OVER (ORDER BY month) FROM m`,
      1,
    );
  });

  await t.step("reads through plain views, CTEs and subqueries", async () => {
    await check("SELECT city, sum(cents) FROM placed GROUP BY city", 1);
    await check("SELECT DISTINCT substr(day, 1, 7) FROM placed ORDER BY 1", 1);
    await check(
      `WITH dear AS (SELECT cents / 100 AS band, day FROM sale WHERE cents > ?)
       SELECT band, count(day) FROM (SELECT * FROM dear WHERE day > '2024-03') GROUP BY band`,
      1,
      [500],
    );
    await check("SELECT count(*) FROM (SELECT day FROM sale LIMIT 70) WHERE day > '2024'", 0);
    await check("WITH sale AS (SELECT 1 AS shop) SELECT max(day), min(city) FROM placed", 0);
    await check(
      `SELECT "cents + 1", count(*) FROM (SELECT cents + 1 FROM sale) GROUP BY 1 LIMIT 3`,
      0,
    );
  });

  await t.step("reads each of several SELECTs on one table", async () => {
    const monthly = (year) =>
      `SELECT substr(day, 6, 2) AS month, sum(cents) AS total FROM sale
       WHERE day LIKE '${year}%' GROUP BY month`;
    await check(
      `WITH a AS (${monthly(2024)}), b AS (${monthly(2025)})
       SELECT a.*, b.total FROM a LEFT JOIN b ON b.month = a.month`,
      2,
    );
    const total = "SELECT 'all', sum(cents) FROM sale WHERE cents > ?";
    const withTotal = `${monthly(2024)} UNION ALL ${total}`;
    await check(withTotal, 2, [5]);
    await check(`${withTotal} ORDER BY 2`, 0, [5]);
    await check(
      `SELECT (SELECT max(day) FROM sale) AS last, (SELECT min(cents) FROM sale) AS least,
         (SELECT sum(cents) FROM sale WHERE shop = 3 AND id < 99) AS some`,
      2,
    );
    await check("SELECT day, sum(cents) - (SELECT sum(cents) FROM sale) FROM sale GROUP BY 1", 1);
  });

  await t.step("reads no SELECT that the query does not come to", async () => {
    const [some, none] = [3, -3].map((id) => `(SELECT cents FROM sale WHERE id = ${id})`);
    const totals = "(SELECT sum(cents) FROM sale), (SELECT avg(cents) FROM sale)";
    await check(`SELECT coalesce(${some}, ${totals}) AS n`, 0);
    await check(`SELECT coalesce(${none}, ${totals}) AS n`, 1);
    const arms = ["a", "b"].map((name) =>
      `SELECT '${name}' AS k, day, count(*) FROM sale GROUP BY 2`
    );
    await check(`SELECT * FROM (${arms.join(" UNION ALL ")}) WHERE k = 'b'`, 1);
    await check("SELECT id FROM shop UNION ALL SELECT sum(cents) FROM sale", 0);
  });

  await t.step("runs whole where the result could differ, or an index has it", async () => {
    await check("SELECT group_concat(cents) FROM sale WHERE id % 500 = 0", 0);
    await check("SELECT count(*) FROM sale WHERE random() IS NOT NULL", 0);
    await check("SELECT count(*) FROM sale WHERE julianday('now', cents || ' days') > 0", 0);
    await check("SELECT id, min(cents), max(cents) FROM sale", 0);
    await check("SELECT max(id) FROM sale", 0);
    const outerWord = await session.call("execute_sql", {
      sql: `WITH q AS (SELECT count(*) AS n FROM sale WHERE day = "d")
        SELECT (SELECT n + o.k FROM q) AS n FROM (SELECT '2024-01-02' AS d, 0 AS k LIMIT 1) o`,
    });
    deepStrictEqual([outerWord.rows, splitCount(outerWord)], [[[8]], 0]);
    await check(
      "SELECT sum(id) FROM (SELECT id FROM sale GROUP BY day ORDER BY max(cents))",
      0,
    );
    await check("SELECT shop, count(*) FROM sale GROUP BY shop", 0);
    await check("SELECT sum(cents) FROM sale WHERE id < 50", 0);
    await check(
      `SELECT min(${"strftime('%Y-%m-%d', ".repeat(9)}day${")".repeat(9)}) FROM sale`,
      0,
    );
  });

  await t.step("serves charts and exports too", async () => {
    const sql = "SELECT shop, sum(cents) AS cents FROM sale GROUP BY shop";
    const { content } = await session.result("render_chart", { sql, type: "bar" });
    ok(splitCount(JSON.parse(content.find(({ type }) => type === "text").text)));
    const exported = await session.call("export_query", { sql, file: "shops.csv" });
    deepStrictEqual([exported.row_count, splitCount(exported)], [20, 1]);
  });

  await t.step("keeps the functions of its merge to itself", async () => {
    const sql = "SELECT sum(cents) FROM sale UNION ALL SELECT part_count(0)";
    const { reason } = await session.failure("execute_sql", { sql });
    ok(reason.startsWith("no such function"), reason);
  });

  await t.step("hides what is hidden", async () => {
    const sql = "SELECT shop, max(secret) FROM sale GROUP BY shop";
    for (const from of ["sale", "(SELECT * FROM sale)"]) {
      const { code } = await session.failure("execute_sql", { sql: sql.replace("sale", from) });
      equal(code, "permission_denied");
    }
  });

  await t.step("stops at its deadline, and leaves no lock", async () => {
    equal((await session.failure("execute_sql", { sql: SLOW, timeout_ms: 1500 })).code, "timeout");
    write(session.path, "PRAGMA busy_timeout = 2000; UPDATE shop SET city = 'x' WHERE id = 1");
  });

  await t.step("gives up its helpers to other calls", async () => {
    await settle();
    const stop = new AbortController();
    const start = () =>
      session.result("execute_sql", { sql: SLOW, timeout_ms: 60_000 }, { signal: stop.signal })
        .then(() => "ended", () => "stopped");
    const slow = [start()];
    await delay(1000);
    slow.push(start(), start());
    deepStrictEqual(await session.rows("SELECT count(*) FROM shop"), [[20]]);
    stop.abort();
    deepStrictEqual(await Promise.all(slow), ["stopped", "stopped", "stopped"]);
  });
});

Deno.test("no range hides an overflow or invents one, and sums lose nothing", async () => {
  using folder = new Folder();
  const most = 2n ** 63n - 1n;
  const columns = {
    hidden: [most, 0, 5, -5],
    invented: [-most, 0, most, most],
    cancelling: [1e100, 1, -1e100, 1],
    infinite: ["9e999", "-9e999", 1, 1],
    cents: [0.1, 1234567.89, 0.07, 7654321.8],
    ledger: [1e6, 0, -1e6, 0.01],
  };
  const rows = [0, 1, 2, 3].map((at) => `(${Object.values(columns).map((values) => values[at])})`);
  await using session = await splitting(
    folder,
    `CREATE TABLE t (hidden INT, invented INT, cancelling REAL, infinite REAL, cents REAL, ledger REAL);
     INSERT INTO t VALUES ${rows}`,
    2,
  );
  // LIMIT keeps a subquery whole, and so the sum over it.
  const both = (sum) =>
    Promise.all(
      ["t", "(SELECT * FROM t LIMIT 9)"].map((from) =>
        outcomeOf(session, { sql: `SELECT ${sum} AS s FROM ${from}` })
      ),
    );
  for (
    const sum of [
      "sum(hidden)",
      "sum(invented)",
      "avg(invented)",
      "sum(cancelling)",
      "sum(infinite)",
    ]
  ) {
    const [ranged, whole] = await both(sum);
    deepStrictEqual(ranged, whole, sum);
  }
  equal((await both("sum(hidden)"))[0].outcome.reason, "integer overflow");
  ok((await both("sum(cents)"))[0].splits);
  deepStrictEqual(await session.rows("SELECT sum(ledger) FROM t"), [[0.01]]);
});

Deno.test("a fold tells values apart, and puts them together, as SQLite does", async () => {
  using folder = new Folder();
  const values =
    `(1), (1.0), ('1'), (x'31'), (0), (-0.0), (''), (x''), (NULL), ('a' || char(0) || 'b'),
    ('a'), (9007199254740992), (9007199254740993), (9007199254740992.0), (1e19), (9), (1721000),
    (1720970), (1720600), ('2024-02-29 23:59'), ('1.5x')`;
  await using session = await splitting(
    folder,
    `CREATE TABLE t (v); INSERT INTO t VALUES ${values}, ${values};
     CREATE TABLE long (v); INSERT INTO long ${numbers(9)} SELECT hex(zeroblob(i * 500)) FROM n`,
    3,
  );
  const check = async (select, table, splits) => {
    const [ranged, whole] = await Promise.all(
      [table, `${table} NOT INDEXED`].map((from) =>
        outcomeOf(session, { sql: select.replace("$", from) })
      ),
    );
    deepStrictEqual(ranged, { ...whole, splits }, select);
  };
  await check("SELECT count(DISTINCT v), count(v) FROM $", "t", 1);
  await check("SELECT v, typeof(v), count(*) FROM $ GROUP BY v", "t", 1);
  await check("SELECT v + 0 AS k, max(rowid) FROM $ GROUP BY k", "t", 0);
  await check("SELECT typeof(v) AS k, min(v), max(v) FROM $ GROUP BY k", "t", 1);
  await check(
    "SELECT sum(v), avg(v), max(v) FROM $ WHERE typeof(v) IN ('text', 'blob')",
    "t",
    1,
  );
  for (const format of ["%Y", "%Y-%m", "%Y-%m-%d %H:%M", "%m", "%d", "%H", "%j"]) {
    const text = `strftime('${format}', v)`;
    await check(`SELECT min(${text}), max(${text}), count(*) FROM $ GROUP BY ${text}`, "t", 1);
    await check(`SELECT ${text} AS k, count(*) FROM $ GROUP BY k`, "t", 1);
  }
  await check("SELECT count(*) FROM $ WHERE upper(v) LIKE 'a%' OR lower(v) LIKE '1'", "t", 1);
  await check("SELECT lower(v) AS k, count(*) FROM $ WHERE k LIKE '%' GROUP BY k", "t", 1);
  await check("SELECT DISTINCT typeof(v), v FROM $ ORDER BY 1, 2", "t", 1);
  await check(
    "SELECT DISTINCT v, rowid FROM $ WHERE v = CAST(1 AS INTEGER) ORDER BY v",
    "t",
    0,
  );
  await check("SELECT length(v), count(*) FROM $ GROUP BY v", "long", 0);
});

Deno.test("names mean in ranges what they mean in the whole query", async () => {
  using folder = new Folder();
  await using session = await splitting(
    folder,
    `CREATE TABLE a (k INT, v TEXT); INSERT INTO a ${numbers(9)} SELECT i, 'v' || i FROM n;
     CREATE TABLE b (k INTEGER PRIMARY KEY); INSERT INTO b VALUES (1), (2);
     CREATE TABLE r (rowid INT NOT NULL, x, y); INSERT INTO r ${numbers(9)} SELECT 1, -i, i FROM n`,
    3,
  );
  for (
    const sql of [
      "SELECT *, -k AS k FROM a ORDER BY k LIMIT 2",
      "SELECT *, sum(-k) AS k FROM a GROUP BY a.k ORDER BY k",
      "SELECT b.*, v FROM a LEFT JOIN b USING (k) ORDER BY k DESC LIMIT 2",
      "SELECT * FROM a ORDER BY k DESC LIMIT 2",
      "SELECT k AS z, count(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = z AND a.k > 0) GROUP BY z",
      "SELECT count(DISTINCT date(2460000 + random() % 100000)) > 1 FROM (SELECT k, count(*) FROM a GROUP BY k)",
      "SELECT rowid, y, count(DISTINCT x) FROM r GROUP BY rowid",
    ]
  ) deepStrictEqual(await session.rows(sql), rowsIn(session.path, sql), sql);
});

Deno.test("a sum from ranges is as close to the exact one as SQLite's own", async () => {
  using folder = new Folder();
  await using session = await splitting(
    folder,
    `CREATE TABLE t (k INT, x REAL);
     INSERT INTO t ${numbers(60_000)} SELECT i % 40, (i * 48271 % 100003) / 100.0 + 1 FROM n`,
    4_000,
  );
  const exact = new Array(40).fill(0n);
  const scaled = (value) => BigInt(value * 2 ** 52);
  for (const [k, x] of rowsIn(session.path, "SELECT * FROM t")) exact[k] += scaled(x);
  const errorOver = async (from, splits) => {
    const reply = await session.call("execute_sql", {
      sql: `SELECT k, sum(x) FROM ${from} GROUP BY k`,
    });
    equal(splitCount(reply), splits);
    return reply.rows.reduce((all, [k, sum]) => all + Math.abs(Number(scaled(sum) - exact[k])), 0);
  };
  ok(await errorOver("t", 1) <= await errorOver("(SELECT * FROM t LIMIT 1e6)", 0));
});

Deno.test("a large file gives the same rows by whichever way its data suggests", async () => {
  await using session = await serve(
    `CREATE TABLE visit (id INTEGER PRIMARY KEY, user INT, kind TEXT, ms INT, run INT, pad);
     INSERT INTO visit ${numbers(240_000)}
       SELECT i * 3, i * 7919 % 60000, 'k' || (i % 5), i * 31 % 977, i / 4, zeroblob(120) FROM n;
     CREATE INDEX visit_user ON visit (user); ANALYZE`,
    { args: ["--timeout-ms", "60000"] },
  );
  await settle();
  for (
    const sql of [
      "SELECT kind, count(*), avg(ms), max(ms), id FROM visit GROUP BY kind",
      "SELECT user, sum(ms) AS t FROM visit GROUP BY user ORDER BY t DESC LIMIT 50",
      "SELECT run, sum(ms) AS t FROM visit GROUP BY run ORDER BY t DESC LIMIT 50",
      "SELECT kind, count(DISTINCT user), sum(ms) FROM visit GROUP BY kind",
      "SELECT ms, count(DISTINCT kind) FROM visit GROUP BY ms ORDER BY 2 DESC LIMIT 50",
      "SELECT count(DISTINCT user) FROM visit WHERE ms < 50",
      "SELECT kind, sum(ms) FROM visit WHERE user > 100 GROUP BY kind",
      "SELECT kind, sum(ms) FROM visit WHERE user < 100 GROUP BY kind",
      "SELECT id, ms FROM visit ORDER BY ms DESC LIMIT 10 OFFSET 5",
    ]
  ) {
    // A query that names its index is never split.
    const own = /BY user/.test(sql) ? "INDEXED BY visit_user" : "NOT INDEXED";
    const whole = await session.rows(sql.replace("FROM visit", `$& ${own}`));
    deepStrictEqual(await session.rows(sql), whole, sql);
  }
});
