// A LIMIT that cuts between rows which are equal in the order asked for.
import { Settled } from "../query/dependencies.ts";
import { integerOf, isCall } from "../query/expressions.ts";
import type { Scope } from "../query/model.ts";
import { spell } from "../query/spelling.ts";
import type { Check } from "./check.ts";
import { selecting } from "./probes.ts";
import { counted, quoted, shown } from "./wording.ts";

/** A longer list is for browsing, and its last row matters to nobody. */
const LONGEST_TOP = 50;
const MOST_COUNTED = 200;

export const tie: Check = {
  name: "tie",
  isFact: true,
  async *find(inspection) {
    for (const scope of inspection.standaloneScopes) {
      const { orderBy, limit, offset } = scope.select;
      const kept = (integerOf(limit) ?? 0) + (integerOf(offset) ?? 0);
      if (kept < 1 || kept > LONGEST_TOP || !canTie(scope) || !inspection.canRepeat) continue;
      const terms = orderBy.map(({ expression }) => spell(expression));
      const results = scope.results.map(({ expression }) => spell(expression));
      const sql = selecting(scope, [...terms, ...results], {
        through: "order",
        isDistinct: scope.isDistinct,
      });
      const rows = await inspection.probe(`${sql} LIMIT ${kept + MOST_COUNTED}`) ?? [];
      const keyOf = (row: unknown[], end?: number): string =>
        row.slice(0, end).map(String).join("\0");
      const last = rows[kept] && keyOf(rows[kept - 1], terms.length);
      if (!last || rows[kept][0] === null || keyOf(rows[kept], terms.length) !== last) continue;
      const tied = rows.filter((row) => keyOf(row, terms.length) === last);
      // Among rows that look the same, it does not matter which is kept.
      if (new Set(tied.map((row) => keyOf(row))).size === 1) continue;
      const count = counted(tied.length) +
        (tied.at(-1) === rows[kept + MOST_COUNTED - 1] ? " or more" : "");
      const value = `${quoted(orderBy[0].expression)} = ${shown(tied[0][0])}`;
      const winners = tied.filter((row) => rows.indexOf(row) < kept).length;
      yield `${count} rows tie at ${value}, and LIMIT keeps ${winners} of them arbitrarily. ` +
        "For all, use rank().";
    }
  },
};

function canTie(scope: Scope): boolean {
  const { scopes, orderBy, use } = scope.select;
  if (scopes.length > 1 || orderBy.length === 0 || use === "exists") return false;
  const settled = new Settled(scope, orderBy.map(({ expression }) => expression));
  const asksNoOrder = orderBy.some(({ expression }) => isCall(expression, "random")) ||
    orderBy.every(({ expression }) => expression.kind === "value");
  return !asksNoOrder && !scope.results.every(({ expression }) => settled.has(expression)) &&
    !(scope.isAggregate && scope.groupBy.every((one) => settled.has(one)));
}
