// The sqlite-vec extension, for vec0 tables and vec_ functions. A connection gets it only once it
// needs it, and only from the server: SQL can load nothing.
import { Connection, type Extension, LOAD_EXTENSIONS, READ_WRITE } from "../ffi/connection.ts";
import { OK } from "../ffi/result_codes.ts";
import { cString, pointerFrom, readCString, sqlite } from "../ffi/symbols.ts";
import { mendedVectorModule } from "./vector_filter.ts";

export class Vectors implements Extension {
  readonly module = "vec0";
  readonly missedIn =
    /^(no such (module: vec0$|table: (main\.)?vec_each$|function: vec_)|unknown function: vec_)/i;
  #mended?: BigUint64Array<ArrayBuffer>;

  constructor(readonly path: string) {}

  addTo(connection: Connection): string | null {
    const problem = this.#load(connection);
    if (problem !== null) return `sqlite-vec cannot be loaded: ${problem}`;
    if (!this.#mended) {
      const scratch = new Connection(":memory:", READ_WRITE);
      this.#load(scratch);
      this.#mended = mendedVectorModule(scratch);
    }
    sqlite.sqlite3_create_module(connection.handle, cString(this.module), this.#mended, null);
    return null;
  }

  #load(connection: Connection): string | null {
    const load = sqlite.sqlite3_load_extension;
    if (!load) return "this SQLite loads no extensions; set DENO_SQLITE_PATH to one that does";
    // This allows the C function, and leaves SQL's load_extension() off.
    connection.configure(LOAD_EXTENSIONS, true);
    let status = OK;
    const message = pointerFrom((out) => {
      status = load(connection.handle, cString(this.path), cString("sqlite3_vec_init"), out);
    });
    connection.configure(LOAD_EXTENSIONS, false);
    const problem = status === OK ? null : readCString(message);
    sqlite.sqlite3_free(message);
    return problem;
  }
}
