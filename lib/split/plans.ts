// What the plans say: whether ranges would do the work that the query does, and in its order.
import { isLoop, type Loop, type PlanStep } from "../sql/plan_steps.ts";
import { partsAt, type Split } from "../sql/split.ts";
import { foldName } from "../sql/tokens.ts";

const SUBQUERY_NUMBER = /(?<=subquery[ -])\d+/gi;

type LoopStep = PlanStep & Loop;

/** How the query reads the split SELECT when it runs whole. */
export interface Course {
  loops: LoopStep[];
  /** It reads the whole of the large table, first and in rowid order. */
  isScan: boolean;
  /** No index gives its groups. */
  sortsGroups: boolean;
  /** It takes the rows in the order of an index, and gives nothing before it has the last. */
  walksIndex: boolean;
  /** The steps of the rest of the query. */
  around: string;
}

/**
 * None if the SELECT is better left whole. A plan tells only a loop's name, which several SELECTs may
 * share; the right course is that around which the plan of a merge has not changed.
 */
export function coursesOf(split: Split, plan: PlanStep[]): Course[] {
  // A subquery that SQLite has merged into the statement no longer runs by itself.
  return plan.filter(isLoop)
    .filter((loop) => isNamed(loop, split.label) && (split.isRoot || loop.parent !== 0))
    .flatMap((large) => !mayReadOuterRow(large, plan) && courseFrom(large, split, plan) || []);
}

/** The names in a CTE are looked up where it is used, so there a "word" may be an outer column. */
function mayReadOuterRow({ parent }: PlanStep, plan: PlanStep[]): boolean {
  const above = plan.find(({ id }) => id === parent);
  return above !== undefined &&
    (above.kind === "subquery" && above.isCorrelated || mayReadOuterRow(above, plan));
}

function courseFrom(large: LoopStep, split: Split, plan: PlanStep[]): Course | undefined {
  const beside = plan.filter(({ parent }) => parent === large.parent);
  const loops = beside.filter(isLoop);
  const isOwn = loops.length === split.labels.length &&
    split.labels.every((label) => loops.some((loop) => isNamed(loop, label)));
  // The query around it may have narrowed it, and a search for nothing is one for an index's end.
  const isNarrowed = !split.isRoot && loops[0].constraints.length > 0 ||
    large.kind === "search" && large.access === "index" && large.constraints.length === 0;
  if (!isOwn || isNarrowed || large.access !== "table" && large.access !== "index") return;

  const sorts = (purpose: string): boolean =>
    beside.some((step) => step.kind === "sort" && step.purpose === purpose && !step.isPartial);
  const sortsGroups = sorts("GROUP BY");
  const readsAllFirst = split.gives === "total" || sortsGroups || sorts("ORDER BY") ||
    // One sort may serve both it and the ORDER BY.
    split.gives === "rows" && sorts("DISTINCT");
  if (!readsAllFirst && (split.gives === "rows" || split.mayStopEarly)) return;
  const isScan = loops[0] === large && large.access === "table";
  if (split.showsRowOrder && !isScan) return;
  const walksIndex = !isScan && !sortsGroups && readsAllFirst;
  return { loops, isScan, sortsGroups, walksIndex, around: around(large, plan) };
}

/** A range must seek its own rows, look up the rest, and build nothing that the next builds again. */
export function isPartSound(split: Split, { loops }: Course, plan: PlanStep[]): boolean {
  const large = plan.filter(isLoop).find((loop) => isNamed(loop, split.label));
  const [first, ...inner] = plan.filter(isLoop).filter(({ parent }) => parent === large?.parent);
  const isRepeated = (step: PlanStep): boolean =>
    step.kind === "subquery" && !step.isCorrelated || step.kind === "alternatives" ||
    isLoop(step) && step.access === "automatic index";
  return first?.access === "key" && first === large && first.constraints.length === 2 &&
    inner.length === loops.length - 1 && !plan.some(isRepeated) &&
    inner.every(({ kind, detail }, at) =>
      kind === "search" && (!split.showsRowOrder || detail === loops[at + 1].detail)
    );
}

/** The merge must read the parts first, and leave the rest of the query as it was. */
export function isMergeSound(split: Split, course: Course, plan: PlanStep[]): boolean {
  const parts = plan.filter(isLoop).filter((loop) => isNamed(loop, partsAt(split.start)));
  if (parts.length !== 1) return false;
  const [first, ...inner] = plan.filter(isLoop).filter(({ parent }) => parent === parts[0].parent);
  return first === parts[0] && inner.every(({ access }) => access === "key") &&
    around(first, plan) === course.around;
}

/** So must a query that merely reads its table in another way. */
export function isScanSound(split: Split, course: Course, plan: PlanStep[]): boolean {
  return coursesOf(split, plan)
    .some(({ isScan, sortsGroups, around }) => isScan && sortsGroups && around === course.around);
}

function isNamed({ subject }: Loop, label: string): boolean {
  return foldName(subject) === foldName(label);
}

/** The steps outside the SELECT that has this loop. Subqueries are ranked, as a merge renumbers them. */
function around(loop: PlanStep, plan: PlanStep[]): string {
  const inside = new Set([loop.parent]);
  const steps = plan.filter(({ id, parent }) => !(inside.has(parent) && inside.add(id)));
  const placeOf = (id: number): number => steps.findIndex((step) => step.id === id);
  const text = steps.map(({ parent, detail }) => `${placeOf(parent)} ${detail}`).join("\n");
  const numbers = [...new Set(text.match(SUBQUERY_NUMBER))].sort((a, b) => +a - +b);
  return text.replace(SUBQUERY_NUMBER, (number) => `${numbers.indexOf(number)}`);
}
