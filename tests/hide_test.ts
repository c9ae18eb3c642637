import { deepStrictEqual, equal, match, ok } from "node:assert/strict";
import { contentsOf, run, serve, serverCommand, write } from "./support/serving.ts";

const SCHEMA = `
  CREATE TABLE store (store_id INTEGER PRIMARY KEY, town TEXT); INSERT INTO store VALUES (1, 'Osaka');
  CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, store_id INT REFERENCES store, password TEXT UNIQUE,
    shouted AS (upper(password)) STORED, initial AS (substr(shouted, 1, 7)) STORED);
  CREATE TABLE vault (code TEXT); INSERT INTO vault VALUES ('hunter2');
  CREATE TABLE guess (password TEXT); INSERT INTO guess VALUES ('x');
  CREATE VIEW everything AS SELECT * FROM staff;
  CREATE VIEW matched AS SELECT name FROM staff JOIN guess USING (password);
  CREATE VIEW names AS SELECT name FROM staff;
  CREATE VIRTUAL TABLE external USING fts5(name, password, content = staff, content_rowid = id);
  CREATE VIRTUAL TABLE terms USING fts5vocab(external, row);
  CREATE VIRTUAL TABLE fed USING fts4(body);
  CREATE VIRTUAL TABLE harmless USING fts5(name, content = staff, content_rowid = id);
  CREATE TRIGGER feed AFTER INSERT ON staff BEGIN INSERT INTO fed VALUES (new.password); END;
  INSERT INTO staff VALUES (1, 'Mike', 1, 'hunter2');
  INSERT INTO external(external) VALUES ('rebuild'); INSERT INTO harmless(harmless) VALUES ('rebuild');
  CREATE VIRTUAL TABLE copied USING fts5(password);
  CREATE VIEW private AS SELECT town FROM store;
  CREATE TABLE pay (id INTEGER PRIMARY KEY, team, salary, note); INSERT INTO pay VALUES (1, 1, 30, ''), (2, 1, 10, ''), (3, 1, 20, '');
  CREATE INDEX by_salary ON pay (team, salary);
  CREATE TABLE patient (ssn INTEGER PRIMARY KEY, nick); CREATE VIRTUAL TABLE nicks USING fts5(nick, content = patient);
  ANALYZE;`;

const REFUSED = [
  "SELECT password FROM staff",
  "SELECT * FROM staff",
  'SELECT "PASSWORD" FROM main.STAFF',
  "SELECT name FROM staff WHERE password LIKE 'h%'",
  "SELECT name FROM staff ORDER BY password",
  "SELECT name FROM staff INDEXED BY sqlite_autoindex_staff_1",
  "SELECT initial FROM staff",
  "SELECT * FROM everything",
  "SELECT * FROM matched",
  "SELECT name FROM staff JOIN guess USING (password)",
  "SELECT 1 FROM (SELECT 'x' AS password) LEFT JOIN staff s USING (\"password\") WHERE s.id",
  "SELECT count(*) FROM staff NATURAL JOIN (SELECT 'x' AS password)",
  "SELECT count(*) FROM vault",
  "SELECT 1 FROM vault JOIN (SELECT 'x' AS code) USING (code)",
  "SELECT 'x' IN vault",
  "SELECT rowid FROM external('h*')",
  "SELECT * FROM external_data",
  "SELECT * FROM terms",
  "SELECT * FROM fed",
  "SELECT * FROM fed_content",
  "SELECT * FROM sqlite_stat1",
  "SELECT 1 FROM sqlite_stat1 NATURAL JOIN (SELECT 'staff' AS tbl)",
  "PRAGMA integrity_check",
  "SELECT $a('), password FROM (SELECT NULL AS password) FULL JOIN staff USING (password)",
  "SELECT * FROM copied",
  "SELECT rowid FROM nicks",
  "SELECT count(*) FROM private",
];

Deno.test("--hide", async (t) => {
  await using server = await serve(SCHEMA, {
    output: true,
    args: ["Staff.password", "vault", "private", "pay.salary", "patient.ssn"].flatMap((
      rule,
    ) => ["--hide", rule]),
  });

  await t.step("refuses every query that needs what is hidden, in every tool", async () => {
    for (const sql of REFUSED) {
      for (
        const [tool, more] of [["execute_sql"], ["export_query", { file: "a.csv" }], [
          "render_chart",
          { type: "bar" },
        ]]
      ) {
        equal(
          (await server.failure(tool, { sql, ...more })).code,
          "permission_denied",
          `${tool} ${sql}`,
        );
      }
      equal((await server.call("explain_sql", { sql })).ok, false, sql);
    }
    deepStrictEqual(contentsOf(server.outputDir), {});
    for (const sql of [REFUSED[1], REFUSED[9]]) {
      match(
        (await server.failure("execute_sql", { sql })).hint,
        /may be read are id, name, store_id\.$/,
      );
    }
  });

  await t.step("leaves the rest readable", async () => {
    for (
      const sql of [
        "SELECT name FROM staff",
        "SELECT * FROM names",
        "SELECT name FROM staff NATURAL JOIN store",
        "SELECT name FROM store JOIN staff USING (store_id)",
        "SELECT name FROM harmless('mike')",
      ]
    ) {
      deepStrictEqual(await server.rows(sql), [["Mike"]], sql);
    }
    deepStrictEqual(await server.rows("SELECT count(*) FROM staff"), [[1]]);
  });

  await t.step("does not let an index give its order away", async () => {
    for (
      const sql of [
        "SELECT id FROM pay",
        "SELECT p.id FROM main.pay p WHERE team = 1 ORDER BY team",
      ]
    ) {
      deepStrictEqual(await server.rows(sql), [[1], [2], [3]], sql);
    }
  });

  await t.step("keeps it out of listings, search, profiles and hints", async () => {
    for (
      const [tool, args] of [
        ["connect_database", { db_url: server.path }],
        ["get_schema_summary", { tables: "staff" }],
        ["search_database", { query: "hunter2 staff vault code" }],
        ["profile_table", { table: "staff" }],
        ["profile_table", { table: "everything" }],
        ["execute_sql", { sql: "SELECT code FROM vaults" }],
      ]
    ) ok(!/hunter2|vault\b/i.test(await server.text(tool, args)), tool);
    deepStrictEqual(
      (await server.call("profile_table", { table: "staff" })).columns.map(({ name }) => name),
      ["id", "name", "store_id"],
    );
  });

  await t.step("holds for what is added later", async () => {
    write(
      server.path,
      "CREATE VIEW later AS SELECT password AS p FROM staff; ALTER TABLE staff ADD copy AS (password)",
    );
    for (const sql of ["SELECT p FROM later", "SELECT copy FROM staff"]) {
      equal((await server.failure("execute_sql", { sql })).code, "permission_denied");
    }
  });

  await t.step("stops start-up when it matches nothing", async () => {
    const { code, stderr } = await run(
      serverCommand({ read: [server.path], args: ["--hide", "staff.pasword", server.path] }),
    );
    equal(code, 1);
    match(stderr, /staff\.pasword matches no table or column/);
  });
});
