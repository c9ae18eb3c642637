import { join } from "node:path";
import { messageOf } from "../errors.ts";
import { isGranted } from "../system/environment.ts";
import type { Options } from "./options.ts";
import { defaultNotesFolder, STATE_VARIABLES, stateFolder } from "./permissions.ts";

/** The options of a client's server, which has an audit file and notes even if none are named. */
export function withClientDefaults(options: Options): Options {
  const auditLog = options.auditLog ?? defaultAuditLog();
  const notesDir = options.notesDir ?? usableNotesFolder();
  const flags = [
    ...options.auditLog ? [] : ["--audit-log", auditLog],
    ...notesDir && !options.notesDir ? ["--notes", notesDir] : [],
    ...options.flags,
  ];
  return { ...options, client: undefined, auditLog, notesDir, flags };
}

/** Its folder is made here, as the server may write only the file. */
function defaultAuditLog(): string {
  const folder = stateFolder();
  if (!folder) {
    throw new Error(
      `Cannot find your state folder. Add --allow-env=${STATE_VARIABLES}, or give --audit-log FILE.`,
    );
  }
  try {
    Deno.mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw new Error(`Cannot make "${folder}" for the audit log: ${messageOf(error)}`);
  }
  return join(folder, "server_audit.log");
}

/** A binary has only the permissions that were baked in. */
function usableNotesFolder(): string | undefined {
  const path = defaultNotesFolder();
  return path && (!Deno.build.standalone || isGranted({ name: "read", path })) ? path : undefined;
}
