// A group shows its first row, or else the row of its one min or max, and of equal extremes the
// first. A group of parts does the same, as long as the parts keep the order of the rows.
import {
  isAggregate,
  isCall,
  isSame,
  partsOf,
  referencesIn,
  withoutCollation,
} from "../query/expressions.ts";
import type { Call, Expression, Scope, Source } from "../query/model.ts";
import { uniqueKeysOf } from "../schema/keys.ts";
import { definitionOf } from "./derived.ts";
import { isExact } from "./values.ts";

/**
 * Whether the order of the rows shows in the groups, and if so whether parts would lose it.
 * `later` is what the scope computes after its WHERE.
 */
export function rowOrderIn(
  scope: Scope,
  later: Expression[],
  aggregates: Call[],
): "unseen" | "shown" | "lost" {
  const extremes = aggregates.filter((one) => isCall(one, "min", "max"));
  const hasExactKeys = scope.groupBy.every(isExact);
  const showsOneRow = !hasExactKeys || hasBareColumn(scope, later);
  if (!showsOneRow && extremes.every(({ args }) => isExact(args[0]))) return "unseen";

  // SQLite applies a condition on the keys to each row, where it may tell equal keys apart.
  const mayFilterKeys = scope.select.use !== "statement" ||
    scope.having.some((term) => !partsOf(term).some(isAggregate));
  // Newer versions take a computed key from the first row, even beside the row of an extreme.
  const showsTwoRows = extremes.length > 0 &&
    scope.groupBy.some((key) =>
      !isExact(key) && definitionOf(withoutCollation(key)).kind !== "column"
    );
  const isLost = showsTwoRows || aggregates.some(({ isDistinct }) => isDistinct) ||
    !hasExactKeys && mayFilterKeys || showsOneRow && !isRowSettled(scope, extremes);
  return isLost ? "lost" : "shown";
}

/** One that is no result may never be computed, as in an ORDER BY that SQLite drops. */
function isRowSettled({ results }: Scope, extremes: Call[]): boolean {
  const shown = partsOf(results.map(({ expression }) => expression), ({ kind }) => kind === "call");
  return extremes.every((one) =>
    !one.filter && isSame(one, extremes[0]) && shown.some((part) => isSame(part, one))
  );
}

/** Whether it shows a column that may differ among the rows of a group. */
function hasBareColumn({ groupBy }: Scope, later: Expression[]): boolean {
  const isKey = (part: Expression): boolean => groupBy.some((key) => isSame(key, part));
  const hasOneRow = (source: Source): boolean => {
    if (source.select) return false;
    const names = referencesIn(groupBy.filter(({ kind }) => kind === "column"))
      .filter((key) => key.source === source && !key.field.column!.nullable)
      .map(({ field }) => field.name);
    return uniqueKeysOf(source.table!).some((key) => key.every((name) => names.includes(name)));
  };
  return partsOf(later, (part) => !isAggregate(part) && !isKey(part))
    .some((part) => part.kind === "column" && !isKey(part) && !hasOneRow(part.source));
}
