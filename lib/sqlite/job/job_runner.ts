import { type ErrorCode, type Failure, failureOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Control } from "./control.ts";
import type { Manner } from "../file/database_file.ts";
import { OpenFiles } from "../file/open_files.ts";
import { StandIns } from "../functions/stand_ins.ts";
import type { Guard } from "../guard/guard.ts";
import { Mapping } from "./mapping.ts";
import { Reader } from "./reader.ts";
import { sqlite } from "../ffi/symbols.ts";
import { fileChanged, type NamedTarget } from "../file/target.ts";

/** What a job is to read, and by when. */
export interface Visit {
  /** The connection's own file, then those to attach. */
  targets: NamedTarget[];
  /** Which of them a question about one file is put to. */
  focus: number;
  /** On the clock of Date.now(). */
  deadline: number;
  /** The state of the files that the call's earlier jobs saw. */
  stamp?: string;
  /** Writers have disturbed the call for long enough; see `Manner`. */
  insists: boolean;
}

export type Outcome<T = unknown> = ({ output: T } | { failure: Failure }) & {
  /** The state of the files that it saw, if the snapshot is still held. */
  stamp?: string;
  /** The files are no longer in the state that was asked for. */
  isStale?: boolean;
};

/** After these, nothing that the connection has read or cached can be trusted. */
const FILE_FAULTS: ErrorCode[] = [
  "locked",
  "not_found",
  "not_a_database",
  "needs_recovery",
  "internal",
];

/** On Windows no other program can replace or delete a file while it is open. */
const CAN_LINGER = Deno.build.os !== "windows";

sqlite.sqlite3_hard_heap_limit64(BigInt(LIMITS.heapBytes));
// Past this, page caches stop growing and sorts go to disk, which leaves room for large values.
sqlite.sqlite3_soft_heap_limit64(BigInt(LIMITS.heapBytes * 5 / 8));

export interface Hooks {
  /** Given each new connection, within its first transaction. */
  setUp(guard: Guard): void;
  onChosen: Manner["onChosen"];
}

/** Runs one job at a time, all on one snapshot until that is released. */
export class JobRunner {
  readonly #mapping: Mapping;
  #files?: OpenFiles;
  /** Set while a snapshot is held. */
  #guard?: Guard;
  #mayLinger = CAN_LINGER;
  #lastUsedAt = 0;
  #lingerTimer?: ReturnType<typeof setTimeout>;

  constructor(readonly control: Control, readonly hooks: Hooks) {
    this.#mapping = new Mapping(control);
  }

  run<T>(visit: Visit, work: (reader: Reader) => T): Outcome<T> {
    let outcome: Outcome<T>;
    try {
      const guard = this.#guard ??= this.#begin(visit);
      if (visit.stamp !== undefined && visit.stamp !== this.#files!.stamp) {
        this.release();
        return { failure: fileChanged().failure, isStale: true };
      }
      this.control.arm(guard.connection.handle);
      const reader = new Reader(this.#files!, guard, this.control, this.#mapping, visit);
      const standIns = StandIns.of(guard.connection);
      outcome = {
        output: this.#mapping.during(() => standIns.repeating(this.control, () => work(reader))),
      };
    } catch (error) {
      outcome = { failure: failureOf(error) };
    }
    this.control.arm(null);
    try {
      if (this.#files?.wereDisturbed(codeOf(outcome))) throw fileChanged();
    } catch (error) {
      outcome = { failure: failureOf(error) };
      this.#close();
    }
    const code = codeOf(outcome);
    if (!this.#guard || this.control.spoiled || code && FILE_FAULTS.includes(code)) this.#close();
    if (code === "corrupt" || code === "io_error") this.#mayLinger = false;
    return this.#guard ? { ...outcome, stamp: this.#files!.stamp } : outcome;
  }

  /** Ends the snapshot. The files stay open a moment longer if that keeps no lock. */
  release(): void {
    if (!this.#guard) return;
    if (StandIns.of(this.#guard.connection).isSpent) this.#mayLinger = false;
    this.#guard = undefined;
    if (this.#mayLinger && this.#files!.areAtRest && this.#files!.end()) this.#linger();
    else this.#close();
  }

  #begin({ targets, insists }: Visit): Guard {
    const manner = { insists, onChosen: this.hooks.onChosen };
    this.#mapping.remove();
    const lingering = this.#files?.are(targets) && this.#files.begin(manner);
    if (lingering) return lingering;
    this.#close();
    this.#files = new OpenFiles(targets);
    const guard = this.#files.begin(manner);
    if (!guard) throw fileChanged();
    this.hooks.setUp(guard);
    return guard;
  }

  /** One timer that looks again when it fires costs less than a new one for each job. */
  #linger(): void {
    this.#lastUsedAt = Date.now();
    const look = (): void => {
      this.#lingerTimer = undefined;
      if (this.#guard) return;
      const leftMs = this.#lastUsedAt + LIMITS.lingerMs - Date.now();
      if (leftMs > 0) this.#lingerTimer = setTimeout(look, Math.min(leftMs, LIMITS.lingerMs));
      else this.#close();
    };
    if (this.#lingerTimer === undefined) look();
  }

  #close(): void {
    this.#mapping.remove();
    this.#files?.close();
    this.#files = this.#guard = undefined;
    this.#mayLinger = CAN_LINGER;
  }
}

function codeOf(outcome: Outcome): ErrorCode | undefined {
  return "failure" in outcome ? outcome.failure.code : undefined;
}
