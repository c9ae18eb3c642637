import { isUtf8 } from "node:buffer";
import type { Statement } from "../ffi/statement.ts";
import { utf8 } from "../ffi/symbols.ts";
import {
  blobToExport,
  type ExportFormat,
  inPieces,
  PIECE_BYTES,
  type Sink,
} from "./export_format.ts";
import { JsonWriter } from "./json_writer.ts";

class ExactJsonWriter extends JsonWriter {
  invalidTexts = 0;

  constructor(readonly sink: Sink) {
    super(Infinity);
  }

  /** Writes the cell whole, however long. */
  wholeCell(statement: Statement, column: number): void {
    if (!this.cell(statement, column, PIECE_BYTES)) this.#longText(statement.text(column));
  }

  protected override blob(statement: Statement, column: number): void {
    const blob = blobToExport(statement, column);
    this.#hex('{"blob":"', blob, `","bytes":${blob.length}}`);
  }

  protected override invalidText(source: Uint8Array): void {
    this.invalidTexts++;
    this.#hex('{"text_hex":"', source, '"}');
  }

  #longText(text: Uint8Array): void {
    if (!isUtf8(text)) return this.invalidText(text);
    this.ascii('"');
    inPieces(
      text,
      this.sink,
      (piece) => this.text(JSON.stringify(utf8.decode(piece)).slice(1, -1)),
    );
    this.ascii('"');
  }

  #hex(before: string, bytes: Uint8Array, after: string): void {
    this.ascii(before);
    inPieces(bytes, this.sink, (piece) => this.text(piece.toHex()));
    this.ascii(after);
  }
}

/** An object for each row, with values in the forms of a reply but never cut. */
export class JsonLinesWriter implements ExportFormat {
  readonly out: ExactJsonWriter;
  /** What comes before each column's value. */
  readonly #leads: Uint8Array[];
  readonly #hasRenamed: boolean;

  constructor(readonly statement: Statement, readonly sink: Sink) {
    this.out = new ExactJsonWriter(sink);
    const names = statement.columnNames();
    const taken = new Set(names);
    this.#hasRenamed = taken.size < names.length;
    this.#leads = names.map((name, column) => {
      let key = name;
      for (let n = 2; names.indexOf(name) < column && taken.has(key); n++) key = `${name}_${n}`;
      taken.add(key);
      return new TextEncoder().encode(`${column > 0 ? "," : "{"}${JSON.stringify(key)}:`);
    });
  }

  row(): void {
    const { out } = this;
    for (let column = 0; column < this.#leads.length; column++) {
      out.append(this.#leads[column]);
      out.wholeCell(this.statement, column);
      if (out.length > PIECE_BYTES) this.sink.flush();
    }
    out.ascii("}\n");
  }

  summary(): ReturnType<ExportFormat["summary"]> {
    const { invalidTexts } = this.out;
    return {
      notices: [
        this.#hasRenamed && "Repeated column names got the suffixes _2, _3 and so on.",
        invalidTexts > 0 &&
        `Texts that are not UTF-8 (${invalidTexts}) were written as {"text_hex": …}.`,
      ],
    };
  }
}
