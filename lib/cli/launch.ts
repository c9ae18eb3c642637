// Runs under Node too, in the npm command.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import process from "node:process";
import { exitWith } from "./exit.ts";
import { parseOptions } from "./options.ts";
import { denoArguments } from "./permissions.ts";

/** Starts the program with the permissions that its arguments call for, and ends as it ends. */
export function launch(deno: string, entry: string, args: string[]): void {
  const child = spawn(deno, denoArguments(entry, parseOptions(args)), { stdio: "inherit" });
  const signals = process.platform === "win32"
    ? ["SIGINT"] as const
    : ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  for (const signal of signals) process.on(signal, () => process.kill(child.pid!, signal));
  child.on("error", exitWith);
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal!]));
}
