import type { Connection } from "./connection.ts";
import type { Read } from "./guard.ts";
import type { Reader } from "./reader.ts";

const tuned = new WeakSet<Connection>();

/** Engine settings for the statement that is about to run. */
export function tune(reader: Reader, _read: Read): void {
  reader.control.spilling = true;
  reader.guard.unchecked((connection) => {
    if (tuned.has(connection)) return;
    tuned.add(connection);
    // Temporary files cannot be measured on Windows; in memory the heap limit bounds them.
    if (Deno.build.os === "windows") connection.all("PRAGMA temp_store = MEMORY");
  });
}
