// Which part of a query left it without rows.
import { countsRows, isOperation, referencesIn } from "../query/expressions.ts";
import type { Expression, Scope, Select } from "../query/model.ts";
import { comparisonsIn } from "../query/predicates.ts";
import { spell, withCommonTables } from "../query/spelling.ts";
import { quoteTable, spellTable } from "../schema/spelling.ts";
import type { Check } from "./check.ts";
import type { Inspection } from "./inspection.ts";
import { selecting, spelled, type Variation } from "./probes.ts";
import { probeFormOf } from "./samples.ts";
import { unsplitSearches } from "./unsplit_searches.ts";
import { named, quoted, shown } from "./wording.ts";

const MOST_CONDITIONS = 8;

export const emptyResult: Check = {
  name: "empty_result",
  isFact: true,
  async *find(inspection) {
    if (!inspection.looksEmpty) return;
    for (const scope of inspection.model.scopes) yield* unsplitSearches(inspection, scope);
    const { root } = inspection.model;
    const cause = await causeIn(inspection, root, inspection.outcome.rowCount === 0 && !root.limit);
    if (cause) yield cause;
  },
};

/** Nothing where a probe runs out of time. */
async function hasRows(
  inspection: Inspection,
  scope: Scope,
  variation: Variation,
): Promise<boolean | undefined> {
  const column = variation.through === "groups" ? "count(*)" : "1";
  const rows = await inspection.probe(`${selecting(scope, [column], variation)} LIMIT 1`);
  return rows && rows.length > 0;
}

async function causeIn(
  inspection: Inspection,
  select: Select,
  isKnownEmpty = false,
): Promise<string | undefined> {
  if (select.isCorrelated || select.isRecursive) return;
  for (const [at, scope] of select.scopes.entries()) {
    const isEmpty = isKnownEmpty && select.scopes.length === 1 && scope.having.length === 0;
    const cause = select.operators[at - 1] !== "EXCEPT" &&
      await causeInScope(inspection, scope, isEmpty);
    if (cause) return cause;
  }
  const operator = select.operators.findLast((one) => !one.startsWith("UNION"));
  if (select.use !== "statement" || inspection.outcome.rowCount !== 0) return;
  if (select.offset) return `OFFSET ${quoted(select.offset)} lies past the last row.`;
  if (operator && !select.limit) {
    return operator === "EXCEPT"
      ? "every row before EXCEPT is also after it."
      : "the two sides of INTERSECT share no row.";
  }
}

async function causeInScope(
  inspection: Inspection,
  scope: Scope,
  isKnownEmpty: boolean,
): Promise<string | undefined> {
  const { where, having, results, from } = scope;
  if (!from) {
    return results.length === 1
      ? await causeInSubqueries(inspection, results[0].expression)
      : undefined;
  }
  // The result shows that a lone count found nothing, which spares a slow query a second run.
  const countsNone = scope.select.use === "statement" && scope.select.scopes.length === 1 &&
    scope.groupBy.length === 0 &&
    results.some(({ expression }) => countsRows(expression));
  const passes = isKnownEmpty || countsNone && having.length === 0
    ? false
    : await hasRows(inspection, scope, {});
  if (passes === undefined) return;
  if (passes) {
    const isCulled = having.length > 0 &&
      await hasRows(inspection, scope, { through: "groups" }) === false;
    return isCulled ? `no group passes HAVING ${having.map(quoted).join(" AND ")}.` : undefined;
  }
  const hasJoined = await hasRows(inspection, scope, { where: [] });
  if (hasJoined !== true) {
    return hasJoined === false ? await causeInSources(inspection, scope) : undefined;
  }

  for (const condition of where.slice(0, MOST_CONDITIONS)) {
    const isAlone = where.length === 1 ||
      await hasRows(inspection, scope, { where: spelled([condition]) }) === false;
    if (isAlone) {
      return await causeInSubqueries(inspection, condition) ??
        await causeInJoin(inspection, scope, condition) ??
        `no row passes ${quoted(condition)}${await extentFor(inspection, condition)}.`;
    }
  }
  for (let count = 2; count <= Math.min(where.length, MOST_CONDITIONS); count++) {
    const some = where.slice(0, count);
    if (
      count < where.length && await hasRows(inspection, scope, { where: spelled(some) }) !== false
    ) continue;
    return `no row passes ${quoted(some.pop()!)} as well as ${some.map(quoted).join(" AND ")}.`;
  }
}

/** Where the stored values lie, for a condition that asks for a range of them. */
async function extentFor(inspection: Inspection, condition: Expression): Promise<string> {
  const range = comparisonsIn(condition).find(({ operator, operands }) =>
    /^([<>]=?|BETWEEN)$/.test(operator) && referencesIn(operands).length === 0
  );
  const form = range && probeFormOf(range.subject);
  if (!form) return "";
  // Each by itself can use an index.
  const ends = ["min", "max"].map((end) =>
    `(SELECT ${end}(${form.sql}) FROM ${quoteTable(form.table)})`
  );
  const [[least = null, most] = []] = await inspection.fact(`SELECT ${ends}`) ?? [];
  return least === null
    ? ""
    : `; in ${spellTable(form.table)} it runs from ${shown(least)} to ${shown(most)}`;
}

/** A condition that rows of its own table do pass. */
async function causeInJoin(
  inspection: Inspection,
  { sources, select }: Scope,
  condition: Expression,
): Promise<string | undefined> {
  if (sources.length < 2) return;
  const [source, ...others] = new Set(referencesIn(condition).map((one) => one.source));
  const passing = source && others.length === 0 && await inspection.probe(
    withCommonTables(select, `SELECT 1 FROM ${spell(source)} WHERE ${spell(condition)} LIMIT 1`),
  );
  if (!passing) return `no joined row passes ${quoted(condition)}.`;
  if (passing.length === 0) return;
  const joined = sources.filter((one) => one !== source && one.join !== "left").map(named);
  return `${named(source)} has rows that pass ${quoted(condition)}, ` +
    `but the join with ${joined.join(", ")} leaves none of them.`;
}

async function causeInSubqueries(
  inspection: Inspection,
  expression: Expression,
): Promise<string | undefined> {
  const needed = isOperation(expression, "NOT", "NOT IN", "OR")
    ? []
    : [expression, ...expression.args];
  for (const part of needed) {
    const cause = part.kind === "subquery" && await causeIn(inspection, part.select);
    if (cause) return cause;
  }
}

async function causeInSources(inspection: Inspection, scope: Scope): Promise<string | undefined> {
  for (const source of scope.sources.filter(({ join }) => join !== "left")) {
    const cause = source.select && await causeIn(inspection, source.select);
    if (cause) return cause;
    const isEmpty = source.table?.kind === "table" && await inspection.sizeOf(source.table) === 0;
    if (isEmpty) return `${named(source)} has no rows.`;
  }
  for (const source of scope.sources.filter(({ join, on }) => join === "inner" && on.length > 0)) {
    const from = { ...scope.from!, end: source.onEnd };
    if (
      source === scope.sources.at(-1) ||
      await hasRows(inspection, { ...scope, from }, { where: [] }) === false
    ) {
      return `no rows of ${named(source)} match on ${source.on.map(quoted).join(" AND ")}.`;
    }
  }
}
