// Reads each SELECT of a query in ranges if that is sure to give its result and likely to be quicker.
import { hasCode, ToolError } from "../../errors.ts";
import {
  type Course,
  coursesOf,
  isMergeSound,
  isPartSound,
  isScanSound,
} from "../../split/plans.ts";
import { type Extent, isRising } from "../../split/ranges.ts";
import { PIVOTS, type Split } from "../../sql/split.ts";
import type { Query, SqlValue } from "../../sql/values.ts";
import { addPartFunctions } from "../fold/functions.ts";
import type { Read } from "../guard/guard.ts";
import type { Reader } from "../job/reader.ts";
import { compiled, type Proposal, Recast } from "./recast.ts";
import { leadRanges, type SharedErrand } from "./sharing.ts";
import { errandFor, extentOf, glance, isServedByIndex, pivotsFor } from "./survey.ts";

type CallForHelp = (errand: SharedErrand) => void;

/** A split that suits the query's plan, of a table that is large enough. */
interface Candidate {
  recast: Recast;
  split: Split;
  course: Course;
  extent: Extent;
  merge: Proposal;
}

export function runSplit<T>(
  reader: Reader,
  { splits, ...query }: Query,
  use: (read: Read) => T,
  callForHelp: CallForHelp,
): T {
  const recast = ifPossible(() => {
    const recast = new Recast(reader, query, splits!);
    if (!recast.readConstants()) return;
    for (const split of splits!.ways) {
      if (recast.isFull) break;
      if (!recast.hasTouched(split)) ifPossible(() => attempt(recast, split, callForHelp));
    }
    return recast;
  });
  return recast ? recast.run(use) : reader.run(query, use);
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

function attempt(recast: Recast, split: Split, callForHelp: CallForHelp): void {
  const { reader, plan } = recast;
  const courses = coursesOf(split, plan);
  const extent = courses.length > 0 && extentOf(reader, split);
  if (!extent) return;
  addPartFunctions(reader.guard.connection);
  const merge = recast.propose(split, split.merge);
  const course = merge && courses.find((one) => isMergeSound(split, one, merge.plan));
  if (!course) return;
  const mayBeServed = !course.isScan && !split.forcedRows;
  if (mayBeServed && isServedByIndex(reader, split, extent, recast.bound(split.reach))) return;
  const candidate = { recast, split, course, extent, merge };
  if (!ifPossible(() => inRanges(candidate, callForHelp))) asScan(candidate);
}

function inRanges(candidate: Candidate, callForHelp: CallForHelp): boolean {
  const { recast, recast: { reader, values }, split, course, extent } = candidate;
  const proposal = split.gives !== "groups" || course.sortsGroups
    ? candidate.merge
    : split.mergeAsIndexed && recast.propose(split, split.mergeAsIndexed);
  if (!proposal || !isMergeSound(split, course, proposal.plan)) return false;

  const pivots = split.isShared ? pivotsFor(split, course, sampleOf(candidate)) : [];
  if (!pivots) return false;
  pivots.forEach((pivot, at) => values.set(PIVOTS[at], pivot));
  const part = recast.bound(split.part);
  const errand = isPartSound(split, course, compiled(reader, part).plan) &&
    errandFor(reader, split, extent, part);
  // It may stand in a branch of a CASE that is not taken, for one.
  if (!errand || !split.isRoot && ifPossible(() => recast.endsWithout(proposal))) return false;

  const groups = leadRanges(reader, errand, split.isSolitary ? undefined : callForHelp);
  if (split.forcedRows) recast.notices.push(`Read in ${errand.ranges.length} ranges.`);
  recast.accept(split, proposal, groups);
  return true;
}

/** Where groups are many and scattered, a walk through their index would leap about the table. */
function asScan(candidate: Candidate): void {
  const { recast, split, course } = candidate;
  const scan = course.walksIndex && !split.isShared && split.scanAsIndexed;
  const proposal = scan && !isRising(sampleOf(candidate)) && recast.propose(split, scan);
  if (proposal && isScanSound(split, course, proposal.plan)) recast.accept(split, proposal);
}

function sampleOf({ recast, split, extent }: Candidate): SqlValue[] {
  return glance(recast.reader, split, extent, recast.bound(split.sample!)).flat();
}
