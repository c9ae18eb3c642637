// Runs under Node too, in the npm command.
import { existsSync } from "node:fs";
import { pathsMeantBy } from "../databases/paths.ts";
import { grantedEnv } from "../environment.ts";
import type { Options } from "./options.ts";

export function absolutePath(location: string): string {
  const paths = pathsMeantBy(location);
  return paths.find((path) => existsSync(path)) ?? paths[0];
}

/** A Deno permission flag for these values, or none when there are none. */
export function grant(permission: string, values: (string | undefined)[]): string[] {
  const listed = values.filter((value) => value !== undefined);
  // Deno splits the list at commas, and reads a doubled one as a comma.
  const list = listed.map((value) => value.replaceAll(",", ",,")).join(",");
  return listed.length > 0 ? [`--allow-${permission}=${list}`] : [];
}

/** The least that Deno must allow a server with these options. */
export function serverPermissions(options: Options): string[] {
  return [
    "--allow-ffi",
    ...grant("read", options.operands.map(absolutePath)),
    ...grant("write", [options.auditLog, options.outputDir]),
    ...grant("env", [grantedEnv("DENO_SQLITE_PATH") && "DENO_SQLITE_PATH"]),
  ];
}
