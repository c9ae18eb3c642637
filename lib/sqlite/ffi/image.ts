// A database that lies in shared memory, where every thread reads it in place. Unlike a temporary
// file, it needs no write grant and leaves nothing after a kill.
import { collectGarbage } from "../../system/idle_memory.ts";
import { setAsNewest } from "../../system/recent.ts";
import type { Connection } from "./connection.ts";
import { OK } from "./result_codes.ts";
import { cString, sqlite } from "./symbols.ts";

const READ_ONLY = 4;
/** V8 does not count shared memory, so a thread would hold on to every image that it has read. */
const COLLECT_EVERY_BYTES = 32 << 20;
const MOST_SEEN = 100;

export interface Notice {
  text: string;
  /** The table or column whose queries it bears on, if any. */
  about?: string;
}

export interface Image {
  bytes: Uint8Array<SharedArrayBuffer>;
  /** Equal stamps mean equal content. */
  stamp: string;
  /** What a caller should know about the way its source was read. */
  notices: Notice[];
}

/** SQLite only borrows the memory, which must not be collected before the connection is. */
const borrowed = new WeakMap<Connection, Uint8Array[]>();
const seen = new Map<string, true>();
let newBytes = 0;

/** Makes the image the content of one of the connection's databases, which has not been read yet. */
export function mountImage(connection: Connection, schema: string, { bytes, stamp }: Image): void {
  if (!seen.has(stamp) && (newBytes += bytes.length) > COLLECT_EVERY_BYTES) {
    newBytes = 0;
    collectGarbage();
  }
  setAsNewest(seen, stamp, true, MOST_SEEN);
  mount(connection, schema, bytes, bytes.length, READ_ONLY);
}

/** Gives the connection an empty main database that may grow to fill `room`. */
export function buildIn(connection: Connection, room: Uint8Array): void {
  mount(connection, "main", room, 0, 0);
}

function mount(
  connection: Connection,
  schema: string,
  room: Uint8Array,
  size: number,
  flags: number,
): void {
  borrowed.getOrInsert(connection, []).push(room);
  const status = sqlite.sqlite3_deserialize!(
    connection.handle,
    cString(schema),
    Deno.UnsafePointer.of(room as Uint8Array<ArrayBuffer>),
    BigInt(size),
    BigInt(room.length),
    flags,
  );
  if (status !== OK) throw connection.lastError();
}
