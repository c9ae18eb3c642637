// An index that SQLite builds for one query holds, and is sorted by, the columns that the query uses.
// But it takes a generated column to use all the others, and does not tell apart those after the 63rd.
import type { HiddenSet } from "../../schema/hidden.ts";
import { foldName } from "../../sql/tokens.ts";
import type { Query } from "../../sql/values.ts";
import type { Connection } from "../ffi/connection.ts";
import { programOf } from "../ffi/query_plan.ts";
import { isGenerated } from "../schema/columns.ts";
import type { StoredSchema } from "../schema/stored.ts";

const TRACKED_COLUMNS = 63;

/** The tables in which such an index could take in a hidden column, as the bytecode names them. */
export function exposedRoots(stored: StoredSchema, hidden: HiddenSet): string[] {
  const exposed = stored.rows.filter(([type, table]) => {
    const secrets = type === "table" && hidden.columns.get(foldName(table));
    return secrets &&
      stored.columnsOf(table).some((row) =>
        secrets.has(foldName(row[1])) ? row[0] >= TRACKED_COLUMNS : isGenerated(row)
      );
  });
  const place = stored.connection.placeOf(stored.name);
  // SQLite's number 1 is the temp database.
  return exposed.map((row) => `${place > 0 ? place + 1 : 0} ${row[3]}`);
}

/** Turns automatic indexes off for a query that would build one on such a table, and else on. */
export function steerAutomaticIndexes(
  connection: Connection,
  query: Query,
  roots: Set<string>,
): void {
  connection.all("PRAGMA automatic_index = ON");
  const rootOf = new Map<number, string>();
  let isBuilding = false;
  for (const { opcode, p1: cursor, p2: root, p3: database } of programOf(connection, query)) {
    if (opcode === "OpenRead") rootOf.set(cursor, `${database} ${root}`);
    if (opcode === "Rewind" && isBuilding && roots.has(rootOf.get(cursor)!)) {
      return void connection.all("PRAGMA automatic_index = OFF");
    }
    if (opcode === "OpenAutoindex" || opcode === "Rewind") isBuilding = opcode !== "Rewind";
  }
}
