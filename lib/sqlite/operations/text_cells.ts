// One pass over the texts of a table, for search.
import { hasCode } from "../../errors.ts";
import { type Query, textInBlob } from "../../sql/values.ts";
import { withInvalidBytesEscaped } from "../ffi/invalid_text.ts";
import type { Statement } from "../ffi/statement.ts";
import { BLOB, TEXT, utf8 } from "../ffi/symbols.ts";
import type { Reader } from "../job/reader.ts";

/** Enough to tell a long text from other bytes. */
const LOOKED_AT_BYTES = 200;
/** A few random bytes may well pass for text. */
const SHORTEST_BLOB = 3;

/** How some of a column's texts are stored. */
export interface Storage {
  hasTextBlobs?: true;
  hasInvalidText?: true;
}

export interface Pass {
  /** How many were read. */
  rows: number;
  ending: "finished" | "stopped" | "failed";
}

/** Is given each text of one column. */
export abstract class TextSink {
  readonly storage: Storage = {};

  /** The bytes last only until it returns. True once it wants no more. */
  abstract take(bytes: Uint8Array): boolean | void;

  protected decode(bytes: Uint8Array): string {
    const text = utf8.decode(bytes);
    const escaped = text.includes("\ufffd") && withInvalidBytesEscaped(bytes, bytes.length);
    if (escaped) this.storage.hasInvalidText = true;
    return escaped || text;
  }
}

/** Feeds each column of the query to its sink, for about `ms` at most. */
export function readTexts(reader: Reader, query: Query, sinks: TextSink[], ms: number): Pass {
  const pass: Pass = { rows: 0, ending: "stopped" };
  const feed = (statement: Statement): void => {
    for (let open = [...sinks.keys()]; open.length > 0 && statement.step(); pass.rows++) {
      for (const at of open) {
        const bytes = textBytesOf(statement, at, sinks[at].storage);
        if (bytes && sinks[at].take(bytes)) open = open.filter((other) => other !== at);
      }
    }
    pass.ending = "finished";
  };
  try {
    if (ms > 0) reader.within(ms, () => reader.run(query, ({ statement }) => feed(statement)));
  } catch (error) {
    if (!hasCode(error, "sql_error", "corrupt", "too_large", "permission_denied")) throw error;
    pass.ending = "failed";
  }
  return pass;
}

/** The bytes of a text, or of a BLOB that holds one. */
function textBytesOf(statement: Statement, at: number, storage: Storage): Uint8Array | undefined {
  const type = statement.type(at);
  if (type !== BLOB) return type === TEXT ? statement.text(at) : undefined;
  const bytes = statement.blob(at);
  if (bytes.length < SHORTEST_BLOB || textInBlob(bytes, LOOKED_AT_BYTES) === undefined) return;
  storage.hasTextBlobs = true;
  return bytes;
}
