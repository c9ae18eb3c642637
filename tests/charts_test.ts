import { deepStrictEqual, equal, match, ok } from "node:assert/strict";
import { numbers, serve } from "./support/serving.ts";

const PNG = "89504e470d0a1a0a";
const capabilities = {
  extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } },
};
const BY_MONTH =
  "SELECT strftime('%Y-%m', rented_at) AS month, rating, sum(amount) AS revenue FROM rental JOIN film USING (film_id) GROUP BY 1, 2";

Deno.test("render_chart, with the plain launch line", async (t) => {
  await using server = await serve(undefined, { capabilities, args: ["--timeout-ms", "60000"] });
  const draw = async (type, sql, more) => {
    const { content: [text, image], _meta, isError } = await server.result("render_chart", {
      type,
      sql,
      ...more,
    });
    ok(!isError, text.text);
    equal(Uint8Array.fromBase64(image.data).subarray(0, 8).toHex(), PNG);
    const { series } = _meta["sqlite-mcp-server/chart"].options;
    return {
      ...JSON.parse(text.text),
      data: series.map(({ data }) => data.map((point) => point.value ?? point)),
    };
  };

  await t.step("infers the axes of every type", async () => {
    for (const type of ["bar", "Stacked Bar", "line", "area", "heat map"]) {
      const chart = await draw(type, BY_MONTH);
      deepStrictEqual([chart.x, chart.y, chart.series, chart.x_axis], [
        "month",
        "revenue",
        "rating",
        type === "heat map" ? "category" : "time",
      ]);
    }
    const scatter = await draw("scatter", "SELECT film_id, title, length, rental_rate FROM film");
    deepStrictEqual([scatter.x, scatter.y, scatter.points], ["length", "rental_rate", 60]);
    deepStrictEqual((await draw("pie", "VALUES ('a'), ('b'), ('a')")).data, [[2, 1]]);
    deepStrictEqual(
      (await draw("bar", "SELECT 1 AS a, 2 AS b, 'k' AS c", { x: "C", y: "b, a" })).data,
      [[[0, 2]], [[0, 1]]],
    );
    const named = await draw("heatmap", "SELECT 1 AS day, 9 AS hour, 4 AS n", {
      x: "day",
      y: "hour",
    });
    deepStrictEqual([named.series, named.y], ["hour", "n"]);
  });

  await t.step("reduces too much data without changing its totals, and says how", async () => {
    const sum = (values) => values.reduce((a, b) => a + b);
    for (const count of [5000, 120_000]) {
      const many = `${numbers(count)} SELECT 'k' || i AS k, i FROM n; -- all`;
      const pie = await draw("pie", many);
      equal(sum(pie.data[0]), count * (count + 1) / 2);
      match(pie.notices.join(), /rest are summed/);
      deepStrictEqual((await draw("bar", many)).highest, { x: `k${count}`, y: count });
      equal(sum((await draw("histogram", many)).data[0].map(([, rows]) => rows)), count);
      deepStrictEqual(
        (await draw("bar", `${numbers(count)} SELECT 'k' || (i % 2), 1 FROM n`)).data[0].map((
          [, y],
        ) => y),
        [count / 2, count / 2],
      );
      for (const type of ["line", "scatter"]) {
        const chart = await draw(type, `${numbers(count)} SELECT i, i % 1000 AS v FROM n`);
        ok(chart.points <= 2001 && chart.row_count === count && chart.notices.length > 0, type);
        ok(Math.max(...chart.data[0].map(([x]) => x)) > count * 0.99, type);
      }
    }
  });

  await t.step("keeps people, weeks, order and spikes as they are", async () => {
    const people = await draw(
      "bar",
      "VALUES ('Ann', 'Lee', 5), ('Bo', 'Ray', 4), ('Ann', 'Fox', 3), ('Cy', 'Oak', 2)",
    );
    deepStrictEqual([people.points, people.highest], [4, { x: "Ann Lee", y: 5 }]);
    equal((await draw("line", "SELECT strftime('%Y-%W', '2021-02-03'), 1")).x_axis, "category");
    const sparse = await draw(
      "line",
      "VALUES ('Q2', 'a', 2), ('Q3', 'a', 3), ('Q1', 'b', 1), ('Q2', 'b', 2)",
    );
    deepStrictEqual(sparse.data[1], [[0, 1], [1, 2]]);
    deepStrictEqual((await draw("bar", "SELECT 3 AS films, 7 AS actors")).highest, {
      x: "actors",
      y: 7,
    });
    equal(
      (await draw("line", `${numbers(120_000)} SELECT i, iif(i = 77778, 1e6, i % 7) FROM n`))
        .highest.x,
      77778,
    );
  });

  await t.step("announces labels that the font lacks", async () => {
    const chart = await draw("bar", "VALUES ('北京', 1), ('Москва', 2), ('<&>' || char(0, 7), 3)");
    deepStrictEqual(chart.labels, { "[1]": "北京" });
    match(chart.notices[0], /font lacks/);
  });

  await t.step("has the guard and the hints of execute_sql", async () => {
    const failure = (sql, more) => server.failure("render_chart", { type: "bar", sql, ...more });
    equal((await failure("DELETE FROM film RETURNING 1, 2")).code, "not_read_only");
    match((await failure("SELECT titel FROM film")).hint, /film\.title/);
    match((await failure("SELECT title, length FROM film", { y: "lenght" })).hint, /length/);
    match((await failure("SELECT 1, 2 WHERE 0")).reason, /no rows/);
  });

  await t.step("offers its view", async () => {
    const { _meta } = (await server.client.listTools()).tools.find(({ name }) =>
      name === "render_chart"
    );
    const [view] = (await server.client.readResource({ uri: _meta.ui.resourceUri })).contents;
    equal(view.mimeType, "text/html;profile=mcp-app");
  });
});

Deno.test("Cline gets the summary and a file instead of the image", async () => {
  await using server = await serve(undefined, { clientName: "Cline", output: true });
  const result = await server.result("render_chart", { type: "line", sql: BY_MONTH });
  deepStrictEqual([result.content.length, result._meta], [1, undefined]);
  equal(Deno.readFileSync(JSON.parse(result.content[0].text).path).subarray(0, 8).toHex(), PNG);
});
