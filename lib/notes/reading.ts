// From a database's section in the file to what an agent may be shown of it.
import { decodeHTML } from "entities";
import { type Catalog, catalogOf } from "../catalog/catalog.ts";
import { CacheKind } from "../databases/caches.ts";
import type { Database } from "../databases/database.ts";
import { ToolError } from "../errors.ts";
import { findColumn } from "../schema/columns.ts";
import { findPlace } from "./folder.ts";
import type { Section } from "./format.ts";
import { hiddenNameIn } from "./secrets.ts";
import { fitNote, NO_NOTES, Notes, type Question } from "./shown.ts";

const NOTES = new CacheKind<{ origin: Section | string; catalog: Catalog; notes: Notes }>(16);

export async function readNotes(database: Database, folder: string): Promise<Notes> {
  const catalog = await catalogOf(database);
  let origin: Section | string;
  try {
    origin = findPlace(folder, database, catalog).section;
    if (Object.keys(origin).length === 0) return NO_NOTES;
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    origin = error.message;
  }
  const known = database.recall(NOTES);
  if (known?.origin === origin && known.catalog === catalog) return known.notes;
  const notes = typeof origin === "string"
    ? new Notes(origin)
    : await notesIn(origin, database, catalog);
  database.remember(NOTES, { origin, catalog, notes });
  return notes;
}

async function notesIn(section: Section, database: Database, catalog: Catalog): Promise<Notes> {
  const shown = (text: string | null | undefined, table?: string): string | undefined =>
    text?.trim() && !hiddenNameIn(text, catalog.hidden, table) ? fitNote(text.trim()) : undefined;
  const notes = new Notes();
  notes.description = shown(descriptionOf(section));
  for (const one of questionsIn(section)) {
    const question = shown(one.question);
    if (question) notes.questions.push({ ...one, question });
  }

  const present = Object.entries(section.tables ?? {}).filter(([name]) => catalog.find(name));
  const tables = await catalog.describe(database, present.map(([name]) => catalog.find(name)!));
  for (const [at, table] of tables.entries()) {
    const written = present[at][1] ?? {};
    const noted = notes.tables.getOrInsert(table.name, { columns: new Map() });
    noted.text ??= shown(descriptionOf(written), table.name);
    for (const [name, text] of Object.entries(written.columns ?? {})) {
      const [column, note] = [findColumn(table, name), shown(text, table.name)];
      if (column && note) noted.columns.getOrInsert(column.name, note);
    }
  }
  return notes;
}

export function descriptionOf(
  { description, description_html: html }: Pick<Section, "description" | "description_html">,
): string | undefined {
  return description ?? (html ? decodeHTML(html.replace(/<[^<>]*>/g, "")) : undefined);
}

export function questionsIn({ queries }: Section): Question[] {
  return Object.entries(queries ?? {}).map(([name, { title, description, sql }]) => ({
    name,
    question: title || description || name.replaceAll("_", " "),
    sql: sql.trim(),
  }));
}
