import { deepStrictEqual, equal, match, ok, rejects } from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ALL_NUMBERS, contentsOf, eventually, numbers, serve } from "./support/serving.ts";
import { LACKS } from "./support/systems.ts";

const FOR_LONG = `${ALL_NUMBERS} SELECT i FROM n LIMIT 1e12`;
const FAILS_LATE = `${numbers(200_000)} SELECT json(iif(i < 200000, i, 'x')) FROM n`;

Deno.test("a refused, failed or cancelled write leaves nothing behind", async () => {
  await using server = await serve(undefined, { output: true, audit: true });
  const { outputDir } = server;
  await server.call("export_query", { file: "a.csv", sql: "SELECT 1" });
  const outside = server.folder.file("outside.csv");
  const before = contentsOf(outputDir);
  const code = async (file, sql = "SELECT 1", more) =>
    (await server.failure("export_query", { file, sql, ...more })).code;
  for (const file of ["../outside.csv", outside]) {
    equal(await code(file), "permission_denied", file);
  }
  for (const file of ["a.csv", "a.exe"]) {
    equal(await code(file), "invalid_argument", file);
  }
  equal(await code("b.csv", "DELETE FROM film"), "not_read_only");
  equal(await code("b.csv", FAILS_LATE), "sql_error");
  equal(await code("b.csv", FOR_LONG, { timeout_ms: 200 }), "timeout");
  await rejects(
    server.result("export_query", { file: "b.csv", sql: FOR_LONG }, {
      signal: AbortSignal.timeout(200),
    }),
  );
  await eventually(() => server.records().at(-1).code === "cancelled", "the export is cancelled");
  const report = await server.failure("write_report", {
    file: "b.html",
    title: "t",
    sections: [{ text: "a" }, { sql: "DROP TABLE film" }],
  });
  match(report.reason, /^Section 2: This server only reads/);
  deepStrictEqual(contentsOf(outputDir), before);
  ok(!existsSync(outside));
});

Deno.test("no link leads out of the output folder", { ignore: LACKS.symlinks }, async () => {
  await using server = await serve(undefined, { output: true });
  const outside = server.folder.file("outside.csv");
  Deno.symlinkSync(outside, join(server.outputDir, "link.csv"), { type: "file" });
  Deno.symlinkSync(server.folder.path, join(server.outputDir, "door"), { type: "dir" });
  const code = async (file) =>
    (await server.failure("export_query", { file, sql: "SELECT 1" })).code;
  equal(await code("door/outside.csv"), "permission_denied");
  equal(await code("link.csv"), "invalid_argument");
  ok(!existsSync(outside));
});

const WRITERS = {
  export_query: { file: "a.csv", argsFor: (sql) => ({ sql }) },
  write_report: { file: "a.html", argsFor: (sql) => ({ title: "t", sections: [{ sql }] }) },
};

for (const [tool, { file, argsFor }] of Object.entries(WRITERS)) {
  const request = (sql, overwrite = true) => ({ file, overwrite, ...argsFor(sql) });

  Deno.test(`${tool} replaces its own file if asked, and a call that fails does not`, async () => {
    await using server = await serve(undefined, { output: true });
    const { path } = await server.call(tool, request("SELECT 'first'"));
    const before = contentsOf(server.outputDir);
    match((await server.failure(tool, request("SELECT 1", false))).hint, /^Pass overwrite/);
    equal((await server.failure(tool, request(`${FAILS_LATE} ORDER BY 1`))).code, "sql_error");
    deepStrictEqual(contentsOf(server.outputDir), before);

    const otherName = server.folder.file("other");
    Deno.linkSync(path, otherName);
    for (const word of ["second", "third"]) {
      await server.call(tool, request(`SELECT '${word}'`));
      match(Deno.readTextFileSync(path), new RegExp(word));
    }
    deepStrictEqual(Object.keys(contentsOf(server.outputDir)), [file]);
    match(Deno.readTextFileSync(otherName), /first/);
  });

  Deno.test(`${tool} puts the old file back if the call cannot be audited`, async () => {
    await using server = await serve(undefined, { output: true, audit: true });
    await server.call(tool, request("SELECT 1"));
    const before = contentsOf(server.outputDir);
    Deno.removeSync(server.auditLog);
    Deno.mkdirSync(server.auditLog);
    equal((await server.failure(tool, request("SELECT 2"))).code, "audit_failed");
    deepStrictEqual(contentsOf(server.outputDir), before);
    Deno.removeSync(server.auditLog);
    await server.call(tool, request("SELECT 3"));
  });

  Deno.test(`${tool} replaces no file that another has written, changed or linked`, async () => {
    await using server = await serve(undefined, { output: true });
    const [path, moved] = [join(server.outputDir, file), server.folder.file("moved")];
    const meddlings = {
      edited: () => Deno.writeTextFileSync(path, "mine", { append: true }),
      replaced() {
        Deno.renameSync(path, moved);
        Deno.writeFileSync(path, Deno.readFileSync(moved));
        Deno.utimeSync(path, 1, 1);
      },
      linked() {
        Deno.renameSync(path, moved);
        Deno.symlinkSync(moved, path, { type: "file" });
      },
    };
    if (LACKS.symlinks) delete meddlings.linked;
    Deno.writeTextFileSync(path, "mine");
    match((await server.failure(tool, request("SELECT 1"))).hint, /only a file that this server/);
    for (const [name, meddle] of Object.entries(meddlings)) {
      Deno.removeSync(path);
      await server.call(tool, request("SELECT 1"));
      meddle();
      const before = contentsOf(server.outputDir);
      equal((await server.failure(tool, request("SELECT 2"))).code, "invalid_argument", name);
      deepStrictEqual(contentsOf(server.outputDir), before, name);
    }
  });
}

Deno.test("a file that takes the name while a call runs is left alone", async () => {
  await using server = await serve(undefined, { output: true });
  const request = { file: "a.csv", overwrite: true };
  const { path } = await server.call("export_query", { ...request, sql: "SELECT 1" });
  const { content } = await server.result(
    "export_query",
    { ...request, sql: `${numbers(3_000_000)} SELECT i FROM n` },
    { onprogress: () => Deno.writeTextFileSync(path, "mine") },
  );
  match(content[0].text, /already exists/);
  deepStrictEqual(contentsOf(server.outputDir), { "a.csv": btoa("mine") });
});
