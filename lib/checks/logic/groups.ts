// A GROUP BY or an ORDER BY that does nothing.
import { Settled } from "../../query/dependencies.ts";
import {
  integerOf,
  isAggregate,
  isCall,
  isSame,
  partsOf,
  textValueOf,
} from "../../query/expressions.ts";
import { inputsOf } from "../../query/lineage.ts";
import type { Expression, Scope } from "../../query/model.ts";
import { comparisonsIn } from "../../query/predicates.ts";
import { spell } from "../../query/spelling.ts";
import { spellName } from "../../schema/spelling.ts";
import type { Table } from "../../schema/table.ts";
import { isNameOfThing } from "../../schema/words.ts";
import { foldName } from "../../sql/tokens.ts";
import type { Inspection } from "../inspection.ts";
import { affordable, selecting } from "../probes.ts";
import { quoted } from "../wording.ts";

/** A name in single quotes is text, and so the same for every row. */
export function namesAsText({ groupBy, results, sources, select }: Scope): string[] {
  const names = [...results, ...sources.flatMap(({ fields }) => fields)].map(({ name }) => name);
  const clauses = { "GROUP BY": groupBy, "ORDER BY": select.orderBy.map((one) => one.expression) };
  return Object.entries(clauses).flatMap(([clause, terms]) =>
    terms.flatMap((term) => {
      const text = textValueOf(term);
      const isMeant = text === undefined || results.some(({ expression }) => expression === term);
      const name = !isMeant && names.find((one) => foldName(one) === foldName(text));
      return name
        ? `${clause} ${quoted(term)} takes that text, not the column. Write ${spellName(name)}.`
        : [];
    })
  );
}

/** As avg(x) is under GROUP BY x. */
export function selfAggregates({ groupBy, results }: Scope): string[] {
  return partsOf(results.map(({ expression }) => expression)).filter((part) =>
    isAggregate(part) && isCall(part, "avg", "min", "max") && !part.filter &&
    groupBy.some((term) => isSame(term, part.args[0]))
  ).map((call) =>
    `${quoted(call)} is ${quoted(call.args[0])} itself, as the rows are grouped by that. ` +
    "Take it out of GROUP BY, or select it plainly."
  );
}

/** A count that is 1 in every group. */
export async function* loneRowGroups(inspection: Inspection, scope: Scope): AsyncGenerator<string> {
  const { groupBy, having, select } = scope;
  const ranking = select.scopes.length === 1 ? select.orderBy[0]?.expression : undefined;
  const shown = scope.results.map(({ expression }) => expression);
  const count = partsOf([...having, ...ranking ? [ranking] : [], ...shown])
    .find((part) => isCall(part, "count"));
  if (groupBy.length === 0 || count?.role !== "aggregate") return;
  const isDuplicateTest = count !== ranking && leastAskedOf(count, scope) === 2 &&
    shown.some((one) => isSame(one, count));
  if (isDuplicateTest) return;
  const settled = new Settled(scope, groupBy);
  const isAlwaysOne = settled.loose.length === 0 || count.isDistinct && settled.has(count.args[0]);
  if (
    !isAlwaysOne && !await showsOnlyOnes(inspection, scope, count, !partsOf(having).includes(count))
  ) return;
  yield `${quoted(count)} is 1 in every group of ${groupBy.map(quoted).join(", ")}. ` +
    "Count the rows of the table that refers to them, by joining it.";
}

/** The smallest count that HAVING lets through. */
function leastAskedOf(count: Expression, { having }: Scope): number {
  const bounds = having.flatMap(comparisonsIn)
    .filter(({ subject, operator }) => isSame(subject, count) && /^(>=?|=)$/.test(operator))
    .map(({ operator, operands }) => (integerOf(operands[0]) ?? 0) + Number(operator === ">"));
  return Math.max(0, ...bounds);
}

/** In a lone table, unfiltered, this shows that the groups are its own rows. */
async function showsOnlyOnes(
  inspection: Inspection,
  scope: Scope,
  count: Expression,
  isMeasure: boolean,
): Promise<boolean> {
  // More than 1 is a search for duplicates, which may rightly find none.
  const wantsSeveral = leastAskedOf(count, scope) > 2;
  const [{ table }, ...others] = scope.sources;
  if (
    !isMeasure && !wantsSeveral || others.length + scope.where.length > 0 || table?.kind !== "table"
  ) return false;
  // Towns may happen to differ in every row. Names and what others refer to are meant to.
  const grouped = inputsOf(scope.groupBy).map(({ column }) => column.name);
  if (
    !wantsSeveral && !grouped.some(isNameOfThing) && !await isReferredTo(inspection, table, grouped)
  ) return false;
  const at = scope.results.findIndex(({ expression }) => isSame(expression, count));
  if (scope.select.use === "statement" && inspection.rows.some((row) => Number(row[at]) > 1)) {
    return false;
  }
  const variation = await affordable(inspection, scope, "groups");
  if (variation.sample || await inspection.sizeOf(table) < 2) return false;
  const counts = selecting({ ...scope, having: [] }, [spell(count)], variation);
  return (await inspection.fact(`SELECT 1 FROM (${counts}) WHERE c0 <> 1 LIMIT 1`))?.length === 0;
}

async function isReferredTo(
  inspection: Inspection,
  table: Table,
  columns: string[],
): Promise<boolean> {
  const graph = await inspection.graphAround(table);
  return graph.linksOf(graph.placeOf(table)).some(({ key }) =>
    key.table === table.name && key.refColumns.every((name) => columns.includes(name))
  );
}
