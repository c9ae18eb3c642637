// Starting a worker takes longer than most queries do. So a plain one is first tried on the main
// thread, under limits that bound every step; if it meets any of them, a worker runs it.
import { hasCode, ToolError } from "../errors.ts";
import { valuesFor } from "../sql/parameters.ts";
import { foldName } from "../sql/tokens.ts";
import { programOf } from "../sqlite/ffi/query_plan.ts";
import { StandIns } from "../sqlite/functions/stand_ins.ts";
import { Control } from "../sqlite/job/control.ts";
import { addFunctions } from "../sqlite/functions/register.ts";
import type { Guard } from "../sqlite/guard/guard.ts";
import { JobRunner } from "../sqlite/job/job_runner.ts";
import { definitionOf } from "../sqlite/operations/all.ts";
import type { Reader } from "../sqlite/job/reader.ts";
import { DONE, INTERRUPT, OK, ROW } from "../sqlite/ffi/result_codes.ts";
import { sqlite } from "../sqlite/ffi/symbols.ts";
import type { Lease } from "./lease.ts";
import { Misses } from "./misses.ts";
import {
  compilesQuickly,
  LONGEST_VALUE_BYTES,
  type Named,
  quickLengthFor,
} from "./quick_bounds.ts";
import type { Job } from "./worker.ts";

const LIMIT_VDBE_OP = 5;
const LONGEST_PROGRAM = 5_000;
/** One instruction can walk every page: count(*) does, and so does a column after a huge BLOB. */
const MOST_PAGES = 8_192;
const MOST_BYTES = 32 << 20;
/** So the larger the file, the more often the clock is looked at. */
const PAGES_PER_LOOK = 200_000;
const MOST_INSTRUCTIONS_PER_LOOK = 500;

const IS_VIEW = "type = 'view' COLLATE NOCASE";
const NOT_QUICK = new ToolError("cancelled", "A worker must run this.");

export class QuickLane {
  #stopAt = 0;
  /** What has been looked up in the open file's schema. */
  readonly #schemaNames = new Map<string, Map<string, string>>();
  readonly #misses = new Misses();
  readonly #control = new Control();
  readonly #runner = new JobRunner(this.#control, {
    // A writer's -shm can stall a thread, and its commits would part this lane's jobs from a worker's.
    onChosen(file): void {
      if (!file.isAtRest || file.size > MOST_BYTES) throw NOT_QUICK;
    },
    setUp: (guard) => this.#confine(guard),
  });
  readonly #mustStop = new Deno.UnsafeCallback(
    { parameters: ["pointer"], result: "i32" },
    () => Number(this.#isLate || this.#control.isPauseDue),
  );

  get #isLate(): boolean {
    return performance.now() > this.#stopAt;
  }

  /** The very output that a worker would give, or nothing if it takes over `ms` or anything fails. */
  run(job: Job, lease: Lease, ms: number): unknown {
    const { run, isQuick } = definitionOf(job.operation);
    const [{ path }, ...attached] = job.targets;
    if (!isQuick || attached.length > 0 || this.#misses.areTooMany(path)) return;
    this.#stopAt = performance.now() + ms;
    this.#control.aborted = false;
    let hasOpened = false;
    const outcome = this.#runner.run({ ...job, stamp: lease.stamp }, (reader) => {
      hasOpened = true;
      this.#supervise(reader);
      return run(reader, job.input as never);
    });
    const isWhole = "output" in outcome && !this.#control.aborted && !this.#isLate;
    this.#stopAt = Infinity;
    this.#runner.release();
    // A file with a huge schema cannot even be set up in time.
    const isUnfit = !hasOpened && "failure" in outcome &&
      !["locked", NOT_QUICK.code].includes(outcome.failure.code);
    this.#misses.note(path, isUnfit);
    if (!isWhole) return;
    lease.stamp = outcome.stamp;
    return outcome.output;
  }

  /** An operation may get over a statement's failure, but here that may be this lane's doing. */
  #supervise(reader: Reader): void {
    const { guard, file } = reader;
    const namesWhere = (condition: string): Map<string, string> =>
      this.#schemaNames.getOrInsertComputed(condition, () => {
        const rows = guard.connection.all(`SELECT name, sql FROM sqlite_schema WHERE ${condition}`);
        return new Map(rows.map(([name, sql]) => [foldName(`${name}`), `${sql}`]));
      });
    const named: Named = {
      isStored: (name) => namesWhere(`rootpage > 0 AND NOT ${IS_VIEW}`).has(foldName(name)),
      viewSql: (name) => namesWhere(IS_VIEW).get(foldName(name)),
    };
    reader.supervise = ({ sql, splits }, work) => {
      if (splits) throw this.#giveUp();
      const kind = `${file.target.path} ${sql.replace(/\d+/g, "0")}`;
      if (this.#misses.areTooMany(kind) || this.#isLate) throw this.#giveUp();
      try {
        if (!compilesQuickly(sql, named)) throw NOT_QUICK;
        return work();
      } catch (error) {
        throw hasCode(error, "timeout") && !this.#isLate ? error : this.#giveUp();
      } finally {
        this.#misses.note(kind, this.#isLate);
      }
    };
    reader.around = (query, { statement, findings }, work) => {
      if (findings.pragma) return work();
      const values = valuesFor(statement.parameterNames(), query.params);
      const length = guard.unchecked((connection) =>
        quickLengthFor(
          programOf(connection, { ...query, sql: statement.sql }),
          () => StandIns.of(connection).finder.usesIn(query),
        )
      );
      // What is bound already escapes the limit.
      if (!length || values.some((one) => `${one}`.length > length)) throw NOT_QUICK;
      const usual = guard.connection.limitLength(length);
      using undo = new DisposableStack();
      undo.defer(() => void guard.connection.limitLength(usual));
      const result = work();
      const status = sqlite.sqlite3_extended_errcode(guard.connection.handle);
      if (![OK, ROW, DONE, INTERRUPT].includes(status)) throw NOT_QUICK;
      return result;
    };
  }

  #giveUp(): ToolError {
    this.#control.aborted = true;
    return NOT_QUICK;
  }

  #confine(guard: Guard): void {
    const { connection } = guard;
    this.#schemaNames.clear();
    const lookEvery = (instructions: number): void =>
      sqlite.sqlite3_progress_handler(
        connection.handle,
        instructions,
        this.#mustStop.pointer,
        null,
      );
    lookEvery(MOST_INSTRUCTIONS_PER_LOOK);
    connection.limitLength(LONGEST_VALUE_BYTES);
    sqlite.sqlite3_limit(connection.handle, LIMIT_VDBE_OP, LONGEST_PROGRAM);
    connection.refusesVirtualTables = true;
    addFunctions(connection);
    const pageCount = guard.read(
      { sql: "PRAGMA page_count" },
      ({ statement }) => statement.step() ? statement.real(0) : 0,
    );
    if (pageCount > MOST_PAGES) throw new ToolError("too_large", "The file has too many pages.");
    lookEvery(Math.min(MOST_INSTRUCTIONS_PER_LOOK, Math.ceil(PAGES_PER_LOOK / pageCount)));
  }
}
