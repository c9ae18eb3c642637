// Tables and links as the lines of a Mermaid erDiagram. Its grammar differs between versions and
// gives many signs a meaning, so only letters and digits are written as they are.
import { uniqueKeysOf } from "../schema/keys.ts";
import type { Column, Table } from "../schema/table.ts";
import type { Link } from "./graph.ts";

const LETTER = "\\p{L}\\p{M}\\p{N}";
/** A space or an underscore is safe between letters, but "direction LR" is a command anywhere. */
const UNSAFE = new RegExp(
  `[^${LETTER}_ ]|(?<![${LETTER}])[_ ]|[_ ](?![${LETTER}])|(?<=direction) `,
  "giu",
);
const NOT_IN_WORD = /[^\p{L}\p{M}\p{N}_]|[\x80-\xbf\u{10000}-\u{10ffff}]/gu;
/** Quotes may not be empty. This is a space, in a spelling that no other name gets. */
const NO_NAME = "#032;";

/** Any text, with Mermaid's character codes in place of signs. */
function quoted(text: string): string {
  return `"${text.replace(UNSAFE, (sign) => `#${sign.codePointAt(0)};`) || NO_NAME}"`;
}

/** The nearest thing to the text that may stand without quotes, as a column's name and type must. */
function word(text: string): string {
  const plain = text.replace(NOT_IN_WORD, "_");
  return /^(\d|[pfu]k\b|$)/i.test(plain) ? `_${plain}` : plain;
}

export function entityBlock({ name }: Table, attributes: string[]): string {
  return [`${quoted(name)} {`, ...attributes, "}"].join("\n");
}

/** A name that had to be changed is given as it is in the comment. */
export function attributeLine(table: Table, { name, type, keyPosition }: Column): string {
  const isForeign = table.foreignKeys.some(({ columns }) => columns.includes(name));
  const keys = [keyPosition > 0 && "PK", isForeign && "FK"].filter(Boolean).join(",");
  const bareType = type.replace(/\s*\(.*/s, "") || "ANY";
  return [word(bareType), word(name), keys, word(name) !== name && quoted(name)]
    .filter(Boolean).join(" ");
}

/** A link that is not declared is dotted, and its label says so. */
export function linkLine(child: Table, { key, basis }: Link): string {
  const { columns } = key;
  const isOptional = child.columns.some(({ name, nullable }) => nullable && columns.includes(name));
  const isUnique = uniqueKeysOf(child).some((key) => key.every((name) => columns.includes(name)));
  const line = basis === "declared" ? "--" : "..";
  const ends = `${isOptional ? "|o" : "||"}${line}${isUnique ? "o|" : "o{"}`;
  const names = columns.map((name) => quoted(name).slice(1, -1)).join(", ");
  const label = basis === "declared" ? names : `${names} (${basis})`;
  return `${quoted(key.table)} ${ends} ${quoted(child.name)} : "${label}"`;
}
