import { hasCode, ToolError } from "../../errors.ts";
import type { Control } from "./control.ts";
import type { Mapping } from "./mapping.ts";
import type { OpenFile } from "../file/database_file.ts";
import type { OpenFiles } from "../file/open_files.ts";
import { StandIns } from "../functions/stand_ins.ts";
import type { Guard, Read } from "../guard/guard.ts";
import type { Query } from "../../sql/values.ts";

/** What an operation works with: one consistent view of its files, for the length of one job. */
export class Reader {
  /** Wraps all that is done with each statement, its compiling too. */
  supervise?: <T>(query: Query, work: () => T) => T;
  /** Wraps the running of each statement, to set the engine up for it. */
  around?: <T>(query: Query, read: Read, work: () => T) => T;
  /** Runs a query that has splits. Without it, such a query runs whole. */
  split?: <T>(query: Query, use: (read: Read) => T) => T;
  reportProgress?: (done: number) => void;
  /** The one that a question about one file is put to. */
  readonly file: OpenFile;
  /** When the call's time runs out, on the clock of Date.now(). */
  readonly deadline: number;

  constructor(
    readonly files: OpenFiles,
    readonly guard: Guard,
    readonly control: Control,
    readonly mapping: Mapping,
    { focus, deadline }: { focus: number; deadline: number },
  ) {
    this.file = files.all[focus];
    this.deadline = deadline;
  }

  /** Compiles a read without meaning to run it. */
  inspect<T>(query: Query, use: (read: Read) => T): T {
    return this.#statement(query, () => this.guard.read(query, use));
  }

  /** Compiles a read and sets the engine up to run it. */
  run<T>(query: Query, use: (read: Read) => T): T {
    if (query.splits && this.split) return this.split(query, use);
    const { guard, around } = this;
    return this.#statement(query, () => {
      const watched = guard.unchecked((connection) => StandIns.of(connection).prepareFor(query));
      return guard.read(query, (read) => {
        const work = (): T => watched(() => use(read));
        return around ? around(query, read, work) : work();
      });
    });
  }

  /** An interrupt reaches only a running statement, so a job of many short ones must look. */
  requireWanted(): void {
    if (this.control.aborted) throw new ToolError("cancelled", "The job was aborted.");
  }

  #statement<T>(query: Query, work: () => T): T {
    this.requireWanted();
    this.mapping.removeIfIdle();
    try {
      return this.supervise ? this.supervise(query, work) : work();
    } finally {
      this.mapping.removeIfIdle();
    }
  }

  /** Does work that may be given up: nothing comes back if it takes much more than `ms`. */
  within<T>(ms: number, work: () => T): T | undefined {
    using _pause = this.control.pauseAt(Date.now() + ms);
    try {
      return work();
    } catch (error) {
      // sqlite-vec reports an interrupt as an error of its own.
      const isPaused = hasCode(error, "timeout") ||
        hasCode(error, "sql_error") && this.control.isPauseDue;
      if (!isPaused || this.control.aborted) throw error;
    }
  }
}
