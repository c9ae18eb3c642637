// Runs a query in ranges if that is sure to give its result and likely to be quicker, and else whole.
import { hasCode, ToolError } from "../../errors.ts";
import { type Extent, isRising } from "../../split/ranges.ts";
import {
  type Course,
  courseOf,
  isMergeSound,
  isPartSound,
  isScanSound,
} from "../../split/plans.ts";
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
import { errandFor, extentOf, firstRow, glance, isServedByIndex, pivotsFor } from "./survey.ts";

const LIGHT_MERGE_GROUPS = 2_000;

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

/** A split that suits the query's plan and a table large enough, with what its SQL needs to run. */
interface Candidate {
  reader: Reader;
  whole: Compiled;
  split: Split;
  course: Course;
  extent: Extent;
  values: Map<string, SqlValue>;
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
  const mayBeServed = !course.isScan && !split.forcedRows;
  if (mayBeServed && isServedByIndex(reader, split, extent, boundTo(split.reach, values))) return;
  const candidate = { reader, whole, split, course, extent, values };
  return ifPossible(() => inRanges(candidate, callForHelp)) ?? asScan(candidate);
}

function inRanges(
  candidate: Candidate,
  callForHelp: (errand: SharedErrand) => void,
): Recast | undefined {
  const { reader, whole, split, course, extent, values } = candidate;
  const pivots = split.isShared ? pivotsFor(split, course, sampleOf(candidate)) : [];
  if (!pivots) return;
  pivots.forEach((pivot, at) => values.set(PIVOTS[at], pivot));

  addPartFunctions(reader.guard.connection);
  const part = boundTo(split.part, values);
  const merge = split.gives !== "groups" || course.sortsGroups ? split.merge : split.mergeAsIndexed;
  const canMerge = merge && standsIn(candidate, merge, (plan) => isMergeSound(course, plan)) &&
    isPartSound(split, course, compiled(reader, part).plan);
  const errand = canMerge && errandFor(reader, split, extent, part);
  if (!errand) return;

  const groups = leadRanges(reader, errand, split.isSolitary ? undefined : callForHelp);
  values.set(PART_ROWS, groups.places.length);
  const told = split.forcedRows ? [`Read in ${errand.ranges.length} ranges.`] : [];
  const isLight = split.isRoot && groups.places.length <= LIGHT_MERGE_GROUPS;
  const query = { ...boundTo(merge, values), isLight };
  return { ...whole, notices: [...whole.notices, ...told], query, groups };
}

/** Where groups are many and scattered, a walk through their index would leap about the table. */
function asScan(candidate: Candidate): Recast | undefined {
  const { whole, split, course, values } = candidate;
  const scan = course.walksIndex && !split.isShared && split.scanAsIndexed;
  const isBetter = scan && !isRising(sampleOf(candidate)) &&
    standsIn(candidate, scan, (plan) => isScanSound(split, course, plan));
  return isBetter ? { ...whole, query: boundTo(scan, values) } : undefined;
}

function sampleOf({ reader, split, extent, values }: Candidate): SqlValue[] {
  return glance(reader, split, extent, boundTo(split.sample!, values)).flat();
}

/** Whether this SQL names its columns as the query does, and has a sound plan. */
function standsIn(
  { reader, whole, values }: Candidate,
  sql: string,
  isSound: (plan: PlanStep[]) => boolean,
): boolean {
  const { names, plan } = compiled(reader, boundTo(sql, values));
  return names === whole.names && isSound(plan);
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
