import { deepStrictEqual, ok } from "node:assert/strict";
import { readdirSync } from "node:fs";
import { posix } from "node:path";
import { ROOT } from "./support/serving.ts";

/** Top to bottom. A folder imports only from itself and the rows below. */
const LAYERS = [
  ["cli"],
  ["mcp"],
  ["report"],
  ["hints"],
  ["search", "profile", "plan"],
  ["catalog"],
  ["databases"],
  ["pool"],
  ["sqlite"],
  ["."],
];

const folderOf = (file) => file.includes("/") ? file.split("/")[0] : ".";
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

const imports = readdirSync(`${ROOT}/lib`, { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) =>
    Array.from(
      Deno.readTextFileSync(`${ROOT}/lib/${file}`).matchAll(/(?:from |import\()"([^"]+)"/g),
      ([, specifier]) => ({ file, specifier }),
    )
  );

Deno.test("imports point downward only", () => {
  ok(imports.length > 100);
  const upward = imports.filter(({ file, specifier }) => {
    if (!specifier.startsWith(".")) return false;
    const target = posix.join(posix.dirname(file), specifier);
    return layerOf(file) < 0 ||
      folderOf(target) !== folderOf(file) && layerOf(target) <= layerOf(file);
  });
  deepStrictEqual(upward, []);
});

Deno.test("only lib/mcp imports the SDK, and nothing imports from JSR", () => {
  const stray = imports.filter(({ file, specifier }) =>
    specifier.startsWith("jsr:") ||
    specifier.startsWith("@modelcontextprotocol/") && folderOf(file) !== "mcp"
  );
  deepStrictEqual(stray, []);
});
