import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { LIMITS } from "../limits.ts";

/** The command line's options, as data: parsing, --help and the docs all follow it. */
export const OPTIONS = {
  "audit-log": {
    type: "string",
    value: "FILE",
    help: "Append audit records here instead of to stderr",
  },
  "max-chars": {
    type: "string",
    value: "N",
    help: `Size budget of one reply (default ${LIMITS.replyChars}; less for Cline)`,
  },
  "timeout-ms": {
    type: "string",
    value: "N",
    help: `Default deadline of a call (default ${LIMITS.timeoutMs})`,
  },
  "output-dir": {
    type: "string",
    value: "DIR",
    help: "Enable write_report and export_query, which write here",
  },
  help: { type: "boolean", short: "h", help: "Show this help" },
  version: { type: "boolean", short: "V", help: "Show the version" },
} as const;

export interface Options {
  /** The words that are not options. */
  operands: string[];
  auditLog?: string;
  maxChars?: number;
  timeoutMs: number;
  outputDir?: string;
  help: boolean;
  version: boolean;
}

export function parseOptions(args: string[]): Options {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const integer = (name: keyof typeof OPTIONS, least: number, most: number): number | undefined => {
    const text = values[name];
    if (typeof text !== "string") return;
    const value = Number(text.replace(/(?<=\d)[_,](?=\d{3}\b)/g, ""));
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new Error(`--${name} takes a whole number from ${least} to ${most}, not "${text}".`);
  };
  return {
    operands: positionals,
    auditLog: values["audit-log"] && resolve(values["audit-log"]),
    maxChars: integer("max-chars", LIMITS.smallestReplyChars, LIMITS.largestReplyChars),
    timeoutMs: integer("timeout-ms", 1, LIMITS.longestTimeoutMs) ?? LIMITS.timeoutMs,
    outputDir: values["output-dir"] && resolve(values["output-dir"]),
    help: values.help ?? false,
    version: values.version ?? false,
  };
}
