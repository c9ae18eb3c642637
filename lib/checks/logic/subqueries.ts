// Subqueries that depend on the query around them where they should not, or the reverse.
import { conditionsOf, isCall, isOperation } from "../../query/expressions.ts";
import { storedColumnOf } from "../../query/lineage.ts";
import type { Subquery } from "../../query/model.ts";
import type { Comparison } from "../../query/predicates.ts";
import { textOf } from "../../query/spelling.ts";
import { tokenize } from "../../sql/tokens.ts";
import type { Inspection } from "../inspection.ts";
import { named, quoted } from "../wording.ts";

export function detachedSubqueries(
  { parts, comparisons, model, looksEmpty }: Inspection,
): string[] {
  const filters = model.scopes.flatMap(({ where, from }) => from ? where : [])
    .map((one) => isOperation(one, "NOT") ? one.args[0] : one);
  return [
    ...parts.flatMap((part) => part.kind === "subquery" ? outerColumns(part) : []),
    ...comparisons.flatMap((one) => beyondExtreme(one, looksEmpty)),
    ...filters.filter((one) =>
      isOperation(one, "EXISTS") && !(one.args[0] as Subquery).select.isCorrelated
    )
      .map((one) =>
        `${quoted(one)} names no column of the outer query, so it keeps every row or none. ` +
        "Add the condition that joins the two."
      ),
  ];
}

/** A name that the subquery's own tables lack is silently taken from the query around it. */
function outerColumns({ select }: Subquery): string[] {
  return select.scopes.flatMap((scope) => {
    const [{ expression }, ...more] = scope.results;
    if (expression.kind !== "column" || expression.source.scope === scope) return [];
    const isDeliberate = select.use === "exists" || !scope.from || more.length > 0 ||
      select.use === "value" && tokenize(textOf(expression)).length > 1;
    if (isDeliberate) return [];
    const own = scope.sources.map(named).join(", ");
    return `the subquery selects ${quoted(expression)} of ${named(expression.source)} in ` +
      `the outer query, not of ${own}. Select a column of its own.`;
  });
}

/** x > (SELECT max(x) FROM the same table), or the extreme of another of its columns by mistake. */
function beyondExtreme(comparison: Comparison, looksEmpty: boolean): string[] {
  const { condition, subject, operator, operands: [other] } = comparison;
  const [scope, ...more] = other?.kind === "subquery" ? other.select.scopes : [];
  const extreme = scope?.results[0].expression;
  if (!isCall(extreme, "min", "max") || extreme.role !== "aggregate" || extreme.filter) return [];
  const [own, theirs] = [subject, extreme.args[0]].map((one) => storedColumnOf(one));
  const isOfWholeTable = more.length + conditionsOf(scope).length + scope.groupBy.length === 0 &&
    theirs?.source.scope === scope;
  if (!isOfWholeTable || own?.table !== theirs.table) return [];
  const text = quoted(condition);
  if (own.column === theirs.column) {
    return operator === (extreme.name === "max" ? ">" : "<")
      ? [`${text} is never true: nothing lies beyond its own extreme. For that row, write =.`]
      : [];
  }
  const { where, having, select } = condition.scope;
  const isOnlyCause = looksEmpty && where.length === 1 && where[0] === condition &&
    select.use === "statement" && having.length === 0;
  if (!isOnlyCause) return [];
  return [
    `no row passes ${text}, which compares ${own.column.name} with ${theirs.column.name}. ` +
    `For the row with that extreme, select its ${own.column.name} in the subquery.`,
  ];
}
