import { hasCode, ToolError } from "../errors.ts";
import type { Deadline } from "../pool/deadline.ts";
import { Lease, type Owner } from "../pool/lease.ts";
import type { Pool } from "../pool/pool.ts";
import type { Job } from "../pool/worker.ts";
import type { NamedTarget } from "../sqlite/file/target.ts";
import type { Operation } from "../sqlite/operations/all.ts";

const LONGEST_LOCK_PAUSE_MS = 16;
/**
 * For so long after a lock, a failure is put down to it: a timeout, or what a file gives that is
 * being copied over, and looks empty before its timestamp shows any change.
 */
const DOUBT_MS = 250;
const LONGEST_PATIENCE_MS = 3_000;

export interface Request {
  operation: Operation;
  input: unknown;
  focus: number;
  deadline: Deadline;
  isOptional: boolean;
  onProgress?: (done: number) => void;
}

/** What a call has spent, over all its files and all its starts. */
export interface Allowance {
  /** The time that it may still take on the main thread. */
  mainThreadMs: number;
  /** When it stops giving way to the writers of a WAL file. */
  patientUntil?: number;
}

/**
 * One commit of each of some files. A worker holds it in a transaction; a job that runs anywhere else
 * must find the files in the same state, or the snapshot is lost.
 */
export class Snapshot {
  /** It is lost, and the call should start again. */
  isLost = false;
  #lease: Lease;
  #hasUsedWorker = false;
  #isClosed = false;
  readonly #releases: Promise<unknown>[] = [];

  constructor(
    readonly targets: NamedTarget[],
    readonly pool: Pool,
    owner: Owner,
    readonly allowance: Allowance,
  ) {
    this.#lease = new Lease(owner);
  }

  get busyMs(): number {
    return this.#lease.busyMs;
  }

  /** The state of its files, once a job has seen it. */
  get stamp(): string | undefined {
    return this.#lease.stamp;
  }

  async read(request: Request): Promise<unknown> {
    const { deadline } = request;
    this.#requireWanted(deadline);
    const quickMs = Math.min(this.allowance.mainThreadMs, deadline.remainingMs / 2);
    if (quickMs > 0) {
      const startedAt = performance.now();
      const output = this.pool.runAtOnce(this.#jobFor(request), this.#lease, quickMs);
      const ms = performance.now() - startedAt;
      this.allowance.mainThreadMs -= ms;
      this.#lease.busyMs += ms;
      if (output !== undefined) return output;
    }
    return await this.#readInWorker(request);
  }

  release(): void {
    const released = this.pool.release(this.#lease);
    if (released) this.#releases.push(released);
    this.#lease = new Lease(this.#lease.owner);
  }

  /** Settles when no lock is left. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.release();
    await Promise.all(this.#releases);
  }

  /** Locks are waited out here, with no worker held: SQLite's own wait cannot be stopped. */
  async #readInWorker(request: Request): Promise<unknown> {
    const { deadline, isOptional, onProgress } = request;
    const isFirst = this.#lease.stamp === undefined;
    let obstacle: unknown;
    let doubtUntil = 0;
    for (let pauseMs = 1;; pauseMs = Math.min(pauseMs * 2, LONGEST_LOCK_PAUSE_MS)) {
      const lease = this.#lease;
      try {
        if (obstacle) await deadline.pause(pauseMs);
        this.#requireWanted(deadline);
        const output = await this.pool.run(this.#jobFor(request), lease, deadline, onProgress);
        this.#hasUsedWorker = true;
        return output;
      } catch (error) {
        const isDoubted = Date.now() < doubtUntil;
        if (isDoubted && hasCode(error, "timeout")) throw obstacle;
        obstacle = error;
        if (hasCode(error, "locked")) {
          doubtUntil = Date.now() + DOUBT_MS;
          this.allowance.patientUntil ??= Date.now() +
            Math.min(LONGEST_PATIENCE_MS, deadline.ms / 4);
          if (!lease.isStale) continue;
          // Optional work is not worth the loss of a result that took a worker to get.
          this.isLost ||= !isOptional || !this.#hasUsedWorker;
        }
        const mayBeHalfCopied = hasCode(error, "sql_error", "not_a_database", "corrupt");
        if (!isFirst || !isDoubted || !mayBeHalfCopied) throw error;
        this.release();
      }
    }
  }

  #jobFor({ operation, input, focus, deadline }: Request): Job {
    const insists = Date.now() >= (this.allowance.patientUntil ?? Infinity);
    return { targets: this.targets, focus, operation, input, deadline: deadline.at, insists };
  }

  #requireWanted(deadline: Deadline): void {
    deadline.throwIfAborted();
    if (this.#isClosed) throw new ToolError("cancelled", "The call has ended.");
  }
}
