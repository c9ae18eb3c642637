// What the formats of an export have in common.
import { ToolError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { characterStart } from "../ffi/invalid_text.ts";
import type { Statement } from "../ffi/statement.ts";
import type { ByteWriter } from "./byte_writer.ts";

/** A writer is emptied when it holds this much, and a longer value is written in pieces. */
export const PIECE_BYTES = 1 << 16;

/** Turns the rows of one statement into the bytes of one file. */
export interface ExportFormat {
  /** Holds what was written since the last flush. */
  readonly out: ByteWriter;
  /** Writes the statement's current row. */
  row(): void;
  /** Passes on what `out` holds, if the file takes more than those very bytes. */
  pack?(isLast: boolean): void;
  summary(): { guardedCells?: number; notices: (string | false)[] };
}

export interface Sink {
  /** Empties the format's writer into the file. */
  flush(): void;
  /** Puts bytes in the file as they are. */
  write(bytes: Uint8Array): void;
}

/** The bytes of a BLOB, if it is not too long: asking for those of a zeroblob would make them. */
export function blobToExport(statement: Statement, column: number): Uint8Array {
  checkLength(statement.byteLength(column));
  return statement.blob(column);
}

/** Writes a value of any length in little memory. */
export function inPieces(value: Uint8Array, sink: Sink, write: (piece: Uint8Array) => void): void {
  if (value.length <= PIECE_BYTES) return write(value);
  checkLength(value.length);
  for (let start = 0, end = 0; start < value.length; start = end) {
    end = characterStart(value, start + PIECE_BYTES);
    write(value.subarray(start, end));
    sink.flush();
  }
}

function checkLength(bytes: number): void {
  if (bytes <= LIMITS.exportValueBytes) return;
  throw new ToolError(
    "too_large",
    `A value has ${bytes} bytes, and an export takes none over ${
      LIMITS.exportValueBytes >> 20
    } MB.`,
    { hint: "Leave that column out, or take it in parts with substr()." },
  );
}
