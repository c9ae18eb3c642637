// The same answers whatever the library's age or build. On the newest, these test the expectations.
import { deepStrictEqual, equal, match, ok } from "node:assert/strict";
import { openScratch } from "../lib/sqlite/functions/scratch.ts";
import { StandIns } from "../lib/sqlite/functions/stand_ins.ts";
import { compareVersions } from "../lib/system/library.ts";
import { serve } from "./support/serving.ts";

/** A bundle brings a library of its own, so the server is asked. */
async function isOlderThan(server, version) {
  return compareVersions((await server.rows("SELECT sqlite_version()"))[0][0], version) < 0;
}

const ANSWERS = {
  "datetime('2024-07-01 02:00', 'localtime')": "2024-06-30 22:00:00",
  "datetime(1704067200, 'unixepoch', 'LocalTime', 'start of day')": "2023-12-31 00:00:00",
  "datetime('2024-01-15 20:00', 'utc')": "2024-01-16 01:00:00",
  "datetime('2024-01-15 20:00Z', 'utc')": "2024-01-15 20:00:00",
  "abs(julianday('now', 'utc') - julianday('now')) < 0.01": 1,
  "round((julianday('now') - julianday('now', 'localtime')) * 24) IN (4, 5)": 1,
  "unixepoch('2024-05-01 10:00:00.25', 'subsec')": 1714557600.25,
  "time('10:00:00.25', 'subsecond', '+1 hour')": "11:00:00.250",
  "typeof(unixepoch('subsec'))": "real",
  "strftime('%F %T|%e|%k|%I|%l|%p|%P|%R|%%F', '2024-05-01 00:07:09')":
    "2024-05-01 00:07:09| 1| 0|12|12|AM|am|00:07|%F",
  "strftime('%G %g %V %U %u', '2021-01-03')": "2020 20 53 01 7",
  "date('2024-01-31', '+1 month', 'floor')": "2024-02-29",
  "date('2024-01-31', '+1 month', 'ceiling')": "2024-03-02",
  "date('2024-02-29', '-1 year', 'floor', '+1 day')": "2023-03-01",
  "datetime('2024-01-15', '-0001-02-03 04:05')": "2022-11-11 19:55:00",
  "datetime('2024-02-10', 'end of month')": "2024-02-29 23:59:59",
  "date('2024-05-01', 'weekday -1')": "2024-04-29",
  "date(1714557600, 'auto')": "2024-05-01",
  "date('junk', 'subsec')": null,
  "date('2024-05-01', 'subsec', 'sideways')": null,
  "timediff('2024-03-01', '2023-01-31 12:00:00.5')": "+0001-00-29 11:59:59.500",
  "timediff('2023-01-15', '2024-03-20')": "-0001-02-05 00:00:00.000",
  "hex(unhex('41-ff', '-')) || typeof(unhex('4')) || typeof(unhex(''))": "41FFnullblob",
  "octet_length('é中') + octet_length(x'00')": 6,
  "'[1, 2, 3]' ->> -1": 3,
};

Deno.test("modifiers, formats and functions that a library may lack are supplied", async () => {
  await using server = await serve("CREATE TABLE t (a)", { env: { TZ: "EST5EDT" } });
  for (const [sql, value] of Object.entries(ANSWERS)) {
    deepStrictEqual(await server.rows(`SELECT ${sql}`), [[value]], sql);
  }
});

Deno.test("also where they come from a parameter, a column, a view or a generated column", async () => {
  await using server = await serve(`
    CREATE TABLE t (at, format, modifier, ms AS (unixepoch(at, 'subsec')));
    CREATE INDEX by_day ON t (strftime('%F', at));
    CREATE INDEX by_month ON t (strftime('%Y-%m', at));
    INSERT INTO t VALUES ('2024-05-01 10:00:00.5', '%T', 'subsec');
    CREATE VIEW inner_view AS SELECT strftime('%F', at) AS day FROM t;
    CREATE VIEW "Outer View" AS SELECT * FROM inner_view;`);
  for (
    const [sql, value, params] of [
      ["SELECT strftime(format, at) FROM t", "10:00:00"],
      ["SELECT time(at, modifier) FROM t", "10:00:00.500"],
      ["SELECT time(at, 'sub' || 'sec') FROM t", "10:00:00.500"],
      ["SELECT strftime(:f, at) FROM t", "10:00", { f: "%R" }],
      ["SELECT ms FROM t", 1714557600.5],
      ["SELECT * FROM [outer view]", "2024-05-01"],
      ["PRAGMA integrity_check", "ok"],
    ]
  ) deepStrictEqual(await server.rows(sql, { params }), [[value]], sql);
  equal((await server.call("profile_table", { table: "Outer View" })).columns[0].max, "2024-05-01");
  const sql = "SELECT date(at, 'subsec') FROM t WHERE strftime('%Y-%m', at) = '2024-05'";
  match(await server.text("explain_sql", { sql, analyze: true }), /USING INDEX by_month/);
});

Deno.test("JSONB reads as JSON", async () => {
  const document = `{"city":"里斯本 \\"x\\"","tags":[1.5,true,null,{}],"long":"${
    "x".repeat(300)
  }"}`;
  await using server = await serve(`
    CREATE TABLE t (id INTEGER PRIMARY KEY, body, city AS (body ->> 'city'));
    INSERT INTO t (body) VALUES (jsonb('${document}')), (jsonb('123')), ('{"city":"Oslo"}'),
      (jsonb('{a: 0x1F, b: .5, c: 5., d: ''\\x41"\\''''}'))`);
  deepStrictEqual((await server.rows("SELECT json(body) FROM t")).flat(), [
    document,
    "123",
    '{"city":"Oslo"}',
    `{"a":31,"b":0.5,"c":5.0,"d":"\\u0041\\"'"}`,
  ]);
  deepStrictEqual((await server.rows("SELECT city FROM t")).flat(), [
    '里斯本 "x"',
    null,
    "Oslo",
    null,
  ]);
  deepStrictEqual(await server.rows("SELECT body ->> '$' FROM t WHERE id = 2"), [[123]]);
  deepStrictEqual(
    await server.rows("SELECT json_array(json_extract(body, '$.tags')) FROM t WHERE id = 1"),
    [["[[1.5,true,null,{}]]"]],
  );
  const each = (body) => `SELECT count(*) FROM t, json_each(${body}) WHERE t.id = 1`;
  deepStrictEqual(await server.rows(each("json(body)")), [[3]]);
  if (!await isOlderThan(server, "3.45")) return;
  match(
    (await server.failure("execute_sql", { sql: each("body") })).reason,
    /JSONB.*3\.45.*json\(x\)/,
  );
});

Deno.test("a full-text index in a newer format is not called damaged", async () => {
  await using server = await serve(`
    CREATE VIRTUAL TABLE f USING fts5(b); INSERT INTO f (f, rank) VALUES ('secure-delete', 1);
    INSERT INTO f VALUES ('one'), ('two'); DELETE FROM f WHERE b = 'one'`);
  const sql = "SELECT b FROM f('two')";
  if (!await isOlderThan(server, "3.42")) return deepStrictEqual(await server.rows(sql), [["two"]]);
  match((await server.failure("execute_sql", { sql })).reason, /3\.42 is needed.*DENO_SQLITE_PATH/);
});

Deno.test("a trigram index finds what reading the text would, however short the pattern", async () => {
  await using server = await serve(`
    CREATE VIRTUAL TABLE grams USING fts5(title, body, tokenize = 'trigram case_sensitive 1');
    CREATE VIRTUAL TABLE loose USING fts5(title, body, tokenize = trigram);
    INSERT INTO grams VALUES ('café', '我们在北京开会'), ('北京', 'a *é in Beijing'), (NULL, '上海');
    INSERT INTO loose SELECT * FROM grams;
    CREATE TABLE city (name); INSERT INTO city VALUES ('北京'), ('海'), ('在北京'), ('fé'), (NULL);
    CREATE VIEW beijing AS SELECT rowid AS id FROM loose WHERE body LIKE '%北京%'`);
  for (
    const rest of [
      "loose t WHERE $body LIKE '%北京%'",
      "loose t WHERE like('%在北京%开会', $body)",
      "loose t WHERE $body LIKE '%*é%' AND $title LIKE '北京' AND t.rowid > 1",
      "loose t WHERE $title LIKE '%fé' AND loose MATCH '在北京' ORDER BY rank",
      "loose t WHERE $body LIKE '%a%' AND $body LIKE '%Beijing%' AND $body LIKE '%i%'",
      "grams t WHERE $body GLOB '*[北上]京*'",
      "city CROSS JOIN loose t ON $body LIKE '%' || name || '%'",
      "city CROSS JOIN grams t ON $title GLOB '*' || name",
    ]
  ) {
    const rows = (sign) => server.rows(`SELECT t.rowid FROM ${rest.replaceAll("$", sign)}`);
    const read = await rows("+");
    ok(read.length > 0, rest);
    deepStrictEqual(await rows(""), read, rest);
  }
  deepStrictEqual(await server.rows("SELECT id FROM beijing"), [[1]]);
});

Deno.test("ordinary calls are left to the library, at its own speed", () => {
  const needsStandIn = (sql, params) => {
    using scratch = openScratch();
    scratch.all(`CREATE TABLE t (d, n, made DEFAULT (datetime('now', 'subsec')))`);
    StandIns.of(scratch).prepareFor({ sql: `SELECT ${sql} FROM t`, params });
    return StandIns.of(scratch).isSpent;
  };
  for (
    const [sql, params] of [
      ["strftime('%Y-%m', d), date(d), datetime(d, 'start of month'), date(d, '-' || n || ' days')"],
      ["d LIKE ?, strftime(?, d), date(d, ?3)", ["%error%", "%Y", "+1 day"]],
      ["instr(d, n), replace(d, char(10), ''), d LIKE '%' || n, printf('%.2f', n), d ->> 'a'"],
    ]
  ) equal(needsStandIn(sql, params), false, sql);
  equal(needsStandIn("printf($2, $1)", [1, "%*d"]), true);
});
