// Tells a command line's options from its other words. Runs under Node too, in the npm command.
import { parseArgs } from "node:util";
import { nearest } from "../schema/nearest.ts";
import { type Option, OPTIONS, UsageError } from "./options.ts";

const BY_NAME = new Map<string, Option>(Object.entries(OPTIONS));
const CONFIG = { options: OPTIONS, allowPositionals: true } as const;

export type Words = ReturnType<typeof parseArgs<typeof CONFIG>>;

export function splitWords(typed: string[]): Words {
  const end = typed.includes("--") ? typed.indexOf("--") : typed.length;
  const args = typed.map((word, at) => at < end ? respelt(word) : word);
  const given = parseArgs({ ...CONFIG, args, strict: false, tokens: true }).tokens
    .filter((token) => token.kind === "option");
  for (const { name, rawName, value, inlineValue } of given) {
    const option = BY_NAME.get(name);
    if (!option) throw new UsageError(`There is no option ${rawName}.${adviceFor(name)}`);
    const hasValue = inlineValue || value?.startsWith("-") === false;
    if (hasValue !== (option.type === "string")) {
      throw new UsageError(`--${name} takes ${option.value ?? "no value"} after it.`);
    }
    if (option.needs && !given.some((other) => other.name === option.needs)) {
      throw new UsageError(`--${name} needs --${option.needs} too.`);
    }
  }
  return parseArgs({ ...CONFIG, args });
}

/**
 * Editors and input methods turn -- into other dashes, and a client's list of arguments invites
 * "--hide t" as one word. Taken for a path, such an option would be lost without a sign.
 */
function respelt(word: string): string {
  const [, name, value] = /^[\p{Pd}−]+([a-z][\w-]+)(?:(?:=|\s+)(.*))?$/isu.exec(word) ?? [];
  if (!name) return word;
  return `--${name.toLowerCase().replaceAll("_", "-")}${value === undefined ? "" : `=${value}`}`;
}

function adviceFor(unknown: string): string {
  if (/^allow-(read|write|ffi|env|net|all)$/.test(unknown)) {
    return " It is Deno's, and goes between `deno run` and the program's name.";
  }
  const [meant] = nearest(unknown, BY_NAME.keys());
  return meant ? ` Did you mean --${meant}?` : "";
}
