// Engine settings that make heavy queries on large files faster, chosen from the plan. None of them
// changes an answer.
import { orSqlError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Read } from "../guard/guard.ts";
import { planSteps } from "../ffi/query_plan.ts";
import type { Reader } from "./reader.ts";
import { keywordOf, tokenize } from "../../sql/tokens.ts";
import type { Query } from "../../sql/values.ts";

/** Unless the file is mapped, SQLite 3.53 asks the system for each cell past a row's first page. */
const MANY_COLUMNS = 200;

/** What a tuned run did that may make it worth running again plainly. */
export interface Tuning {
  /** Its temporary tables were in memory, where they may not fit. */
  usesMemory: boolean;
}

/** Runs `work` under the settings that suit the query, and records them in `tuning`. */
export function tuned<T>(
  reader: Reader,
  query: Query,
  { statement, findings }: Read,
  tuning: Tuning,
  work: () => T,
): T {
  const { guard, control, mapping, files: { largest: file } } = reader;
  const isHeavy = file.size >= LIMITS.largeFileBytes || statement.columnCount >= MANY_COLUMNS;
  if (!isHeavy || query.isLight || findings.pragma) return work();
  // SQLite refuses to move temporary tables once a query has named the temp schema.
  const set = (pragma: string): void =>
    void orSqlError(() => guard.unchecked((connection) => connection.all(`PRAGMA ${pragma}`)));
  const steps = planSteps(guard.connection, query);
  const sortsFor = (purpose: string): boolean =>
    steps.some((step) => step.kind === "sort" && step.purpose === purpose);
  // With a LIMIT, SQLite keeps the best rows in a temporary table instead of sorting them all.
  const sorts = sortsFor("GROUP BY") ||
    sortsFor("ORDER BY") && !tokenize(query.sql).some((token) => keywordOf(token) === "LIMIT");
  tuning.usesMemory = !sorts && steps.some(({ isTemporary }) => isTemporary);

  guard.unchecked((connection) => mapping.add(connection, file));
  if (!tuning.usesMemory) return work();
  set("temp_store = 2");
  try {
    return work();
  } finally {
    // The connection outlives an interrupted job, so no interrupt may reach the undoing.
    control.arm(null);
    statement.reset();
    set("temp_store = 0");
    control.arm(guard.connection.handle);
  }
}
