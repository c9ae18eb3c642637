import { ROOT } from "./folders.ts";

/** For a tool of the build, which a first start then need not download. */
export const OUTSIDE_PROJECT = ["--no-config", "--no-lock", "--node-modules-dir=none"];

/** Runs Deno in the project's folder, and gives what it prints. */
export async function deno(...args: string[]): Promise<string> {
  const command = new Deno.Command(Deno.execPath(), { args, cwd: ROOT, stderr: "inherit" });
  const { success, stdout } = await command.output();
  const printed = new TextDecoder().decode(stdout);
  if (!success) throw new Error(`deno ${args[0]} failed. ${printed}`.trim());
  return printed;
}
