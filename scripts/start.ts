// deno task start [options] [DATABASE…]: serves the given files, or else the sample.
import { join } from "node:path";
import { launch } from "../lib/cli/launch.ts";
import { parseOptions } from "../lib/cli/options.ts";
import { messageOf } from "../lib/errors.ts";

// A task runs in the project's folder, but paths are typed where the user stands.
Deno.chdir(Deno.env.get("INIT_CWD") ?? ".");
try {
  const hasDatabase = parseOptions(Deno.args).operands.length > 0;
  const sample = hasDatabase ? [] : [(await import("./support/sample.ts")).sampleDatabase()];
  launch(Deno.execPath(), [join(import.meta.dirname!, "..", "main.ts")], [...Deno.args, ...sample]);
} catch (error) {
  console.error(messageOf(error));
  Deno.exit(2);
}
