// Unmapping a file takes a twentieth as long as reading it. So one mapping serves all the jobs of a
// snapshot, and stays unread after it, until the file closes or the next snapshot begins.
import { LIMITS } from "../../limits.ts";
import { quoteName } from "../../sql/tokens.ts";
import type { Connection } from "../ffi/connection.ts";
import { VfsFile } from "../ffi/vfs.ts";
import type { OpenFile } from "../file/database_file.ts";
import type { Control } from "./control.ts";

/** Only there is a mapped file guarded against being cut short. */
const CAN_MAP = Deno.build.os === "linux";

/** The one file that a worker has mapped. During a job, the main thread knows where. */
export class Mapping {
  #mapped?: { connection: Connection; file: VfsFile; length: number };

  constructor(readonly control: Control) {}

  during<T>(job: () => T): T {
    this.#publish();
    try {
      return job();
    } finally {
      this.control.publishMapping(null, 0);
    }
  }

  add(connection: Connection, { target: { name, image }, size }: OpenFile): void {
    if (!CAN_MAP || image || this.#mapped) return;
    const length = Math.min(size, LIMITS.mappedBytes);
    this.#mapped = { connection, file: new VfsFile(connection, name), length };
    try {
      // Without a name it would map every file.
      connection.all(`PRAGMA ${quoteName(name)}.mmap_size = ${length}`);
    } finally {
      this.#publish();
    }
  }

  /** Call whenever the transaction may have ended, as SQLite may move a mapping in the next. */
  removeIfIdle(): void {
    if (this.#mapped?.connection.isIdle) this.remove();
  }

  remove(): void {
    this.control.publishMapping(null, 0);
    this.#mapped?.file.unmap();
    this.#mapped = undefined;
  }

  #publish(): void {
    if (!this.#mapped) return;
    const address = this.#mapped.file.mapping(this.#mapped.length);
    if (address === null) this.remove();
    else this.control.publishMapping(address, this.#mapped.length);
  }
}
