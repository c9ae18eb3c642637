// The query's own text with some pieces replaced, so that SQLite reads the rest as it always did.
import type { Source, Span } from "../query/model.ts";
import { textOf } from "../query/spelling.ts";
import { rowidOf } from "../schema/table.ts";
import { quoteName } from "../sql/tokens.ts";

export interface Edit {
  start: number;
  end: number;
  /** `write` gives any other span under the same edits. */
  text: string | ((write: (span: Span) => string) => string);
}

export type Writer = (span: Span) => string;

/** Where edits nest the outer one counts, and of two on one span the earlier. */
export function writerOf({ script }: Span, edits: Edit[]): Writer {
  const sorted = edits.toSorted((a, b) => a.start - b.start || b.end - a.end);
  const write: Writer = (span) => {
    // What `*` stands for has a text of its own.
    const applying = span.script === script ? sorted : [];
    let [written, copied] = ["", span.start];
    for (const { start, end, text } of applying) {
      if (start < copied || end > span.end) continue;
      const replacement = typeof text === "string" ? text : text(write);
      written += `${script.sql.slice(copied, start)} ${replacement} `;
      copied = end;
    }
    return written + span.script.sql.slice(copied, span.end);
  };
  return write;
}

export function rowidIn({ label, table }: Source): string {
  return `${quoteName(label)}.${rowidOf(table!)}`;
}

export function unindexed(source: Source): Edit {
  return { start: source.start, end: source.end, text: `${textOf(source)} NOT INDEXED` };
}
