// Sources that a query pairs with no condition at all.
import { Settled } from "../../query/dependencies.ts";
import { conditionsOf, partsOf, referencesIn } from "../../query/expressions.ts";
import type { Expression, Scope, Source } from "../../query/model.ts";
import { spell, withCommonTables } from "../../query/spelling.ts";
import type { Inspection } from "../inspection.ts";

/** Two sources of several rows that no chain of conditions connects, and no CROSS JOIN excuses. */
export async function unjoinedIn(
  inspection: Inspection,
  scope: Scope,
): Promise<Source[] | undefined> {
  if (scope.sources.length < 2) return;
  const ties = [...conditionsOf(scope), ...scope.having].map(sourcesIn)
    .concat(scope.sources.map((source) => [source, ...source.args.flatMap(sourcesIn)]));
  const [first, ...rest] = new Settled(scope, []).loose.filter(holdsStoredRows);
  const reached = new Set([first]);
  for (const source of reached) {
    for (const tie of ties) if (tie.includes(source)) tie.forEach((one) => reached.add(one));
  }
  const stray = rest.find((source) => !reached.has(source) && !source.isCross);
  const isProduct = stray && await hasSeveralRows(inspection, first) &&
    await hasSeveralRows(inspection, stray);
  return isProduct ? [first, stray] : undefined;
}

async function hasSeveralRows(inspection: Inspection, source: Source): Promise<boolean> {
  if (!source.select) return await inspection.sizeOf(source.table!) > 1;
  const sql = withCommonTables(source.scope.select, `SELECT 1 FROM ${spell(source)} LIMIT 2`);
  return (await inspection.probe(sql))?.length === 2;
}

/** A list of months or of distinct kinds is there to be paired with everything. */
function holdsStoredRows({ table, select }: Source): boolean {
  if (!select) return table?.kind === "table";
  const [scope, ...others] = select.scopes;
  return others.length === 0 && !scope.isDistinct && scope.sources.some(holdsStoredRows);
}

/** With those that its subqueries reach for. */
function sourcesIn(expression: Expression): Source[] {
  const parts = partsOf(expression);
  const reachesOut = parts.some((part) => part.kind === "subquery" && part.select.isCorrelated);
  return reachesOut ? expression.scope.sources : referencesIn(parts).map(({ source }) => source);
}
