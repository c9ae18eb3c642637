// Walks a plan as SQLite would run it, counting the rows that each step touches.
import { expressionsOf, integerOf, partsOf, windowTermsOf } from "../query/expressions.ts";
import type { Model, Scope, Source } from "../query/model.ts";
import { spellName, spellTable } from "../schema/spelling.ts";
import { isLoop, type Loop, type PlanStep } from "../sql/plan_steps.ts";
import { foldName } from "../sql/tokens.ts";
import { type Burden, burden, MICROSECONDS, UNKNOWN_ROWS } from "./burden.ts";
import { costOfLoop } from "./loops.ts";
import type { Statistics } from "./statistics.ts";
import { keyOf, type Usage, type Usages } from "./usage.ts";

export interface Cost {
  rowsVisited: number;
  microseconds: number;
  burdens: Burden[];
}

/** What a plan is weighed against. */
export interface Study {
  model: Model;
  usages: Usages;
  statistics: Statistics;
}

/** `indexTerms` gives the terms of indexes that exist only in a trial. */
export function costOfPlan(
  steps: PlanStep[],
  study: Study,
  indexTerms = new Map<string, string[]>(),
): Cost {
  const walk = new Walk(Map.groupBy(steps, ({ parent }) => parent), study, indexTerms);
  const rows = walk.block(0, 1);
  const sum = (of: (burden: Burden) => number): number =>
    walk.burdens.reduce((total, one) => total + of(one), 0);
  return {
    rowsVisited: sum(({ kind, rows, times }) => kind === "sort" ? 0 : rows * times),
    microseconds: sum(({ microseconds }) => microseconds) + rows * MICROSECONDS.output,
    burdens: walk.burdens.sort((a, b) => b.microseconds - a.microseconds),
  };
}

/** The rows after which the scope is asked for no more. */
function limitOf({ select: { use, limit, offset } }: Scope): number {
  const count = integerOf(limit) ?? -1;
  if (count >= 0) return count + Math.max(0, integerOf(offset) ?? 0);
  return use === "exists" || use === "value" ? 1 : Infinity;
}

function hasWindowOverAll(scope: Scope): boolean {
  return partsOf(expressionsOf(scope)).some((part) =>
    part.kind === "call" && part.role === "window" && part.name !== "row_number" &&
    (windowTermsOf(part).length === 0 || /^(ntile|percent_rank|cume_dist)$/.test(part.name))
  );
}

/** A plan has a source's alias, or else its name with any database that the caller wrote before it. */
function isCalled(subject: string, { label, name, database = "main", script }: Source): boolean {
  const isBare = label !== name || foldName(database) === "main" || script.view !== undefined;
  return isBare && foldName(subject) === foldName(label) ||
    foldName(subject) === foldName(`${database}.${name}`);
}

class Walk {
  readonly burdens: Burden[] = [];
  /** Each subquery that the plan has named: its rows, and the scope that gives them. */
  readonly #produced = new Map<string, { rows: number; scope?: Scope }>();
  readonly #met = new Set<Usage>();
  #lastScope?: Scope;

  constructor(
    readonly children: Map<number, PlanStep[]>,
    readonly study: Study,
    readonly indexTerms: Map<string, string[]>,
  ) {}

  /**
   * Follows the steps under one parent, run so many times, and returns the rows of one run.
   * `name` is that of the subquery which they make.
   */
  block(parent: number, runs: number, name?: string): number {
    const steps = this.children.get(parent) ?? [];
    const own: Burden[] = [];
    let scopes: Scope[] = [];
    let [rows, loops] = [1, 0];
    for (const step of steps) {
      const before = this.burdens.length;
      if (isLoop(step)) {
        const usage = this.#usageOf(step);
        const first = usage?.source.scope ??
          this.#readerOf(this.#produced.get(step.subject)?.scope);
        if (scopes.length === 0) scopes = this.#mergedInto(first, name);
        rows *= this.#loop(step, usage, scopes.at(-1), runs * rows, loops++ > 0, steps);
      } else if (step.kind === "alternatives") {
        rows *= this.#sumOfParts(step.id, runs * rows, name);
        if (scopes.length === 0) scopes = this.#mergedInto(this.#lastScope, name);
      } else if (step.kind === "compound") {
        rows = this.#sumOfParts(step.id, runs, name);
      } else if (step.kind === "subquery") {
        this.block(step.id, step.isCorrelated ? runs * rows : 1);
        if (!step.isCorrelated) continue;
      } else if (step.kind === "derived") {
        const produced = this.block(step.id, runs, step.name);
        this.#produced.set(step.name, { rows: produced, scope: this.#lastScope });
        continue;
      } else {
        this.block(step.id, 1, name);
        if (step.kind !== "recursion") continue;
        rows = UNKNOWN_ROWS;
        this.burdens.push(burden("recursion", "", rows, runs, 1));
        continue;
      }
      own.push(...this.burdens.slice(before));
    }
    this.#lastScope = scopes.at(-1) ?? this.#lastScope;
    return this.#finish(steps, scopes, own, rows, runs);
  }

  /** Groups, sorts and limits what the loops of a block give. */
  #finish(steps: PlanStep[], scopes: Scope[], loops: Burden[], rows: number, runs: number): number {
    const grouped = scopes.find(({ isAggregate }) => isAggregate);
    const groups = grouped ? Math.min(rows, this.#groupsOf(grouped)) : rows;
    const limit = Math.min(...scopes.map(limitOf));
    const sorts = steps.filter((step) => step.kind === "sort");
    for (const { purpose } of sorts) {
      const sorted = purpose === "ORDER BY" ? groups : rows;
      const isCut = purpose === "ORDER BY" && limit < sorted;
      const perRow = isCut ? 2 : purpose === "GROUP BY" ? 10 : Math.log2(sorted + 2);
      this.burdens.push(burden("sort", purpose, sorted, runs, MICROSECONDS.sort * perRow));
    }
    // With nothing to gather first, a LIMIT ends the loops early.
    const gathers = sorts.some(({ isPartial }) => !isPartial) || scopes.some(hasWindowOverAll);
    const share = gathers ? 1 : Math.min(1, limit / groups);
    for (const loop of loops.filter(({ kind }) => share < 1 && kind !== "automatic index")) {
      loop.microseconds *= share;
      loop[loop.times > 1 ? "times" : "rows"] *= share;
    }
    return Math.min(groups, limit);
  }

  #sumOfParts(parent: number, runs: number, name?: string): number {
    const parts = this.children.get(parent) ?? [];
    return parts.reduce((sum, { id }) => sum + this.block(id, runs, name), 0);
  }

  #groupsOf({ groupBy }: Scope): number {
    return groupBy.map(keyOf).reduce(
      (product, key) => product * (key ? this.study.statistics.distinct(key) : UNKNOWN_ROWS),
      1,
    );
  }

  /** The scope that has this one in its FROM clause. */
  #readerOf(scope: Scope | undefined): Scope | undefined {
    return scope &&
      this.study.model.scopes.find(({ sources, select }) =>
        select !== scope.select && sources.some((source) => source.select === scope.select)
      );
  }

  /** The scope and those that SQLite has flattened it into, up to the subquery of this name. */
  #mergedInto(scope: Scope | undefined, name: string | undefined): Scope[] {
    if (!scope) return [];
    const reader = this.#readerOf(scope);
    const source = reader?.sources.find(({ select }) => select === scope.select);
    const isTheSubquery = name !== undefined &&
      (source?.label === "" || source && (source.name === name || isCalled(name, source)));
    return [
      scope,
      ...isTheSubquery || scope.select.isRecursive ? [] : this.#mergedInto(reader, name),
    ];
  }

  /** A label may stand for several sources, which the plan then meets in turn. */
  #usageOf({ subject }: Loop): Usage | undefined {
    if (this.#produced.has(subject)) return;
    const all = [...this.study.usages.bySource.values()];
    const named = all.filter(({ source }) => isCalled(subject, source));
    // A table that is only counted goes by its bare name.
    const counted = all.filter(({ table, source }) =>
      table.name === subject && source.scope.isAggregate && source.database !== undefined
    );
    const usage = [...named, ...counted].find((one) => !this.#met.has(one)) ?? named.at(-1);
    if (usage) this.#met.add(usage);
    return usage;
  }

  /** Adds the work of one loop, entered so many times, and returns the rows it gives each time. */
  #loop(
    step: Loop,
    usage: Usage | undefined,
    scope: Scope | undefined,
    times: number,
    isInner: boolean,
    siblings: PlanStep[],
  ): number {
    const { children, study, study: { statistics }, indexTerms } = this;
    // The plan lists the subquery after the search that uses it, so it is walked ahead of its turn.
    const list = siblings.find((one) => one.kind === "subquery" && one.isList);
    const { burdens, rows } = costOfLoop({
      step,
      usage,
      scope,
      name: usage ? spellTable(usage.table) : spellName(step.subject),
      size: usage
        ? statistics.rows(usage.table)
        : this.#produced.get(step.subject)?.rows ?? UNKNOWN_ROWS,
      times,
      isInner,
      statistics,
      indexTerms,
      listLength: () => list ? new Walk(children, study, indexTerms).block(list.id, 1) : 1,
    });
    this.burdens.push(...burdens);
    return rows;
  }
}
