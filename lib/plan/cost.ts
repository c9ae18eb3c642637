// Walks a plan as SQLite would run it, counting the rows that each step touches.
import { spellName } from "../catalog/spelling.ts";
import { primaryKeyOf } from "../catalog/table.ts";
import type { PlanStep } from "../sqlite/query_plan.ts";
import { foldName, keywordOf } from "../sqlite/tokens.ts";
import { comparisonsIn, keyOf, usingKeys } from "./conditions.ts";
import type { Select, Source } from "./shape.ts";
import type { Statistics } from "./statistics.ts";

/** Microseconds for each row. */
const COSTS = { scan: 0.05, count: 0.002, seek: 0.3, coldSeek: 1.2, sort: 0.03, output: 0.1 };
/** Past this many rows a table's pages are seldom in the cache when they are sought. */
const COLD_ROWS = 100_000;
const UNKNOWN_ROWS = 100;
const RANGE_SHARE = 0.25;

/** A step that takes a notable part of the work. */
export interface Burden {
  kind:
    | "scan"
    | "repeated scan"
    | "cross join"
    | "automatic index"
    | "sort"
    | "lookups"
    | "recursion";
  subject: string;
  rows: number;
  times: number;
  microseconds: number;
}

export interface Cost {
  rowsVisited: number;
  microseconds: number;
  burdens: Burden[];
}

export interface Model {
  selects: Select[];
  statistics: Statistics;
}

/** `indexTerms` gives the terms of indexes that exist only in a trial. */
export function costOfPlan(
  steps: PlanStep[],
  model: Model,
  indexTerms = new Map<string, string[]>(),
): Cost {
  const walk = new Walk(Map.groupBy(steps, ({ parent }) => parent), model, indexTerms);
  const rows = walk.block(0, 1);
  const sum = (of: (burden: Burden) => number): number =>
    walk.burdens.reduce((total, one) => total + of(one), 0);
  return {
    rowsVisited: sum(({ kind, rows, times }) => kind === "sort" ? 0 : rows * times),
    microseconds: sum(({ microseconds }) => microseconds) + rows * COSTS.output,
    burdens: walk.burdens.sort((a, b) => b.microseconds - a.microseconds),
  };
}

function isAggregate({ results, groupBy }: Select): boolean {
  const aggregates =
    /^(COUNT|SUM|TOTAL|AVG|MIN|MAX|GROUP_CONCAT|STRING_AGG|MEDIAN|PERCENTILE|STDDEV|VAR|JSON_GROUP)/;
  return groupBy.length > 0 ||
    results.some((tokens) =>
      !tokens.some((token) => ["OVER", "SELECT"].includes(keywordOf(token))) &&
      tokens.some((token, at) => tokens[at + 1]?.text === "(" && aggregates.test(keywordOf(token)))
    );
}

class Walk {
  readonly burdens: Burden[] = [];
  /** The rows of each subquery that has been given a name. */
  readonly #produced = new Map<string, number>();
  readonly #met = new Set<Source>();

  constructor(
    readonly children: Map<number, PlanStep[]>,
    readonly model: Model,
    readonly indexTerms: Map<string, string[]>,
  ) {}

  /** Follows the steps under one parent, run so many times, and returns the rows of one run. */
  block(parent: number, runs: number): number {
    const steps = this.children.get(parent) ?? [];
    const own: Burden[] = [];
    const sorts = steps.filter(({ detail }) => detail.includes("TEMP B-TREE"));
    let select: Select | undefined;
    let [rows, loops] = [1, 0];
    for (const { id, detail } of steps) {
      const before = this.burdens.length;
      const named = /^(?:MATERIALIZE|CO-ROUTINE) (.+)/.exec(detail)?.[1];
      if (/^(SCAN|SEARCH) /.test(detail)) {
        const source = this.#sourceOf(detail);
        select ??= source?.select;
        rows *= this.#loop(detail, source, runs * rows, loops++ > 0);
      } else if (detail === "MULTI-INDEX OR") {
        rows *= this.#sumOfParts(id, runs * rows);
      } else if (/^(COMPOUND|MERGE)/.test(detail)) {
        rows = this.#sumOfParts(id, runs);
      } else if (detail.startsWith("CORRELATED")) {
        this.block(id, runs * rows);
      } else {
        const produced = this.block(id, named ? runs : 1);
        if (named) this.#produced.set(named, produced);
        if (detail === "RECURSIVE STEP") this.#add("recursion", "", rows = UNKNOWN_ROWS, runs, 1);
        continue;
      }
      own.push(...this.burdens.slice(before));
    }

    const aggregates = select !== undefined && isAggregate(select);
    const groups = select && aggregates ? Math.min(rows, this.#groupsOf(select)) : rows;
    for (const { detail } of sorts) {
      const isOrder = detail.includes("ORDER BY");
      const sorted = isOrder ? groups : rows;
      const kept = Math.min(sorted, isOrder && select?.limit || Infinity);
      const perRow = COSTS.sort *
        (kept < sorted ? 2 : detail.includes("GROUP") ? 10 : Math.log2(kept + 2));
      this.#add("sort", detail.replace(/.*FOR /, ""), sorted, runs, perRow);
    }
    // With nothing to gather first, a LIMIT ends the loops early.
    const mustGather = sorts.some(({ detail }) => !/RIGHT PART|LAST /.test(detail));
    const share = mustGather ? 1 : Math.min(1, (select?.limit ?? Infinity) / groups);
    for (const burden of share < 1 ? own : []) {
      if (burden.kind === "automatic index") continue;
      burden.microseconds *= share;
      burden[burden.times > 1 ? "times" : "rows"] *= share;
    }
    return Math.min(groups, select?.limit ?? Infinity);
  }

  #sumOfParts(parent: number, runs: number): number {
    return (this.children.get(parent) ?? []).reduce((sum, { id }) => sum + this.block(id, runs), 0);
  }

  #groupsOf(select: Select): number {
    return select.groupBy.reduce((product, term) => {
      const key = keyOf(term, select);
      return product * (key ? this.model.statistics.distinct(key) : UNKNOWN_ROWS);
    }, 1);
  }

  /** A label may stand for several sources, which the plan then meets in turn. */
  #sourceOf(detail: string): Source | undefined {
    const text = foldName(`${detail.replace(/^\w+ (main\.)?/, "")} `);
    const named = this.model.selects.flatMap(({ sources }) => sources)
      .filter(({ label, table }) =>
        table.kind !== "view" && text.startsWith(`${foldName(label)} `)
      );
    const source = named.find((one) => !this.#met.has(one)) ?? named.at(-1);
    if (source) this.#met.add(source);
    return source;
  }

  /** Adds the work of one loop, entered so many times, and returns the rows it gives each time. */
  #loop(detail: string, source: Source | undefined, times: number, isInner: boolean): number {
    const { statistics } = this.model;
    const label = source?.label ?? detail.replace(/^\w+ | (USING|VIRTUAL|LEFT-JOIN).*/g, "");
    if (detail.includes("CONSTANT ROW")) return 1;
    const size = source ? statistics.rows(source.table) : this.#produced.get(label) ?? UNKNOWN_ROWS;
    const subject = source?.table.name ?? label;
    const filters = source ? statistics.filters(source) : [];
    const seek = size > COLD_ROWS ? COSTS.coldSeek : COSTS.seek;
    const rowLookup = /USING INDEX/.test(detail) ? seek : 0;

    // For min() and max() the plan says SEARCH, even where no index spares it the scan.
    const isRowidEnd = source?.select.results.some((term) =>
      term.some(({ text }) =>
        foldName(text) === foldName(primaryKeyOf(source.table).join() || "rowid")
      )
    );
    if (detail.startsWith("SCAN") || !detail.includes(" USING ") && !isRowidEnd) {
      const visited = /VIRTUAL TABLE INDEX \d+:./.test(detail)
        ? Math.min(size, UNKNOWN_ROWS)
        : size;
      const isJoined = !source || this.#joinTerms(source).length > 0;
      const kind = times <= 1 ? "scan" : isInner && !isJoined ? "cross join" : "repeated scan";
      this.#add(
        kind,
        subject,
        visited,
        times,
        source && onlyCounts(source.select) ? COSTS.count : COSTS.scan + rowLookup,
      );
      const matches = source && times > 1
        ? this.#joinTerms(source).map((term) => statistics.distinct({ source, term }))
        : [];
      return filters.reduce((rows, { share }) => rows * share, visited) / Math.max(1, ...matches);
    }

    if (detail.includes("AUTOMATIC")) {
      this.#add("automatic index", subject, size, 1, COSTS.scan + seek);
    }
    const constraints = /\(([^()]*[=<>]\?[^()]*)\)/.exec(detail)?.[1].split(" AND ") ?? [];
    const unused = new Set(filters);
    let [found, seeks] = [constraints.length > 0 ? size : 1, 1];
    const seen = new Set<string>();
    for (const [at, constraint] of constraints.entries()) {
      const term = source
        ? this.#termOf(constraint.replace(/[=<>]+\?$/, ""), at, detail, source)
        : constraint;
      if (seen.has(term)) continue;
      seen.add(term);
      const isEquality = constraint.endsWith("=?");
      const served = filters.filter(({ terms }) => terms.includes(term));
      for (const filter of served) unused.delete(filter);
      const distinct = source ? statistics.distinct({ source, term }) : size;
      if (source && isEquality && this.#isInList(source, term)) seeks *= this.#listLength(detail);
      const share = served.reduce((product, filter) => product * filter.share, 1);
      const isKey = source && primaryKeyOf(source.table).map(spellName).join() === term ||
        term === "rowid";
      found *= served.length > 0
        ? share
        : isEquality
        ? 1 / Math.max(1, isKey ? size : distinct)
        : RANGE_SHARE;
    }
    this.#add(
      "lookups",
      subject,
      Math.max(1, found),
      times * seeks,
      COSTS.scan + rowLookup + seek / Math.max(1, found),
    );
    const rows = [...unused].reduce((product, { share }) => product * share, found * seeks);
    return detail.endsWith("LEFT-JOIN") ? Math.max(1, rows) : rows;
  }

  /** What the plan calls `rowid` or `<expr>`, as the query's conditions spell it. */
  #termOf(name: string, position: number, detail: string, { table }: Source): string {
    if (name === "rowid") return primaryKeyOf(table).map(spellName).join() || name;
    if (name !== "<expr>") return spellName(name);
    const index = /INDEX (.+?) \(/.exec(detail)?.[1] ?? "";
    return this.indexTerms.get(index)?.[position] ??
      table.indexes.find((one) => one.name === index)?.terms[position]?.text ?? name;
  }

  #comparisonsOn(source: Source) {
    return source.select.conditions.flatMap((one) => comparisonsIn(one, source.select)).filter((
      one,
    ) => one.source === source);
  }

  #joinTerms(source: Source): string[] {
    const keys = [
      ...this.#comparisonsOn(source).filter((one) => !one.isConstant && one.kind === "equal"),
      ...usingKeys(source.select),
    ];
    return keys.filter((key) => key.source === source).map(({ term }) => term);
  }

  #isInList(source: Source, term: string): boolean {
    return this.#comparisonsOn(source).some((one) =>
      one.term === term && keywordOf(one.operand[1]) === "SELECT"
    );
  }

  /** The rows of the subquery whose values a search looks up. The plan lists it after the search. */
  #listLength(detail: string): number {
    const siblings = [...this.children.values()].find((steps) =>
      steps.some((step) => step.detail === detail)
    )!;
    const list = siblings.find((step) => step.detail.startsWith("LIST"));
    return list ? new Walk(this.children, this.model, this.indexTerms).block(list.id, 1) : 1;
  }

  #add(kind: Burden["kind"], subject: string, rows: number, times: number, perRow: number): void {
    this.burdens.push({ kind, subject, rows, times, microseconds: rows * times * perRow });
  }
}

/** SQLite counts a whole table by its pages, without reading rows. */
function onlyCounts({ results, conditions, groupBy, sources }: Select): boolean {
  return conditions.length + groupBy.length === 0 && sources.length === 1 && results.length === 1 &&
    results[0].slice(0, 4).map(keywordOf).join("") === "COUNT(*)";
}
