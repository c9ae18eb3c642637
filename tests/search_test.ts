import { deepStrictEqual, equal, match } from "node:assert/strict";
import { numbers, SAMPLE_SQL, serve, write, writer } from "./support/serving.ts";

const names = (reply) => reply.tables.map(({ name }) => name);

Deno.test("search on the sample database", async (t) => {
  await using server = await serve(`PRAGMA journal_mode = wal; ${SAMPLE_SQL};
    CREATE TABLE ShippingAddress (postalCode TEXT);
    CREATE TABLE t9 (c1 REAL /* humidity at noon */);
    CREATE TABLE 供应商 (名称 TEXT); INSERT INTO 供应商 VALUES ('北京电子有限公司');`);
  const search = (query, more) => server.call("search_database", { query, ...more });

  await t.step("finds the tables of a question, with the joins through link tables", async () => {
    const reply = await search("which actors play in comedy films", { limit: 4 });
    deepStrictEqual(names(reply).sort(), ["actor", "category", "film", "film_actor"]);
    deepStrictEqual(reply.values[0], { table: "category", column: "name", value: "Comedy" });
    deepStrictEqual(reply.joins.sort(), [
      "film.category_id = category.category_id",
      "film_actor.actor_id = actor.actor_id",
      "film_actor.film_id = film.film_id",
    ]);
  });

  await t.step("gives values as they are stored", async () => {
    for (
      const [query, value] of [
        ["lethbridge", "Lethbridge"],
        ["customers in lethbrigde", "Lethbridge"],
        ["sao paulo", "São Paulo"],
        ["penelope", "PENELOPE"],
        ["北京的供应商", "北京电子有限公司"],
      ]
    ) {
      equal((await search(query)).values[0].value, value, query);
    }
  });

  await t.step("understands camelCase, plurals, typos, comments and CJK names", async () => {
    for (
      const [query, table] of [
        ["shipping addresses", "ShippingAddress"],
        ["postal_code", "ShippingAddress"],
        ["categories", "category"],
        ["custmer", "customer"],
        ["humidity", "t9"],
        ["有多少供应商", "供应商"],
      ]
    ) {
      equal(names(await search(query))[0], table, query);
    }
    match((await search("xyzzy'\"%")).notices[0], /Nothing matched/);
  });

  await t.step("finds a row committed a moment ago", async () => {
    write(server.path, "INSERT INTO category (name) VALUES ('Western')");
    equal((await search("western")).values[0].value, "Western");
    using app = writer(server.path);
    for (const name of ["Noir", "Anime", "Musical"]) {
      app.exec(`UPDATE category SET name = '${name}' WHERE category_id = 1`);
      equal((await search(name)).values[0].value, name);
    }
  });
});

Deno.test("undeclared joins are inferred from names and checked against the data", async () => {
  await using server = await serve(`
    CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO authors VALUES (1, 'A'), (2, 'B');
    CREATE TABLE shelves (id INTEGER PRIMARY KEY); CREATE TABLE stores (id INTEGER PRIMARY KEY); INSERT INTO stores VALUES (1);
    CREATE TABLE books (id INTEGER PRIMARY KEY, authorId INT, store_id INT, num_authors INT);
    INSERT INTO books VALUES (1, 2, 77, 1), (2, 1, 78, 2);`);
  const { joins } = await server.call("search_database", { query: "books by authors in stores" });
  deepStrictEqual(joins, ["books.authorId = authors.id /* inferred */"]);
});

Deno.test("a value beyond the index is found by a scan, or its column is named", async () => {
  const sql = `CREATE TABLE log AS ${numbers(400_000)} SELECT 'entry ' || i AS line FROM n;
    INSERT INTO log VALUES ('Zanzibar'), ('José García'), ('Иван'), (printf('%.*c', 5000, '.') || ' needle')`;
  await using server = await serve(sql, { args: ["--timeout-ms", "60000"] });
  equal((await server.call("search_database", { query: "zanzibar" })).values[0].value, "Zanzibar");
  equal((await server.call("search_database", { query: "needle" })).values[0].column, "line");
  for (const [query, value] of [["garcia", "José García"], ["иван", "Иван"]]) {
    equal((await server.call("search_database", { query })).values[0].value, value);
  }
  const { notices } = await server.call("search_database", {
    query: "alpha, beta, gamma, delta and epsilon",
  });
  match(notices.join(), /not fully searched in log\.line/);
});
