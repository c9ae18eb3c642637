import { deepStrictEqual } from "node:assert/strict";
import { OPTIONS } from "../lib/cli/options.ts";
import { LIMITS } from "../lib/limits.ts";
import { ROOT } from "./support/serving.ts";

const read = (file) => Deno.readTextFileSync(`${ROOT}/${file}`);

Deno.test("docs/limits.md gives every limit with its value", () => {
  const rows = read("docs/limits.md").matchAll(/^\| `(\w+)` +\| ([\d,.]+)( MB)?/gm);
  const documented = Array.from(
    rows,
    ([, name, value, unit]) => [name, value.replaceAll(",", "") * (unit ? 2 ** 20 : 1)],
  );
  deepStrictEqual(Object.fromEntries(documented), LIMITS);
});

Deno.test("docs/setup.md gives every option", () => {
  deepStrictEqual(
    Object.keys(OPTIONS).filter((name) => !read("docs/setup.md").includes(`\`--${name}`)),
    [],
  );
});

Deno.test("docs/tools.md gives every tool with its arguments", () => {
  const undocumented = JSON.parse(read("tests/tools.snapshot.json")).flatMap(
    ({ name, inputSchema }) => {
      const row = new RegExp(`^\\| \`${name}\`.*`, "m").exec(read("docs/tools.md"))?.[0] ?? "";
      return Object.keys(inputSchema.properties).filter((key) =>
        key !== "connection_id" && !row.includes(`\`${key}\``)
      );
    },
  );
  deepStrictEqual(undocumented, []);
});
