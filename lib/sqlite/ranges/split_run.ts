// Runs a query in ranges if that is sure to give its result and likely to be quicker, and else whole.
import { hasCode, ToolError } from "../../errors.ts";
import { courseOf, isMergeSound, isPartSound, isScanSound } from "../../split/plans.ts";
import type { PlanStep } from "../../sql/plan_steps.ts";
import { valuesByToken } from "../../sql/parameters.ts";
import { FIRST, LAST, parameterAt, PART_ROWS, PIVOTS, SHARE, type Split } from "../../sql/split.ts";
import { tokenize } from "../../sql/tokens.ts";
import type { Query, SqlValue } from "../../sql/values.ts";
import { planSteps } from "../ffi/query_plan.ts";
import { addPartFunctions, withGroups } from "../fold/functions.ts";
import type { Groups } from "../fold/groups.ts";
import type { Read } from "../guard/guard.ts";
import type { Reader } from "../job/reader.ts";
import { leadRanges, type SharedErrand } from "./sharing.ts";
import { errandFor, extentOf, firstRow, isServedByIndex, pivotsFor } from "./survey.ts";

/** What is known of a query once it has compiled. */
interface Compiled extends Omit<Read, "statement"> {
  names: string;
  plan: PlanStep[];
}

/** What to run in the query's place. */
interface Recast extends Omit<Read, "statement"> {
  query: Query;
  groups?: Groups;
}

export function runSplit<T>(
  reader: Reader,
  { splits = [], ...query }: Query,
  use: (read: Read) => T,
  callForHelp: (errand: SharedErrand) => void,
): T {
  const recast = ifPossible(() => {
    const whole = compiled(reader, query);
    return splits.values().map((split) => recastOf(reader, query, whole, split, callForHelp)).find(
      Boolean,
    );
  });
  if (!recast) return reader.run(query, use);
  const { query: instead, groups, findings, notices } = recast;
  const run = (): T =>
    reader.run(instead, ({ statement }) => use({ statement, findings, notices }));
  return groups ? withGroups(groups, run) : run();
}

/** Whether a range's failure is the query's too, and in what words, only the query can tell. */
function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    const isFinal = hasCode(error, "timeout", "cancelled", "locked", "io_error");
    if (isFinal || !(error instanceof ToolError || error instanceof RangeError)) throw error;
  }
}

function compiled(reader: Reader, query: Query): Compiled {
  return reader.inspect(query, ({ statement, findings, notices }) => ({
    findings,
    notices,
    names: JSON.stringify(statement.columnNames()),
    plan: planSteps(reader.guard.connection, query),
  }));
}

function recastOf(
  reader: Reader,
  query: Query,
  whole: Compiled,
  split: Split,
  callForHelp: (errand: SharedErrand) => void,
): Recast | undefined {
  const course = courseOf(split, whole.plan);
  const extent = course && extentOf(reader, split);
  const values = extent && valuesOf(reader, query, split);
  if (!course || !extent || !values) return;
  const bound = (sql: string): Query => boundTo(sql, values);
  const isSound = (sql: string, test: (plan: PlanStep[]) => boolean): boolean => {
    const { names, plan } = compiled(reader, bound(sql));
    return names === whole.names && test(plan);
  };
  const mayBeServed = !course.isScan && !split.forcedRows;
  if (mayBeServed && isServedByIndex(reader, split, extent, bound(split.reach))) return;

  const pivots = split.sample ? pivotsFor(reader, split, extent, bound(split.sample)) : [];
  if (!pivots) return;
  pivots.forEach((pivot, at) => values.set(PIVOTS[at], pivot));

  addPartFunctions(reader.guard.connection);
  const merge = split.gives !== "groups" || course.sortsGroups ? split.merge : split.mergeAsIndexed;
  const canMerge = merge !== undefined && isSound(merge, (plan) => isMergeSound(course, plan)) &&
    isPartSound(split, course, compiled(reader, bound(split.part)).plan);
  if (!canMerge) return;

  const ranged = ifPossible((): Recast | undefined => {
    const errand = errandFor(reader, split, extent, bound(split.part));
    if (!errand) return;
    const groups = leadRanges(reader, errand, split.isSolitary ? undefined : callForHelp);
    values.set(PART_ROWS, groups.places.length);
    const told = split.forcedRows ? [`Read in ${errand.ranges.length} ranges.`] : [];
    return { ...whole, notices: [...whole.notices, ...told], query: bound(merge), groups };
  });
  if (ranged) return ranged;

  // The groups are many and scattered, so a walk through their index would leap about the table.
  const scan = !course.isScan && !course.sortsGroups && course.readsAllFirst && split.scanAsIndexed;
  const canScan = scan && isSound(scan, (plan) => isScanSound(split, course, plan));
  return canScan ? { ...whole, query: bound(scan) } : undefined;
}

/** Nothing if a constant is a whole real, which would be bound as an integer. */
function valuesOf(
  reader: Reader,
  { sql, params }: Query,
  { constants }: Split,
): Map<string, SqlValue> | undefined {
  const values = new Map<string, SqlValue>(
    [FIRST, LAST, SHARE, PART_ROWS].map((name) => [name, 0]),
  );
  for (const [{ start }, value] of valuesByToken(tokenize(sql), params)) {
    values.set(parameterAt(start), value);
  }
  const entries = Object.entries(constants);
  if (entries.length === 0) return values;
  const typed = entries.map(([, constant]) => `${constant}, typeof(${constant})`);
  const row = firstRow(reader, boundTo(`SELECT ${typed}`, values));
  for (const [at, [name]] of entries.entries()) {
    const [value, type] = row.slice(2 * at);
    if (type === "real" && Number.isInteger(value)) return;
    values.set(name, value);
  }
  return values;
}

function boundTo(sql: string, values: Map<string, SqlValue>): Query {
  const names = tokenize(sql).filter(({ kind }) => kind === "parameter").map(({ text }) => text);
  return { sql, params: Object.fromEntries(names.map((name) => [name, values.get(name)!])) };
}
