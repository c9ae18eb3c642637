// A function in JavaScript is several times slower than the library's, so one stands in only for the
// statements that need it. SQLite cannot give its own function back, so the connection is then spent.
import { ToolError } from "../../errors.ts";
import type { Query } from "../../sql/values.ts";
import type { Connection } from "../ffi/connection.ts";
import { BUSY } from "../ffi/result_codes.ts";
import { cString } from "../ffi/symbols.ts";
import { type Definition, scalar } from "./call.ts";
import { COSTLY, safeLengthFor } from "./costs.ts";
import { JSON_READERS } from "./json.ts";
import { PRINTF } from "./printf.ts";
import { answerFor } from "./result.ts";
import { forgetNow, TIMES } from "./times.ts";
import { type Use, UseFinder } from "./uses.ts";

const BY_NAME = new Map(
  [COSTLY, JSON_READERS, PRINTF, TIMES].flatMap((one) => one.names.map((name) => [name, one])),
);
const definitions = new Map<string, Definition>();
const byConnection = new WeakMap<Connection, StandIns>();

const keyOf = ({ name, args }: Use): string => `${name}/${args.length}`;

/** No ToolError, so that it passes through the operations that keep a query's failure. */
class Again extends Error {
  constructor(readonly uses: Use[]) {
    super("A statement needs other functions.");
  }
}

export class StandIns {
  readonly finder: UseFinder;
  readonly #added = new Set<string>();

  private constructor(readonly connection: Connection) {
    this.finder = new UseFinder(connection);
  }

  static of(connection: Connection): StandIns {
    return byConnection.getOrInsertComputed(connection, () => new StandIns(connection));
  }

  /** Later statements would run slowly on this connection. */
  get isSpent(): boolean {
    return this.#added.size > 0;
  }

  /** Does a job's work, from the start again whenever a statement turns out to need a stand-in. */
  repeating<T>(job: { aborted: boolean }, work: () => T): T {
    answerFor(job);
    for (;;) {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof Again)) throw error;
        this.#add(error.uses);
      }
    }
  }

  /** Call before compiling a query. Gives what must wrap the running of it. */
  prepareFor(query: Query): <T>(run: () => T) => T {
    forgetNow();
    const all = this.finder.usesIn(query).filter(({ name }) => BY_NAME.has(name));
    const native = (): Use[] => all.filter((use) => !this.#added.has(keyOf(use)));
    const length = safeLengthFor(native());
    this.#add(native().filter((use) => BY_NAME.get(use.name)!.isNeeded?.(use, length)));
    return (run) => {
      const usual = this.connection.limitLength(-1);
      this.connection.limitLength(Math.min(usual, length));
      try {
        return run();
      } catch (error) {
        const mending = native().filter((use) =>
          error instanceof ToolError && BY_NAME.get(use.name)!.mends?.(error.failure, use)
        );
        throw mending.length > 0 ? new Again(mending) : error;
      } finally {
        this.connection.limitLength(usual);
      }
    };
  }

  #add(uses: Use[]): void {
    for (const [key, { name, args }] of new Map(uses.map((use) => [keyOf(use), use]))) {
      const { compute } = BY_NAME.get(name)!;
      const define = definitions.getOrInsertComputed(
        key,
        () => scalar(args.length, (values) => compute(name, values)),
      );
      // SQLite refuses too many arguments here, and again when it compiles the call.
      if (define(this.connection.handle, cString(name)) === BUSY) throw this.connection.lastError();
      this.#added.add(key);
    }
  }
}
