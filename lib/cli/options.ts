// Runs under Node too, in the npm command.
import { LIMITS } from "../limits.ts";

/** Without one of these as its first word, the program serves. */
export const COMMANDS = ["config", "doctor", "audit", "help", "version"] as const;

export interface Option {
  type: "string" | "boolean";
  multiple?: boolean;
  short?: string;
  /** What --help calls its value. */
  value?: string;
  /** Another option, without which it would do nothing. */
  needs?: string;
  help: string;
}

/** The command line's options, as data: parsing, --help and a test of the docs all follow it. */
export const OPTIONS = {
  "audit-log": {
    type: "string",
    value: "FILE",
    help: "Append audit records here instead of to stderr",
  },
  "max-chars": {
    type: "string",
    value: "N",
    help: `Size budget of one reply (${LIMITS.replyChars}; less for Cline and Codex)`,
  },
  "timeout-ms": {
    type: "string",
    value: "N",
    help: `Default deadline of a call (${LIMITS.timeoutMs})`,
  },
  "rate-limit": {
    type: "string",
    value: "N",
    help: `Calls a minute for each client (none; ${LIMITS.httpCallsPerMinute} over HTTP)`,
  },
  hide: {
    type: "string",
    multiple: true,
    value: "TABLE[.COLUMN]",
    help: "Make it unreadable; repeatable",
  },
  confine: {
    type: "string",
    multiple: true,
    value: "PATH",
    help: "Of what Deno grants, open only this; repeatable",
  },
  "output-dir": {
    type: "string",
    value: "DIR",
    help: "Enable write_report and export_query, which write here",
  },
  notes: {
    type: "string",
    value: "DIR",
    help: "Enable save_note; keep notes, saved queries and embeddings here",
  },
  "embeddings-url": {
    type: "string",
    value: "URL",
    needs: "embeddings-model",
    help: "Search by meaning too, through this OpenAI-style endpoint",
  },
  "embeddings-model": {
    type: "string",
    value: "NAME",
    needs: "embeddings-url",
    help: "The model that it is to use",
  },
  http: { type: "string", value: "PORT", help: "Serve Streamable HTTP instead of stdio" },
  host: { type: "string", value: "ADDRESS", needs: "http", help: "Listen here (127.0.0.1)" },
  "allowed-host": {
    type: "string",
    multiple: true,
    value: "NAME",
    needs: "http",
    help: "Accept this Host and Origin too; repeatable",
  },
  "token-file": {
    type: "string",
    value: "FILE",
    needs: "http",
    help: "Bearer tokens, one a line (or set SQLITE_MCP_TOKEN)",
  },
  json: { type: "boolean", help: "Print the audit summary as JSON" },
  help: { type: "boolean", short: "h", help: "Show this help" },
  version: { type: "boolean", short: "V", help: "Show the version" },
} as const satisfies Record<string, Option>;

export interface Options {
  command: "serve" | typeof COMMANDS[number];
  /** The client that `config` or `doctor` was asked about: a key of CLIENTS. */
  client?: string;
  /** Absolute paths: of databases and folders, or of the log to summarise. */
  paths: string[];
  /** The options again, with absolute paths, to pass on to another process. */
  flags: string[];
  auditLog?: string;
  maxChars?: number;
  timeoutMs: number;
  rateLimit?: number;
  hide: string[];
  confine: string[];
  outputDir?: string;
  notesDir?: string;
  embeddings?: { url: string; model: string };
  port?: number;
  host: string;
  allowedHosts: string[];
  tokenFile?: string;
  json: boolean;
}

/** A fault in the command line itself. */
export class UsageError extends Error {}
