import { deepStrictEqual, ok } from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import mermaid from "mermaid/dist/mermaid.min.js" with { type: "text" };
import { quoteName } from "../../lib/sql/tokens.ts";
import { DATA } from "../../scripts/support/folders.ts";
import { openPage } from "../support/chromium.ts";
import { serve, serveFolder } from "../support/serving.ts";

const SIGNS = [..." !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n\t\u00a0\u00b5\u3000（％😀"];
const AWKWARD_NAMES = [
  ...SIGNS.flatMap((sign) => [sign, `a${sign}b`, `${sign}${sign}c${sign}${sign}`]),
  ...`PK fk Uk pk名 end class classDef style subgraph title accTitle erDiagram to one many u only
    1 1st 1.5 订单 Größe ªb ٣ __proto__ constructor`.split(/\s+/),
  ...["", "direction LR", "Direction TB x", "%%{init: {}}%%", "style a:#b;", "#quot;", "1. a"],
  ...["<b>x</b>", '<a href="x">', "fa:fa-user", "zero or one", "a ||--o{ b"],
];

async function openMermaid(stack) {
  const { page, troubles } = await openPage(stack);
  await page.addScriptTag({ content: mermaid });
  return { page, troubles };
}

const diagramsOf = async (server, more) =>
  (await server.pages("get_schema_summary", { format: "mermaid", include_views: true, ...more }))
    .map(({ schema }) => schema);

Deno.test("Mermaid draws a diagram of awkward names, and shows each as it is", async () => {
  await using stack = new AsyncDisposableStack();
  const tables = AWKWARD_NAMES.map(quoteName).map((name) =>
    `CREATE TABLE ${name}(${name} ${name} PRIMARY KEY REFERENCES ${name}, x DECIMAL(10, 2));`
  );
  const server = stack.use(await serve(tables.join(""), { args: ["--max-chars", "3000"] }));
  const { page, troubles } = await openMermaid(stack);
  const shown = await page.evaluate(async (diagrams) => {
    const texts = [];
    for (const diagram of diagrams) {
      document.body.innerHTML = (await globalThis.mermaid.render("diagram", diagram)).svg;
      for (const name of document.querySelectorAll(".node .name")) texts.push(name.textContent);
    }
    return texts;
  }, await diagramsOf(server));
  const plain = (names) => names.map((name) => name.replace(/\s+/g, " ").trim()).sort();
  deepStrictEqual(plain(shown), plain(AWKWARD_NAMES));
  deepStrictEqual(troubles, []);
});

Deno.test("Mermaid parses the diagram of every public database", {
  ignore: !existsSync(DATA),
}, async () => {
  await using stack = new AsyncDisposableStack();
  const server = stack.use(await serveFolder());
  const { page } = await openMermaid(stack);
  const files = readdirSync(DATA, { recursive: true })
    .filter((name) => /\.(db|sqlite3?|anki2|gpkg|mbtiles)$/.test(name));
  ok(files.length > 0);
  for (const [at, file] of files.entries()) {
    const db_url = server.folder.copy(join(DATA, file), `${at}.db`);
    const { connection_id } = await server.call("connect_database", { db_url });
    for (const diagram of await diagramsOf(server, { connection_id })) {
      await page.evaluate((text) => globalThis.mermaid.parse(text), diagram)
        .catch((cause) => Promise.reject(new Error(file, { cause })));
    }
  }
});
