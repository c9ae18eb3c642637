import { abbreviate, type Budget } from "../budget.ts";
import { LIMITS } from "../limits.ts";
import type { Table } from "../schema/table.ts";

/** The most of a reply that one note may take. */
const SHARE_OF_BUDGET = 1 / 8;

export interface TableNotes {
  text?: string;
  columns: Map<string, string>;
}

export interface Question {
  /** Its key in the file. */
  name: string;
  question: string;
  sql: string;
}

/** What is noted of one version of a schema, less what is hidden or gone. Names are the schema's. */
export class Notes {
  /** Of the database as a whole. */
  description?: string;
  readonly tables = new Map<string, TableNotes>();
  /** Their SQL is not yet vetted: `savedQueriesOf` gives those that may be shown. */
  readonly questions: Question[] = [];

  /** `problem` says why there are none, as a notice. */
  constructor(readonly problem?: string) {}

  /** The table with its note and those of its columns, cut if the budget is small. */
  annotate(table: Table, budget?: Budget): Table {
    const noted = this.tables.get(table.name);
    if (!noted) return table;
    const columns = table.columns.map((column) => ({
      ...column,
      note: fitNote(noted.columns.get(column.name), budget),
    }));
    return { ...table, note: fitNote(noted.text, budget), columns };
  }

  /** What a reply says of the whole database. */
  overview(budget: Budget): { note?: string; problem?: string } {
    const problem = this.problem && abbreviate(this.problem, budget.chars * SHARE_OF_BUDGET * 2);
    return { note: fitNote(this.description, budget), problem };
  }
}

export const NO_NOTES = new Notes();

export function fitNote(text: string | undefined, budget?: Budget): string | undefined {
  const room = Math.floor((budget?.chars ?? Infinity) * SHARE_OF_BUDGET);
  return text && abbreviate(text, Math.min(LIMITS.noteChars, room));
}

/** A question is the same one in another case, or with other spaces or another closing mark. */
export function gistOf(question: string): string {
  return question.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").replace(/ ?[?.!。]? ?$/, "")
    .trim();
}
