// Looks at files through SQLite's own VFS. Opening the database any other way in this process
// would drop SQLite's locks on closing, and a grant on it does not let Deno see its -wal.
import { openLibrary } from "../../system/library.ts";
import type { Connection } from "./connection.ts";
import { BUSY, OK, sqliteError } from "./result_codes.ts";
import { cString, pointerFrom, readCString, sqlite } from "./symbols.ts";

const [FILE_POINTER, MAPPED_SIZE] = [7, 18];
const [NO_LOCK, SHARED_LOCK] = [0, 1];
const SHORT_READ = 522;
/** Newer versions want this much to lie mapped beyond what is fetched. */
const SPARE_BYTES = 256;
const HEADER_BYTES = 100;
export const WAL_INDEX_REGION_BYTES = 32_768;
/** A writer that waits for readers to leave holds a lock on this byte. */
const PENDING_BYTE = 0x4000_0000n;
/** In the unix VFS a file's descriptor follows three pointers. */
const DESCRIPTOR_OFFSET = 24;
const [SEEK_SET, F_TEST] = [0, 3];

/** On Windows each handle has locks of its own, so SQLite itself sees a waiting writer. */
const libc = Deno.build.os === "windows" ? undefined : openLibrary({
  lseek: { parameters: ["i32", "i64", "i32"], result: "i64" },
  lockf: { parameters: ["i32", "i32", "i64"], result: "i32" },
});

type Method<P extends Deno.NativeType[]> = Deno.UnsafeFnPointer<{ parameters: P; result: "i32" }>;

function method<const P extends Deno.NativeType[]>(
  table: Deno.PointerObject,
  offset: number,
  parameters: P,
): Method<P> {
  const pointer = new Deno.UnsafePointerView(table).getPointer(offset);
  return new Deno.UnsafeFnPointer(pointer as never, { parameters, result: "i32" });
}

const vfs = sqlite.sqlite3_vfs_find(null)!;
export const DEFAULT_VFS = readCString(new Deno.UnsafePointerView(vfs).getPointer(24));
const access = method(vfs, 56, ["pointer", "buffer", "i32", "buffer"]);
const [EXISTS, READ_WRITE] = [0, 1];
const answer = new Int32Array(1);

function allows(path: string, question: number): boolean {
  return access.call(vfs, cString(path), question, answer) === OK && answer[0] !== 0;
}

/** Whether the file exists and is not empty. */
export function hasContent(path: string): boolean {
  return allows(path, EXISTS);
}

/** The only way to learn that an empty file exists. */
export function isWritable(path: string): boolean {
  return allows(path, READ_WRITE);
}

interface FileMethods {
  read: Method<["pointer", "buffer", "i32", "i64"]>;
  lock: Method<["pointer", "i32"]>;
  unlock: Method<["pointer", "i32"]>;
  checkReserved: Method<["pointer", "buffer"]>;
  control: Method<["pointer", "i32", "buffer"]>;
  mapShared: Method<["pointer", "i32", "i32", "i32", "buffer"]>;
  unmapShared: Method<["pointer", "i32"]>;
  fetch: Method<["pointer", "i64", "i32", "buffer"]>;
  unfetch: Method<["pointer", "i64", "pointer"]>;
}

// Building a callable costs more than opening a file, and a VFS has only a few method tables.
const methodTables = new Map<bigint, FileMethods>();

function methodsOf(file: Deno.PointerObject): FileMethods {
  const table = new Deno.UnsafePointerView(file).getPointer(0)!;
  return methodTables.getOrInsertComputed(Deno.UnsafePointer.value(table), () => ({
    read: method(table, 16, ["pointer", "buffer", "i32", "i64"]),
    lock: method(table, 56, ["pointer", "i32"]),
    unlock: method(table, 64, ["pointer", "i32"]),
    checkReserved: method(table, 72, ["pointer", "buffer"]),
    control: method(table, 80, ["pointer", "i32", "buffer"]),
    mapShared: method(table, 104, ["pointer", "i32", "i32", "i32", "buffer"]),
    unmapShared: method(table, 128, ["pointer", "i32"]),
    fetch: method(table, 136, ["pointer", "i64", "i32", "buffer"]),
    unfetch: method(table, 144, ["pointer", "i64", "pointer"]),
  }));
}

/** The sqlite3_file under a connection, valid while that connection is open. */
export class VfsFile {
  readonly #file: Deno.PointerObject;
  readonly #methods: FileMethods;
  readonly #header = new Uint8Array(new ArrayBuffer(HEADER_BYTES));

  constructor(connection: Connection, database = "main") {
    this.#file = pointerFrom((out) =>
      sqlite.sqlite3_file_control(connection.handle, cString(database), FILE_POINTER, out)
    )!;
    this.#methods = methodsOf(this.#file);
  }

  /** Takes a reader's lock, or throws `locked`. Closing the connection releases it too. */
  lock(): void {
    this.giveWayToWriter();
    const status = this.#methods.lock.call(this.#file, SHARED_LOCK);
    if (status !== OK) throw sqliteError(status, status === BUSY ? "locked" : "cannot lock it");
  }

  /**
   * Throws `locked` if a writer is waiting for readers to leave. SQLite looks only when this process
   * has no reader yet, so reads that overlap would keep the writer out for ever.
   */
  giveWayToWriter(): void {
    if (!libc) return;
    const descriptor = new Deno.UnsafePointerView(this.#file).getInt32(DESCRIPTOR_OFFSET);
    const isWaiting = libc.lseek(descriptor, PENDING_BYTE, SEEK_SET) === PENDING_BYTE &&
      libc.lockf(descriptor, F_TEST, 1n) !== 0 && this.#isReserved();
    if (isWaiting) throw sqliteError(BUSY, "locked");
  }

  /** lockf also fails where the file system has no such locks. */
  #isReserved(): boolean {
    return this.#methods.checkReserved.call(this.#file, answer) === OK && answer[0] !== 0;
  }

  unlock(): void {
    this.#methods.unlock.call(this.#file, NO_LOCK);
  }

  /** The first 100 bytes, padded with zeros. */
  header(): Uint8Array {
    const status = this.#methods.read.call(this.#file, this.#header, HEADER_BYTES, 0n);
    if (status !== OK && status !== SHORT_READ) throw sqliteError(status, "disk I/O error");
    return this.#header;
  }

  /** Maps the file now, and gives the address if the mapping reaches into its last page. */
  mapping(length: number): Deno.PointerValue {
    const address = pointerFrom((out) =>
      this.#methods.fetch.call(this.#file, 0n, length - SPARE_BYTES, out)
    );
    if (address !== null) this.#methods.unfetch.call(this.#file, 0n, address);
    return address;
  }

  /** Unlike the pragma that does this, it cannot be interrupted. No statement may hold a page. */
  unmap(): void {
    this.#methods.control.call(this.#file, MAPPED_SIZE, new BigInt64Array(1));
  }

  /** Where a part of the -shm is mapped, once for the whole process; null if no writer has it open. */
  walIndexRegion(number: number): Deno.PointerValue {
    return pointerFrom((out) =>
      this.#methods.mapShared.call(this.#file, number, WAL_INDEX_REGION_BYTES, 0, out)
    );
  }

  /** Needed before closing a connection that has asked for a region and never read. */
  leaveWalIndex(): void {
    this.#methods.unmapShared.call(this.#file, 0);
  }
}
