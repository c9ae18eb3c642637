// Runs under Node too, in the npm command.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import process from "node:process";
import { parseOptions } from "./options.ts";
import { absolutePath, serverPermissions } from "./permissions.ts";

/** Starts the program with the permissions that its arguments call for, and ends as it ends. */
export function launch(deno: string, entry: string[], args: string[]): void {
  const options = parseOptions(args);
  const resolved = args.map((arg) => options.operands.includes(arg) ? absolutePath(arg) : arg);
  const command = ["run", "--no-prompt", ...serverPermissions(options), ...entry, ...resolved];
  const child = spawn(deno, command, { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    if (signal === "SIGINT" || process.platform !== "win32") {
      process.on(signal, () => child.kill(signal));
    }
  }
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal!]));
}
