import { deepStrictEqual, match, ok } from "node:assert/strict";
import { numbers, serve } from "./support/serving.ts";

Deno.test("a small table is profiled exactly", async () => {
  await using server = await serve(`
    CREATE TABLE t (mixed, iso TEXT, european TEXT, unclear TEXT, visited_at INT, last_seen INT, population INT, doc TEXT);
    INSERT INTO t VALUES
      (5, '2024-01-31T10:00:00Z', '31.01.2024', '01/02/2024', 1700000000000000, 1700000000, 1700000000, '{"a": 1}'),
      (5.5, '2024-02-01T10:00:00Z', '01.02.2024', '03/04/2024', 1710000000000000, 0, 1710000000, '{"a": 2, "b": 3}'),
      ('five', NULL, NULL, NULL, NULL, NULL, NULL, NULL), (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
      (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (-9e999, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`);
  const { row_count, sampled, columns } = await server.call("profile_table", { table: "T" });
  deepStrictEqual([row_count, sampled], [6, false]);
  const { top, ...mixed } = columns[0];
  deepStrictEqual(mixed, {
    name: "mixed",
    nulls: 1,
    distinct: 4,
    min: -Infinity,
    max: "five",
    types: { integer: 2, real: 2, text: 1 },
  });
  deepStrictEqual(top[0], { value: 5, count: 2 });
  deepStrictEqual(columns.slice(1).map(({ format }) => format), [
    "YYYY-MM-DDTHH:MM:SSZ",
    "DD.MM.YYYY",
    "DD/MM/YYYY or MM/DD/YYYY (ambiguous)",
    "unix microseconds",
    "unix seconds",
    undefined,
    "JSON",
  ]);
  deepStrictEqual(columns[7].json_keys, ["a", "b"]);
  deepStrictEqual((await server.rows(`SELECT ${columns[4].as_datetime} FROM t`))[0], [
    "2023-11-14 22:13:20",
  ]);
  match((await server.failure("profile_table", { table: "t", columns: "mxied" })).hint, /mixed/);
});

Deno.test("a large table is sampled from end to end, and says so", async () => {
  const rows = `${numbers(150_000)} SELECT i, iif(i > 112500, 'late', 'early') FROM n`;
  await using server = await serve(
    `
    CREATE TABLE dense (id INTEGER PRIMARY KEY, part); INSERT INTO dense ${rows};
    CREATE TABLE keyed (id PRIMARY KEY, part) WITHOUT ROWID; INSERT INTO keyed ${rows};
    CREATE TABLE gappy (id INTEGER PRIMARY KEY, part); INSERT INTO gappy ${rows}; INSERT INTO gappy VALUES (1e15, 'late');
    CREATE TABLE thinned (id INTEGER PRIMARY KEY, part); INSERT INTO thinned SELECT iif(part = 'late', 2 * id, id), part FROM dense;
    CREATE VIEW seen AS SELECT * FROM dense;`,
    { args: ["--timeout-ms", "60000"] },
  );
  for (const table of ["dense", "keyed", "gappy", "thinned", "seen"]) {
    const reply = await server.call("profile_table", { table, columns: ["part"] });
    ok(reply.sampled && reply.row_count >= 150_000, table);
    match(reply.notices[0], /sample of \d+ rows from across the table/);
    const share = reply.columns[0].top.find(({ value }) => value === "late").count /
      reply.sample_rows;
    ok(Math.abs(share - 0.25) < 0.01, `${table}: ${share}`);
  }
});
