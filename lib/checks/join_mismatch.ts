// A join on columns that do not identify the same things, or on nothing at all.
import type { Source } from "../query/model.ts";
import type { Check } from "./check.ts";
import type { Inspection } from "./inspection.ts";
import { faultOf, pairingsIn } from "./joins/pairings.ts";
import { unjoinedIn } from "./joins/unjoined.ts";
import { named } from "./wording.ts";

export const joinMismatch: Check = {
  name: "join_mismatch",
  async *find(inspection) {
    for (const pairing of pairingsIn(inspection)) {
      const fault = await faultOf(inspection, pairing);
      if (!fault) continue;
      const sources = pairing.sides.map(({ source }) => source);
      yield `${pairing.text} ${fault}.${pairing.isJoin ? await routeOf(inspection, sources) : ""}`;
    }
    for (const scope of inspection.standaloneScopes) {
      const apart = await unjoinedIn(inspection, scope);
      if (!apart) continue;
      const route = apart.some(({ select }) => select) ? "" : await routeOf(inspection, apart);
      yield `no condition joins ${apart.map(named).join(" and ")}, so every row of one is paired ` +
        `with every row of the other.${route || " If that is meant, write CROSS JOIN."}`;
    }
  },
};

async function routeOf(inspection: Inspection, [from, to]: Source[]): Promise<string> {
  const graph = await inspection.graphAround(to.table!);
  const joins = graph.joinsTo(to.table!, [from], to.label);
  return joins ? ` From ${named(from)}, write ${joins.join(" ")}.` : "";
}
