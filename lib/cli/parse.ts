// Runs under Node too, in the npm command.
import { CLIENTS } from "../clients.ts";
import { absolutePath } from "../databases/paths.ts";
import { LIMITS } from "../limits.ts";
import { COMMANDS, type Options, UsageError } from "./options.ts";
import { splitWords, type Words } from "./words.ts";

type Values = Words["values"];

export function parseOptions(args: string[]): Options {
  const { values, positionals } = splitWords(args);
  for (const name of ["audit-log", "output-dir", "notes", "token-file"] as const) {
    if (values[name] !== undefined) values[name] = absolutePath(values[name]);
  }
  if (values.confine) values.confine = values.confine.map(absolutePath);
  const integer = (name: keyof Values, least: number, most: number): number | undefined => {
    const text = values[name];
    if (typeof text !== "string") return;
    const value = Number(text.normalize("NFKC").replace(/(?<=\d)[_,](?=\d{3}(?!\d))/g, "") || NaN);
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new UsageError(`--${name} takes a whole number from ${least} to ${most}, not "${text}".`);
  };

  const port = integer("http", 0, 65_535);
  return {
    ...taskOf(positionals, values),
    flags: Object.entries(values).flatMap(([name, value]) =>
      [value].flat().flatMap((one) => spelt(name, one))
    ),
    auditLog: values["audit-log"],
    maxChars: integer("max-chars", LIMITS.smallestReplyChars, LIMITS.largestReplyChars),
    timeoutMs: integer("timeout-ms", 1, LIMITS.longestTimeoutMs) ?? LIMITS.timeoutMs,
    rateLimit: integer("rate-limit", 1, 10_000_000) ??
      (port === undefined ? undefined : LIMITS.httpCallsPerMinute),
    hide: values.hide ?? [],
    confine: values.confine ?? [],
    outputDir: values["output-dir"],
    notesDir: values.notes,
    embeddings: endpointNamed(values["embeddings-url"]?.trim(), values["embeddings-model"]?.trim()),
    port,
    host: hostNamed(values.host),
    allowedHosts: values["allowed-host"] ?? [],
    tokenFile: values["token-file"],
    json: values.json ?? false,
  };
}

function taskOf(words: string[], values: Values): Pick<Options, "command" | "client" | "paths"> {
  if (values.help || values.version) {
    return { command: values.help ? "help" : "version", paths: [] };
  }
  const command = COMMANDS.find((name) => name === words[0]) ?? "serve";
  const operands = words.slice(command === "serve" ? 0 : 1);
  const client = command === "config" || command === "doctor"
    ? clientNamed(operands[0])
    : undefined;
  if (command === "config" && !client) {
    throw new UsageError(`config needs a client first: one of ${Object.keys(CLIENTS).join(", ")}.`);
  }
  if (command === "audit" && operands.length !== 1) {
    throw new UsageError("audit takes one log file.");
  }
  if (command !== "audit" && values.json) throw new UsageError("--json is only for audit.");
  return { command, client, paths: [...new Set(operands.slice(client ? 1 : 0).map(absolutePath))] };
}

function clientNamed(typed = ""): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]|cli$/g, "");
  return Object.keys(CLIENTS).find((name) => plain(name) === plain(typed));
}

/** As a word of its own, a value that starts with a dash would be read as an option. */
function spelt(name: string, value: string | boolean): string[] {
  if (typeof value === "boolean") return [`--${name}`];
  return /^[\p{Pd}−]/u.test(value) ? [`--${name}=${value}`] : [`--${name}`, value];
}

function hostNamed(typed = "127.0.0.1"): string {
  const host = typed.trim().replace(/^\[(.*)\]$/, "$1");
  if (/^[\w.-]+$/.test(host) || URL.canParse(`http://[${host}]`)) return host;
  throw new UsageError(`--host takes an address such as 0.0.0.0, with no port, not "${typed}".`);
}

function endpointNamed(url?: string, model?: string): Options["embeddings"] {
  if (url === undefined) return;
  if (!model) throw new UsageError("--embeddings-model takes NAME after it.");
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.username || parsed?.password) {
    throw new UsageError("--embeddings-url takes no password. Set SQLITE_MCP_EMBEDDINGS_KEY.");
  }
  if (parsed && /^https?:$/.test(parsed.protocol)) return { url, model };
  throw new UsageError(
    `--embeddings-url takes a URL such as http://127.0.0.1:11434/v1, not "${url}".`,
  );
}
