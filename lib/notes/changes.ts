// What saving or removing a note or a query does to the file.
import { prefixOf } from "../budget.ts";
import { ToolError } from "../errors.ts";
import type { HiddenSet } from "../schema/hidden.ts";
import { foldName } from "../sql/tokens.ts";
import type { Section } from "./format.ts";
import { descriptionOf, questionsIn } from "./reading.ts";
import { gistOf } from "./shown.ts";
import { hiddenNameIn } from "./secrets.ts";

const LONGEST_QUERY_NAME = 60;

/** Who wrote an entry, and when. */
export type Signature = { by: string; at: string };

export interface Change {
  /** Keys within the database's section, each with its new value, or with none to remove it. */
  edits: [keys: string[], value?: string | Signature][];
  /** The note or the SQL that was there. */
  previous?: string;
}

/** Without a table, it is about the database. Without text, it is to be removed. */
export interface Note {
  table?: string;
  column?: string;
  text?: string;
}

export function noteChange(
  { table, column, text }: Note,
  section: Section,
  signature: Signature,
  hidden: HiddenSet | undefined,
): Change {
  const [tableKey, owner] = table === undefined ? [] : entryIn(section.tables, table);
  const around = tableKey === undefined ? [] : ["tables", tableKey];
  const signed = text === undefined ? undefined : signature;
  let change: Change;
  if (column === undefined) {
    change = {
      previous: descriptionOf(table === undefined ? section : owner ?? {}),
      edits: [[[...around, "description"], text], [[...around, "written"], signed]],
    };
    // It would be shown in the place of the one that goes.
    if (text === undefined) change.edits.push([[...around, "description_html"]]);
  } else {
    const [key, previous] = entryIn(owner?.columns, column);
    change = {
      previous: previous ?? undefined,
      edits: [[[...around, "columns", key], text], [[...around, "columns_written", key], signed]],
    };
  }
  if (change.previous && hiddenNameIn(change.previous, hidden, table)) {
    throw new ToolError("permission_denied", "The note that is there is hidden from this server.");
  }
  return change;
}

/** Without SQL, the query is to be removed. One that `isShown` rejects is left alone. */
export function queryChange(
  { question, sql }: { question: string; sql?: string },
  section: Section,
  signature: Signature,
  isShown: (sql: string) => boolean,
): Change {
  const old = questionsIn(section).find((one) =>
    gistOf(one.question) === gistOf(question) && isShown(one.sql)
  );
  const keys = ["queries", old?.name ?? nameFor(question, section)];
  return {
    previous: old?.sql,
    edits: sql === undefined
      ? [[keys]]
      : [[[...keys, "title"], question], [[...keys, "sql"], sql], [
        [...keys, "written"],
        signature,
      ]],
  };
}

/** The entry under a name in any case, with its key as the file spells it. */
function entryIn<T>(entries: Record<string, T> | null | undefined, name: string): [string, T?] {
  return Object.entries(entries ?? {}).find(([key]) => foldName(key) === foldName(name)) ?? [name];
}

/** Datasette puts a query's name in its URL. */
function nameFor(question: string, { queries }: Section): string {
  const words = question.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["query"];
  const stem = prefixOf(words.join("_"), LONGEST_QUERY_NAME);
  let name = stem;
  for (let number = 2; Object.hasOwn(queries ?? {}, name); number++) name = `${stem}_${number}`;
  return name;
}
