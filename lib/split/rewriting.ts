// The query's own text with some pieces replaced, so that SQLite reads the rest as it always did.
import { impliedSpan } from "../query/context.ts";
import type { Source, Span } from "../query/model.ts";
import { textOf } from "../query/spelling.ts";
import type { Replacement } from "../sql/split.ts";

export interface Edit {
  span: Span;
  /** `write` gives any other span under the same edits. */
  text: string | ((write: Writer) => string);
}

export type Writer = (span: Span) => string;

/** Where edits nest the outer one counts, and of two on one span the earlier. */
export function writerOf(edits: Edit[]): Writer {
  const sorted = edits.toSorted(({ span: a }, { span: b }) => a.start - b.start || b.end - a.end);
  const write: Writer = ({ script, start, end }) => {
    let [written, copied] = ["", start];
    for (const { span, text } of sorted) {
      if (span.script !== script || span.start < copied || span.end > end) continue;
      const replacement = typeof text === "string" ? text : text(write);
      written += `${script.sql.slice(copied, span.start)} ${replacement} `;
      copied = span.end;
    }
    return written + script.sql.slice(copied, end);
  };
  return write;
}

export function replaced(sql: string, replacements: Replacement[]): string {
  const whole = impliedSpan(sql);
  return writerOf(replacements.map(({ text, ...at }) => ({ span: { ...whole, ...at }, text })))(
    whole,
  );
}

export function unindexed(source: Source): Edit {
  return { span: source, text: `${textOf(source)} NOT INDEXED` };
}
