import { ToolError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { bytesAt, type HeldValue } from "../ffi/statement.ts";
import { INTEGER, NULL, REAL, sqlite, utf8 } from "../ffi/symbols.ts";
import { api } from "./symbols.ts";

/** The arguments of one call of a SQL function. Bytes are valid only until the next is read. */
export class Arguments {
  readonly #values: Deno.UnsafePointerView;

  constructor(readonly count: number, values: Deno.PointerValue) {
    this.#values = new Deno.UnsafePointerView(values!);
  }

  type(index: number): number {
    return api.sqlite3_value_type(this.#at(index));
  }

  /** In bytes. */
  size(index: number): number {
    return api.sqlite3_value_bytes(this.#at(index));
  }

  /** Null for NULL, NaN for anything else that is not a number. */
  number(index: number, readsText: boolean): number | null {
    const value = this.#at(index);
    const type = readsText
      ? sqlite.sqlite3_value_numeric_type(value)
      : api.sqlite3_value_type(value);
    if (type === NULL) return null;
    return type === INTEGER || type === REAL ? api.sqlite3_value_double(value) : NaN;
  }

  /** As SQLite reads it where it needs a number: a text gives the one that it starts with. */
  real(index: number): number {
    return api.sqlite3_value_double(this.#at(index));
  }

  text(index: number): Uint8Array | null {
    const value = this.#at(index);
    if (api.sqlite3_value_type(value) === NULL) return null;
    return bytesAt(api.sqlite3_value_text(value), api.sqlite3_value_bytes(value));
  }

  string(index: number, mostBytes = LIMITS.formatBytes): string | null {
    const bytes = this.text(index);
    if (bytes && bytes.length > mostBytes) {
      throw new ToolError("too_large", `this function takes at most ${mostBytes >> 20} MB there`);
    }
    return bytes && utf8.decode(bytes);
  }

  /** As stored, so a text is in the file's encoding. */
  blob(index: number): Uint8Array {
    const pointer = api.sqlite3_value_blob(this.#at(index));
    return pointer ? bytesAt(pointer, this.size(index)) : new Uint8Array();
  }

  /** To pass on unread. */
  held(index: number): HeldValue {
    return { pointer: this.#at(index) };
  }

  all(): HeldValue[] {
    const values: HeldValue[] = [];
    for (let index = 0; index < this.count; index++) values.push(this.held(index));
    return values;
  }

  #at(index: number): Deno.PointerValue {
    return this.#values.getPointer(8 * index);
  }
}
