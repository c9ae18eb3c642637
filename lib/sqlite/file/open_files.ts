import { type ErrorCode, ToolError } from "../../errors.ts";
import { spellName } from "../../schema/spelling.ts";
import type { Connection } from "../ffi/connection.ts";
import { Guard } from "../guard/guard.ts";
import { forgetSchema } from "../schema/reload.ts";
import { DatabaseFile, type Manner, type OpenFile } from "./database_file.ts";
import { ImageFile } from "./image_file.ts";
import type { NamedTarget } from "./target.ts";

const BETWEEN_STAMPS = "\0";

/** One file's part of the stamp of several. */
export function stampAt(stamp: string, place: number): string {
  return stamp.split(BETWEEN_STAMPS)[place];
}

/** The files of one call, on one connection and in one transaction. The first is its main database. */
export class OpenFiles {
  readonly all: OpenFile[] = [];
  #guard?: Guard;

  constructor(readonly targets: NamedTarget[]) {}

  /** Under these very names, so that a connection that lingers shows nothing of another call's. */
  are(targets: NamedTarget[]): boolean {
    return targets.length === this.targets.length &&
      this.targets.every(({ name, path, realPath, image }, at) =>
        name === targets[at].name && path === targets[at].path &&
        realPath === targets[at].realPath && image?.stamp === targets[at].image?.stamp
      );
  }

  get areAtRest(): boolean {
    return this.all.every((file) => file.isAtRest);
  }

  get size(): number {
    return this.all.reduce((sum, file) => sum + file.size, 0);
  }

  get largest(): OpenFile {
    return this.all.reduce((largest, file) => file.size > largest.size ? file : largest);
  }

  /** Changes with any of the files. Ask during a read. */
  get stamp(): string {
    return this.all.map((file) => file.version().stamp).join(BETWEEN_STAMPS);
  }

  /** Starts a read of the files as they are now. Nothing comes back if they need opening afresh. */
  begin(manner: Manner): Guard | undefined {
    const areClaimed = this.#every((at) =>
      (this.all[at] ??= open(this.targets[at], at)).claim(manner)
    );
    if (!areClaimed) return;
    const attaches = !this.#guard && this.all.length > 1;
    const { connection } = this.#guard ??= new Guard(
      this.all[0].connect(),
      this.all.map((file) => file.journalMode),
    );
    // Attaching loads every schema, and would fail for one object that SQLite cannot parse.
    if (attaches) forgetSchema(connection, true);
    if (!this.#beginTransaction(connection)) return;
    if (attaches) forgetSchema(connection, false);

    if (this.all.filter((file) => file.noteWalIndex()).length > 0) {
      connection.runKept("COMMIT");
      if (!this.#beginTransaction(connection)) return;
      for (const file of this.all) file.identifyCommit(manner);
    }
    return this.#guard;
  }

  #beginTransaction(connection: Connection): boolean {
    connection.runKept("BEGIN");
    return this.#every((at) => this.all[at].begin(connection));
  }

  /** Whether a step succeeds for each file. A failure says which attached one it is about. */
  #every(step: (place: number) => boolean): boolean {
    return this.targets.every(({ name }, place) => {
      try {
        return step(place);
      } catch (error) {
        if (place === 0 || !(error instanceof ToolError)) throw error;
        throw ToolError.from({ ...error.failure, reason: `${spellName(name)}: ${error.message}` });
      }
    });
  }

  /** Rows and errors alike mean nothing if a file moved under them. `code` is that of a failure. */
  wereDisturbed(code?: ErrorCode): boolean {
    return this.all.some((file) =>
      file.changedDuringRead() || (code ? file.mayBeHalfWritten(code) : file.hasLeftSnapshot())
    );
  }

  /** Ends the read. False if an error has ended it already, so that only closing is safe. */
  end(): boolean {
    try {
      this.#guard!.connection.runKept("COMMIT");
    } catch {
      return false;
    }
    for (const file of this.all) file.end();
    return true;
  }

  close(): void {
    this.#guard?.close();
    for (const file of this.all) file.close();
  }
}

function open(target: NamedTarget, place: number): OpenFile {
  return target.image
    ? new ImageFile(target, place, target.image)
    : new DatabaseFile(target, place);
}
