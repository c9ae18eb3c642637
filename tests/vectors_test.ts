import { deepStrictEqual, equal, match, ok } from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { getLoadablePath } from "sqlite-vec";
import { contentsOf, numbers, serve } from "./support/serving.ts";

const CHUNKS = `
  CREATE VIRTUAL TABLE chunks USING vec0(
    id TEXT PRIMARY KEY, shelf INTEGER PARTITION KEY, e float[2], topic TEXT, year INTEGER, +body TEXT);
  INSERT INTO chunks VALUES ('a', 1, '[1,0]', 'the care and feeding of cats', 0, 'Cats purr.'),
    ('b', 1, '[0,1]', 'dogs', 2020, 'Dogs bark.'), ('c', 2, '[0.5,0]', '', 2021, 'Kittens mew.');`;

function serveVectors(sql, options) {
  const make = (path) => {
    using database = new DatabaseSync(path, { allowExtension: true });
    database.loadExtension(getLoadablePath());
    database.exec(`PRAGMA synchronous = OFF; ${sql}`);
  };
  return serve(make, { output: true, ...options });
}

/** A model that knows cats from dogs, and fails on request. */
function serveModel() {
  const asked = [];
  const endpoint = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request) => {
      const { input } = await request.json();
      asked.push(...input);
      if (input.includes("fail")) return new Response("no such model", { status: 404 });
      const data = input.map((text) => ({ embedding: /cat/.test(text) ? [1, 0] : [0, 2] }));
      return Response.json({ data });
    },
  );
  const host = `127.0.0.1:${endpoint.addr.port}`;
  const args = ["--embeddings-url", `http://${host}/v1`, "--embeddings-model", "pets"];
  return Object.assign(endpoint, { asked, launch: { net: [host], args } });
}

const NEAREST = "SELECT id, distance FROM chunks WHERE e MATCH ? AND k = 2 ORDER BY distance";

Deno.test("vec0 tables are described, searched and read, and never written", async () => {
  await using server = await serveVectors(CHUNKS);
  const before = contentsOf(server.folder.file("data"));
  deepStrictEqual(
    (await server.rows("SELECT name FROM pragma_table_info('chunks')")).flat(),
    ["id", "shelf", "e", "topic", "year", "body"],
  );
  deepStrictEqual((await server.call("connect_database", { db_url: server.path })).tables, [
    { name: "chunks", row_count: 3 },
  ]);
  equal(
    (await server.call("get_schema_summary", { format: "compact" })).schema,
    "vec0 chunks(id PK, shelf, e, topic, year, body)",
  );
  equal((await server.call("profile_table", { table: "chunks" })).row_count, 3);
  deepStrictEqual(await server.rows(NEAREST, { params: ["[1,0]"] }), [["a", 0], ["c", 0.5]]);
  const unbounded = await server.failure("execute_sql", {
    sql: "SELECT id FROM chunks WHERE e MATCH '[1,0]'",
  });
  match(unbounded.hint, /k = 10/);

  for (
    const sql of [
      "DELETE FROM chunks",
      "UPDATE chunks SET body = 'x' RETURNING id",
      "DELETE FROM chunks_rowids",
      "CREATE VIRTUAL TABLE temp.t USING vec0(e float[1])",
      `SELECT load_extension('${getLoadablePath()}')`,
    ]
  ) equal((await server.failure("execute_sql", { sql })).code, "not_read_only", sql);
  deepStrictEqual(contentsOf(server.folder.file("data")), before);
});

Deno.test("vec_ functions work on plain BLOBs, and nothing is loaded until one is called", async () => {
  await using server = await serveVectors(`
    CREATE TABLE docs (id INTEGER PRIMARY KEY, e BLOB); INSERT INTO docs VALUES (1, vec_f32('[3,4]'));
    CREATE VIEW norms AS SELECT vec_distance_l2(e, '[0,0]') AS norm FROM docs;`);
  deepStrictEqual(await server.rows("SELECT 1 FROM pragma_module_list WHERE name = 'vec0'"), []);
  deepStrictEqual(await server.rows("SELECT norm FROM norms"), [[5]]);
  deepStrictEqual(await server.rows("SELECT value FROM docs, vec_each(e)"), [[3], [4]]);
  match((await server.failure("execute_sql", { sql: "SELECT vec_nope()" })).reason, /vec_nope$/);
});

Deno.test("a generated column may call a vec_ function", async () => {
  await using server = await serveVectors(`
    CREATE TABLE docs (e BLOB, size AS (vec_length(e))); INSERT INTO docs VALUES (vec_f32('[3,4]'))`);
  deepStrictEqual(await server.rows("SELECT size FROM docs"), [[2]]);
});

Deno.test("no neighbour passes a comparison with NULL", async () => {
  await using server = await serveVectors(CHUNKS);
  const where = (filter, value) =>
    server.rows(`SELECT id FROM chunks WHERE e MATCH '[1,0]' AND k = 3 AND ${filter}`, {
      params: [value],
    });
  for (const column of ["topic", "year", "distance"]) {
    for (const operator of ["<", "<=", ">", ">=", ...column === "distance" ? [] : ["=", "!="]]) {
      deepStrictEqual(await where(`${column} ${operator} ?`, null), [], `${column} ${operator}`);
    }
  }
  deepStrictEqual(await where("topic > ?", "e"), [["a"]]);
  deepStrictEqual(await where("year IN (?, 1999)", 2020), [["b"]]);
});

Deno.test("sqlite-vec obeys the deadline and the limit on memory", async () => {
  await using server = await serveVectors(`
    CREATE VIRTUAL TABLE many USING vec0(e float[8], chunk_size=8);
    INSERT INTO many (e) ${numbers(20_000)} SELECT zeroblob(32) FROM n`);
  const endless = "SELECT count(*) FROM many a, many b WHERE b.e MATCH a.e AND b.k = 100";
  const late = await server.failure("execute_sql", { sql: endless, timeout_ms: 300 });
  equal(late.code, "timeout");
  deepStrictEqual(await server.rows("SELECT count(*) FROM many"), [[20_000]]);
  const huge = "SELECT length(vec_add(zeroblob(200000000), zeroblob(200000000)))";
  equal((await server.failure("execute_sql", { sql: huge, timeout_ms: 60_000 })).code, "too_large");
});

Deno.test("with anything hidden, no vec0 table or its storage can be read", async () => {
  const sql = `${CHUNKS} CREATE TABLE docs (id, secret, e); CREATE TABLE tags (id, tag);
    INSERT INTO docs VALUES (1, 's', vec_f32('[3,4]')); INSERT INTO tags VALUES (1, 't');
    CREATE VIEW bodies AS SELECT body FROM chunks`;
  for (const rule of ["chunks", "chunks.body", "chunks_auxiliary", "docs.secret"]) {
    await using server = await serveVectors(sql, { args: ["--hide", rule] });
    const open = "SELECT vec_distance_l2(e, '[0,0]'), tag FROM docs JOIN tags USING (id)";
    deepStrictEqual(await server.rows(open), [[5, "t"]]);
    deepStrictEqual(await server.rows("SELECT value FROM vec_each('[7]')"), [[7]]);
    const storage = ["auxiliary", "chunks", "metadatatext00", "rowids", "vector_chunks00"];
    for (
      const source of [
        "chunks",
        "chunks WHERE e MATCH '[1,0]' AND k = 1",
        "bodies",
        ...storage.map((suffix) => `chunks_${suffix}`),
      ]
    ) {
      const { code } = await server.failure("execute_sql", { sql: `SELECT * FROM ${source}` });
      equal(code, "permission_denied", `${rule}: ${source}`);
    }
    ok(!(await server.text("search_database", { query: "chunks purr" })).includes("Cats"));
  }
});

Deno.test('{"embed": text} binds its vector in every tool that takes params', async () => {
  await using model = serveModel();
  await using server = await serveVectors(CHUNKS, model.launch);
  const query = { sql: NEAREST, params: [{ embed: "a cat" }] };
  deepStrictEqual(
    await server.rows(NEAREST, { ...query, page_size: 1 }),
    [["a", 0], ["c", 0.5]],
  );
  deepStrictEqual(
    await server.rows("SELECT vec_to_json(:v), :n", {
      params: '{"v": {"embed": "狗"}, "n": null}',
    }),
    [["[0.000000,2.000000]", null]],
  );
  equal((await server.call("explain_sql", query)).ok, true);
  equal((await server.call("render_chart", { ...query, type: "bar" })).row_count, 2);
  const { path } = await server.call("export_query", { ...query, file: "near.csv" });
  match(Deno.readTextFileSync(path), /a,0.0\s+c,0.5/);
  const report = await server.call("write_report", {
    file: "near.html",
    title: "Near",
    sections: [{ ...query, sql: NEAREST.replace("id,", "body,") }],
  });
  match(Deno.readTextFileSync(report.path), /Cats purr[^]*Kittens mew/);
  deepStrictEqual(model.asked, ["a cat", "狗"]);

  const failureOf = (embed) => server.failure("execute_sql", { sql: NEAREST, params: [{ embed }] });
  match((await failureOf("fail")).reason, /endpoint.*404: no such model/);
  match((await failureOf(" ")).reason, /no text/);
  match((await failureOf("x".repeat(8001))).reason, /at most 8000/);
});

Deno.test('without a model, {"embed": text} says what is missing', async () => {
  await using server = await serveVectors(CHUNKS);
  const { hint } = await server.failure("execute_sql", { sql: NEAREST, params: [{ embed: "a" }] });
  match(hint, /--embeddings-url/);
});
