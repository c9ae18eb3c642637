import { isUtf8 } from "node:buffer";
import { INVALID_TEXT, withInvalidBytesEscaped } from "../ffi/invalid_text.ts";
import type { Statement } from "../ffi/statement.ts";
import { BLOB, INTEGER, REAL, TEXT, utf8 } from "../ffi/symbols.ts";
import { ByteWriter } from "./byte_writer.ts";
import {
  blobToExport,
  type ExportFormat,
  inPieces,
  PIECE_BYTES,
  type Sink,
} from "./export_format.ts";

const [QUOTE, APOSTROPHE, COMMA] = [0x22, 0x27, 0x2c];

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const character of characters) set[character.charCodeAt(0)] = 1;
  return set;
}

const NEEDS_QUOTES = byteSet('",;\t\r\n');
/** 0xef leads the full-width forms of the signs. */
const MAY_START_FORMULA = byteSet("=+-@\t\r\n \xef");

function isFormula(text: Uint8Array): boolean {
  if (!MAY_START_FORMULA[text[0]]) return false;
  const start = utf8.decode(text.subarray(0, 256));
  return /^([\t\r\n]|\s*[=+\-@＝＋－＠])/.test(start) &&
    !(text.length < 256 && /^-\d+(\.\d+)?$/.test(start));
}

/** RFC 4180. NULL is an empty field, empty text is "", and a BLOB is hexadecimal. */
export class CsvWriter implements ExportFormat {
  readonly out = new ByteWriter();
  readonly #columns: number;
  /** Texts that were given a leading apostrophe, so that a spreadsheet does not run them. */
  #guarded = 0;
  #hasInvalidText = false;
  #blankLines = 0;

  constructor(readonly statement: Statement, readonly sink: Sink, hasBom: boolean) {
    const names = statement.columnNames();
    this.#columns = names.length;
    if (hasBom) this.out.text("\ufeff");
    names.forEach((name, column) => {
      if (column > 0) this.out.byte(COMMA);
      this.#text(new TextEncoder().encode(name));
    });
    this.out.ascii("\r\n");
  }

  row(): void {
    for (let column = 0; column < this.#columns; column++) {
      if (column > 0) this.out.byte(COMMA);
      this.#cell(column);
      if (this.out.length > PIECE_BYTES) this.sink.flush();
    }
    this.out.ascii("\r\n");
  }

  summary(): ReturnType<ExportFormat["summary"]> {
    return {
      guardedCells: this.#guarded,
      notices: [
        this.#guarded > 0 &&
        `Cells that a spreadsheet would run as formulas (${this.#guarded}) got a leading apostrophe; .xlsx and .jsonl keep them exact.`,
        this.#hasInvalidText && INVALID_TEXT,
        this.#blankLines > 0 &&
        `Rows of a lone NULL (${this.#blankLines}) are blank lines, which some readers skip; a second column avoids that.`,
      ],
    };
  }

  #cell(column: number): void {
    const { statement, out } = this;
    switch (statement.type(column)) {
      case INTEGER: {
        const value = statement.integer(column);
        return typeof value === "number" ? out.integer(value) : out.ascii(String(value));
      }
      case TEXT:
        return this.#text(statement.text(column));
      case REAL:
        return out.real(statement.real(column));
      case BLOB:
        return inPieces(
          blobToExport(statement, column),
          this.sink,
          (piece) => out.text(piece.toHex() || '""'),
        );
      default:
        if (this.#columns === 1) this.#blankLines++;
    }
  }

  #text(text: Uint8Array): void {
    const { out } = this;
    const needsGuard = isFormula(text);
    if (!needsGuard && this.#wroteBare(text)) return;
    out.byte(QUOTE);
    if (needsGuard) {
      out.byte(APOSTROPHE);
      this.#guarded++;
    }
    inPieces(text, this.sink, (stored) => {
      const piece = isUtf8(stored) ? stored : this.#mended(stored);
      const bytes = out.reserve(2 * piece.length);
      let at = out.length;
      for (let index = 0; index < piece.length; index++) {
        if ((bytes[at++] = piece[index]) === QUOTE) bytes[at++] = QUOTE;
      }
      out.length = at;
    });
    out.byte(QUOTE);
  }

  #mended(text: Uint8Array): Uint8Array {
    this.#hasInvalidText = true;
    return new TextEncoder().encode(withInvalidBytesEscaped(text, text.length));
  }

  /** Most texts need no quotes, and are copied while that is found out. */
  #wroteBare(text: Uint8Array): boolean {
    const count = text.length;
    if (count === 0 || count > PIECE_BYTES) return false;
    const bytes = this.out.reserve(count);
    let [at, special, allBits] = [this.out.length, 0, 0];
    for (let index = 0; index < count; index++) {
      const byte = bytes[at++] = text[index];
      special |= NEEDS_QUOTES[byte];
      allBits |= byte;
    }
    if (special !== 0 || allBits >= 0x80 && !isUtf8(text)) return false;
    this.out.length = at;
    return true;
  }
}
