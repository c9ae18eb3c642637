import { join } from "node:path";
import { pathToFileURL } from "node:url";
import config from "../../deno.json" with { type: "json" };
import { Folder } from "./folders.ts";
import { ROOT } from "./session.ts";

export const DIST = join(ROOT, "dist");

export async function deno(...args: string[]): Promise<void> {
  const { success } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).spawn().status;
  if (!success) throw new Error(`deno ${args[0]} failed.`);
}

/** Writes main.js, the parts that it loads when it needs them, and the npm command. */
export async function bundle(output: string = DIST): Promise<string> {
  using work = new Folder();
  const options = ["bundle", "-q", "--minify", "--frozen"];
  await Deno.remove(output, { recursive: true }).catch(() => {});

  // The worker becomes one script, which stands in for the sources that are linked at run time.
  await deno(
    ...options,
    "--external",
    "re2js",
    "-o",
    work.file("worker.js"),
    "lib/sqlite/worker.ts",
  );
  await deno(...options, "-o", work.file("re2js.js"), `${config.imports.re2js}`);
  const scripts = {
    worker: Deno.readTextFileSync(work.file("worker.js")),
    re2js: Deno.readTextFileSync(work.file("re2js.js")),
  };
  Deno.writeTextFileSync(
    work.file("worker_modules.js"),
    `export const WORKER_ENTRY = "worker"; export const WORKER_MODULES = ${
      JSON.stringify(scripts)
    };`,
  );
  const replaced = pathToFileURL(join(ROOT, "lib/pool/worker_modules.ts")).href;
  const imports = Object.entries(config.imports).flatMap((
    [name, target],
  ) => [[name, target], [`${name}/`, `${target.replace(":", ":/")}/`]]);
  Deno.writeTextFileSync(
    work.file("imports.json"),
    JSON.stringify({
      imports: { ...Object.fromEntries(imports), [replaced]: "./worker_modules.js" },
    }),
  );

  await deno(
    ...options,
    "--import-map",
    work.file("imports.json"),
    "--code-splitting",
    "--outdir",
    output,
    "main.ts",
  );
  await deno(...options, "-o", work.file("command.js"), "lib/cli/npm_command.ts");
  const command = `#!/usr/bin/env node\n${Deno.readTextFileSync(work.file("command.js"))}`;
  Deno.writeTextFileSync(join(output, "command.js"), command, { mode: 0o755 });
  return join(output, "main.js");
}
