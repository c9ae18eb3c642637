// The parts of a query and its data as a notice quotes them.
import { abbreviate } from "../budget.ts";
import type { Source, Span } from "../query/model.ts";
import { textOf } from "../query/spelling.ts";
import { spellName, spellTable } from "../schema/spelling.ts";
import { literalOf, type SqlValue } from "../sql/values.ts";

const LONGEST_QUOTE = 70;
const LONGEST_VALUE = 40;

export function quoted(span: Span): string {
  const text = abbreviate(textOf(span).replace(/\s+/g, " ").trim(), LONGEST_QUOTE);
  return span.script.view ? `${text} (in the view ${spellTable(span.script.view)})` : text;
}

export function shown(value: SqlValue): string {
  if (typeof value === "string") return literalOf(abbreviate(value, LONGEST_VALUE));
  return abbreviate(literalOf(value).replace(/^\((.*)\)$/, "$1"), LONGEST_VALUE);
}

export function named({ name, label, table }: Source): string {
  if (table) return spellTable(table);
  return name || label ? spellName(name || label) : "the subquery";
}

export function counted(count: unknown): string {
  const number = typeof count === "bigint" ? count : Number(count);
  return number.toLocaleString("en-US", { maximumFractionDigits: 1 });
}
