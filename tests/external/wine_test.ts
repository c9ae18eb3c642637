// The npm package's files on Deno's Windows build. Needs `.ci/wine install` and `.ci/wine start`.
import { deepStrictEqual, equal, match, ok } from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DATA, readJsonLines } from "../../scripts/support/folders.ts";
import { sampleDatabase } from "../../scripts/support/sample.ts";
import { ENDLESS, ROOT, run, Session } from "../support/serving.ts";

const DENO = [join(ROOT, ".ci/wine"), "deno"];
const DRIVE = join(Deno.env.get("WINE_FOLDER") ?? join(ROOT, ".tools/wine"), "d");
const COMMAND = [...DENO, "run", "-A", "--no-config", "D:/npm/package/dist/command.js"];

async function configured(...args) {
  const { stdout, stderr } = await run([...COMMAND, "config", "cursor", ...args]);
  ok(stdout, stderr);
  return { args: JSON.parse(stdout).mcpServers.sqlite.args, advice: stderr };
}

Deno.test("the packed package on Windows", async (t) => {
  for (const name of ["npm", "数据/90-文档"]) {
    rmSync(join(DRIVE, name), { recursive: true, force: true });
    mkdirSync(join(DRIVE, name), { recursive: true });
  }
  const cwd = join(DRIVE, "npm");
  const tarball = (await run(["npm", "pack", "--silent", ROOT], { cwd })).stdout.trim();
  equal((await run(["tar", "-xzf", tarball], { cwd })).code, 0);
  const films = existsSync(DATA) ? join(DATA, "sakila.db") : sampleDatabase();
  for (const name of ["90-文档/sakila.db", "90-文档/other.db"]) {
    copyFileSync(films, join(DRIVE, "数据", name));
  }

  await t.step("the tools, a Chinese chart, a timeout and the audit file", async () => {
    const db_url = "D:/数据/90-文档/sakila.db";
    const options = ["--audit-log", "D:/数据/90-文档/审计.log", "--timeout-ms", "60000", db_url];
    const { stdout: report } = await run([...COMMAND, "doctor", "cursor", ...options]);
    match(report, /ok +library: SQLite 3\.5\d\.\d+ from the package, D:[^]*ok +database sakila/);

    await using server = await Session.start([...DENO, ...(await configured(...options)).args]);
    const { connection_id } = await server.call("connect_database", { db_url });
    const call = (tool, args) => server.call(tool, { connection_id, ...args });
    match((await call("get_schema_summary", { format: "compact" })).schema, /film_id/);
    match((await call("get_ddl", { tables: ["film"] })).ddls[0].create_sql, /CREATE TABLE/);
    const sql = "SELECT '分级 ' || rating AS 分级, count(*) AS 影片数 FROM film GROUP BY 1";
    ok((await call("explain_sql", { sql })).plan);
    const newer = "SELECT typeof(jsonb('1')), vec_distance_l2('[0,0]', '[3,4]')";
    deepStrictEqual((await call("execute_sql", { sql: newer })).rows, [["blob", 5]]);

    const chart = { connection_id, sql, type: "bar", title: "各分级的影片数" };
    const [summary, image] = (await server.result("render_chart", chart)).content;
    deepStrictEqual([JSON.parse(summary.text).notices, image?.mimeType], [undefined, "image/png"]);
    Deno.writeFileSync(join(DRIVE, "数据/chart.png"), Uint8Array.fromBase64(image.data));

    const slow = { connection_id, sql: ENDLESS, timeout_ms: 300 };
    equal((await server.failure("execute_sql", slow)).code, "timeout");
    const records = readJsonLines(join(DRIVE, "数据/90-文档/审计.log"));
    deepStrictEqual(records.map(({ code }) => code), [...Array(6).fill(undefined), "timeout"]);
    equal(records[3].sql, sql);
  });

  await t.step("on a network path, Deno allows all and the gate confines", async () => {
    const { args, advice } = await configured("file://server/share/数据/90-文档/sakila.db");
    ok(args.includes("--allow-all"));
    match(advice, /Deno needs --allow-all for the network path/);
    const path = "\\\\server\\share\\数据\\90-文档\\sakila.db";
    for (const command of [[...DENO, ...args], [...COMMAND, path]]) {
      await using server = await Session.start(command);
      ok((await server.rows("SELECT count(*) FROM film", { timeout_ms: 60_000 }))[0][0] > 0);
      for (const db_url of [path.replace("sakila", "other"), "D:/数据/90-文档/other.db"]) {
        equal((await server.failure("connect_database", { db_url })).code, "permission_denied");
      }
    }
  });
});
