// Conditions that cannot mean what they seem to.
import type { Check } from "./check.ts";
import { foregoneConditions } from "./logic/conditions.ts";
import { loneRowGroups, namesAsText, selfAggregates } from "./logic/groups.ts";
import { undoneJoins } from "./logic/outer_joins.ts";
import { detachedSubqueries } from "./logic/subqueries.ts";

export const logic: Check = {
  name: "logic",
  async *find(inspection) {
    yield* detachedSubqueries(inspection);
    yield* inspection.model.scopes.flatMap(foregoneConditions);
    for (const scope of inspection.standaloneScopes) {
      yield* undoneJoins(inspection, scope);
      yield* loneRowGroups(inspection, scope);
      yield* selfAggregates(scope);
      yield* namesAsText(scope);
    }
  },
};
