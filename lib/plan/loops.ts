// What one SCAN or SEARCH step of a plan costs, and how many rows it gives.
import { conditionsOf, countsRows } from "../query/expressions.ts";
import type { Scope } from "../query/model.ts";
import { spellName } from "../schema/spelling.ts";
import { keyAliasOf } from "../schema/table.ts";
import type { Loop } from "../sql/plan_steps.ts";
import { type Burden, burden, MICROSECONDS, RANGE_SHARE, UNKNOWN_ROWS } from "./burden.ts";
import type { Statistics } from "./statistics.ts";
import { seeksEnd, type Usage } from "./usage.ts";

/** Past this many rows a table's pages are seldom in the cache when they are sought. */
const COLD_ROWS = 100_000;

/** A loop in its place in the plan. */
export interface Visit {
  step: Loop;
  /** Nothing for a subquery. */
  usage?: Usage;
  /** The scope whose rows it helps to make. */
  scope?: Scope;
  name: string;
  size: number;
  /** How often it is entered. */
  times: number;
  isInner: boolean;
  statistics: Statistics;
  /** The terms of indexes that exist only in a trial. */
  indexTerms: Map<string, string[]>;
  /** The rows of the subquery in `IN (SELECT …)`. */
  listLength(): number;
}

export interface LoopCost {
  burdens: Burden[];
  /** For each time that it is entered. */
  rows: number;
}

export function costOfLoop(visit: Visit): LoopCost {
  const { step, scope } = visit;
  // For min() and max() the plan says SEARCH, even where no index spares it the scan.
  const scans = step.kind === "scan" || step.access === "table" && !(scope && seeksEnd(scope));
  return scans ? scan(visit) : search(visit);
}

function seekCost({ size }: Visit): number {
  return size > COLD_ROWS ? MICROSECONDS.coldSeek : MICROSECONDS.seek;
}

/** An index that does not cover the query sends each row back to the table. */
function rowCost(visit: Visit): number {
  return MICROSECONDS.scan + (visit.step.access === "index" ? seekCost(visit) : 0);
}

function scan(visit: Visit): LoopCost {
  const { step, usage, scope, name, size, times, isInner, statistics } = visit;
  const visited = step.isNarrowed ? Math.min(size, UNKNOWN_ROWS) : size;
  const joins = times > 1 && usage
    ? usage.seeks.filter(({ kind, isConstant }) => kind === "equal" && !isConstant)
    : [];
  const isCross = isInner && usage && joins.length === 0 && !usage.isJoined &&
    usage.source.args.length === 0;
  const kind = times <= 1 ? "scan" : isCross ? "cross join" : "repeated scan";
  const perRow = usage && scope && onlyCounts(scope, usage) ? MICROSECONDS.count : rowCost(visit);
  const filters = usage ? statistics.filters(usage.source) : [];
  return {
    burdens: [burden(kind, name, visited, times, perRow)],
    rows: filters.reduce((rows, { share }) => rows * share, visited) /
      Math.max(1, ...joins.map((key) => statistics.distinct(key))),
  };
}

function search(visit: Visit): LoopCost {
  const { step, usage, name, size, times, statistics } = visit;
  // The two bounds of a range are one term.
  const isEqualityByTerm = new Map(
    step.constraints.map(({ term, isEquality }, at) => [termOf(term, at, visit), isEquality]),
  );
  const unused = new Set(usage ? statistics.filters(usage.source) : []);
  let [found, seeks] = [isEqualityByTerm.size > 0 ? size : 1, 1];
  for (const [term, isEquality] of isEqualityByTerm) {
    const served = [...unused].filter(({ terms }) => terms.includes(term));
    for (const filter of served) {
      found *= filter.share;
      unused.delete(filter);
    }
    if (isEquality && usage?.seeks.some((seek) => seek.term === term && seek.isList)) {
      seeks *= visit.listLength();
    }
    if (served.length > 0) continue;
    const distinct = usage && term !== rowidTerm(usage)
      ? statistics.distinct({ source: usage.source, term })
      : size;
    found *= isEquality ? 1 / Math.max(1, distinct) : RANGE_SHARE;
  }

  const visited = Math.max(1, found);
  const burdens = [
    burden("lookups", name, visited, times * seeks, rowCost(visit) + seekCost(visit) / visited),
  ];
  if (step.access === "automatic index") {
    burdens.push(burden("automatic index", name, size, 1, MICROSECONDS.scan + seekCost(visit)));
  }
  const rows = [...unused].reduce((product, { share }) => product * share, found * seeks);
  return { burdens, rows: step.isLeftJoin ? Math.max(1, rows) : rows };
}

function rowidTerm({ table }: Usage): string {
  return spellName(keyAliasOf(table)?.name ?? "rowid");
}

/** What the plan calls `rowid` or `<expr>`, as the query's conditions spell it. */
function termOf(name: string, position: number, { step, usage, indexTerms }: Visit): string {
  if (name === "rowid" && usage) return rowidTerm(usage);
  if (name !== "<expr>") return spellName(name);
  const stored = usage?.table.indexes.find((index) => index.name === step.index);
  return indexTerms.get(step.index!)?.[position] ?? stored?.terms[position]?.text ?? name;
}

/** SQLite counts a whole table by its pages, without reading rows. */
function onlyCounts(scope: Scope, { source }: Usage): boolean {
  const [{ expression }, ...more] = scope.results;
  return countsRows(expression) &&
    scope.sources.length === 1 && more.length + scope.groupBy.length === 0 &&
    [scope, source.scope].flatMap(conditionsOf).length === 0;
}
