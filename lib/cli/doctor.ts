import { dirname } from "node:path";
import { openAuditFile } from "../audit/log.ts";
import { Gate } from "../databases/gate.ts";
import { Endpoint, type EndpointSettings } from "../embeddings/endpoint.ts";
import { REQUEST_MS } from "../embeddings/embeddings.ts";
import { Deadline } from "../pool/deadline.ts";
import { failureOf, ToolError } from "../errors.ts";
import { createOutputFile } from "../system/output_folder.ts";
import { isGranted } from "../system/environment.ts";
import { checkLibrary } from "../system/library.ts";
import { checkAuditTarget, checkNotesFolder, endpointOf, readTokens } from "./checks.ts";
import { withClientDefaults } from "./client_defaults.ts";
import type { Check } from "./database_checks.ts";
import type { Options } from "./options.ts";
import { grantsFor, permissionFlags } from "./permissions.ts";

/** Prints one line for each check, with the remedy for each that fails. True if all pass. */
export async function doctor(given: Options): Promise<boolean> {
  const options = given.client ? withClientDefaults(given) : given;
  const gate = new Gate(options);
  let isHealthy = true;
  const check: Check = async (subject, test) => {
    try {
      console.log(indented(`ok    ${subject}: ${await test()}`));
      return true;
    } catch (error) {
      const { reason, hint } = failureOf(error);
      console.log(indented(`FAIL  ${subject}: ${[reason, hint].filter(Boolean).join("\n")}`));
      return isHealthy = false;
    }
  };

  const hasLibrary = await check("library", async () => {
    checkLibrary();
    return (await import("./library_report.ts")).libraryReport();
  });
  await check("grants", () => checkGrants(options));
  await check("audit log", () => checkAuditLog(options, gate));
  if (options.outputDir) await check("output folder", () => checkWritable(options.outputDir!));
  const { notesDir } = options;
  const hasNotes = notesDir !== undefined && await check("notes folder", () => {
    checkNotesFolder(options);
    return checkWritable(notesDir);
  });
  if (options.embeddings) await check("embeddings", () => checkEndpoint(endpointOf(options)!));
  if (options.port !== undefined) {
    await check("tokens", () => `${readTokens(options).length} given`);
  }
  if (!hasLibrary) return false;

  const { checkDatabases } = await import("./database_checks.ts");
  await checkDatabases({ ...options, notesDir: hasNotes ? notesDir : undefined }, gate, check);
  return isHealthy;
}

function indented(lines: string): string {
  return lines.replaceAll("\n", "\n      ");
}

function checkGrants(options: Options): string {
  const needed = grantsFor(options);
  const lacking = (name: "read" | "write"): string[] =>
    needed[name].filter((path) => !isGranted({ name, path }));
  const net = needed.net.filter((host) => !isGranted({ name: "net", host }));
  const missing = permissionFlags({ read: lacking("read"), write: lacking("write"), net })
    .filter((flag) => flag !== "--allow-ffi");
  if (missing.length > 0) throw new Error(`Add ${missing.join(" ")} before the program's name.`);
  return permissionFlags(needed).join(" ");
}

function checkAuditLog(options: Options, gate: Gate): string {
  const { auditLog } = options;
  if (auditLog === undefined) return "stderr; --audit-log FILE keeps it";
  checkAuditTarget(options, gate);
  try {
    using file = openAuditFile(auditLog);
    // Windows lets a folder be opened for writing.
    file.writeSync(new Uint8Array());
  } catch (error) {
    throw new ToolError("audit_failed", failureOf(error).reason, {
      hint: `It must be a file that this user and Deno may write. Create the folder "${
        dirname(auditLog)
      }" if need be.`,
    });
  }
  return auditLog;
}

async function checkEndpoint(settings: EndpointSettings): Promise<string> {
  using deadline = new Deadline(REQUEST_MS);
  const [vector] = await new Endpoint(settings).embed(["test"], deadline);
  return `${settings.model} gives vectors of ${vector.length} numbers`;
}

function checkWritable(folder: string): string {
  const file = createOutputFile(folder, `${crypto.randomUUID()}.tmp`, [".tmp"]);
  file.write("");
  file.remove();
  return folder;
}
