// Rows of the result that are the same because a join repeats them.
import { Settled } from "../query/dependencies.ts";
import { referencesIn } from "../query/expressions.ts";
import { inputsOf } from "../query/lineage.ts";
import type { Scope, Source } from "../query/model.ts";
import { spell } from "../query/spelling.ts";
import type { Check } from "./check.ts";
import { counted, named } from "./wording.ts";

/** If so many first rows all differ, the rest are not worth a probe. */
const TELLING_ROWS = 20;

export const duplicateRows: Check = {
  name: "duplicate_rows",
  isFact: true,
  async *find(inspection) {
    const { model: { root }, outcome: { rowCount } } = inspection;
    const [scope, ...others] = root.scopes;
    if (others.length > 0 || scope.isAggregate || rowCount !== null && rowCount < 2) return;
    const shownSources = new Set(
      inputsOf(scope.results.map(({ expression }) => expression)).map(({ source }) => source),
    );
    const repeaters = repeatersIn(scope, shownSources);
    if (repeaters.length === 0) return;

    const { rows } = inspection;
    let counts = [rows.length, new Set(rows.map((row) => row.map(literalKey).join("\0"))).size];
    if (rows.length >= TELLING_ROWS && counts[0] === counts[1]) return;
    if (rows.length !== rowCount && inspection.canRepeat) {
      const count = (what: string): string =>
        `(SELECT count(*) FROM (SELECT ${what} FROM (${spell(root)})))`;
      const [row] =
        await inspection.probe(`SELECT ${rowCount ?? count("1")}, ${count("DISTINCT *")}`) ?? [];
      counts = row?.map(Number) ?? counts;
    }
    if (counts[0] === counts[1]) return;
    const which = counts[0] === rows.length && rows.length !== rowCount ? "first " : "";
    const [all, distinct] = counts.map(counted);
    const joined = repeaters.slice(0, 3).map(named).join(", ");
    yield `of the ${which}${all} rows, ${distinct} ${counts[1] === 1 ? "is" : "are"} distinct; ` +
      `the join with ${joined} can repeat them. For each once, use DISTINCT or EXISTS.`;
  },
};

function literalKey(value: unknown): string {
  return typeof value === "bigint" ? String(value) : JSON.stringify(value);
}

/** The sources that are not shown and can match one shown row many times, here or in a CTE or view. */
function repeatersIn(scope: Scope, shown: Set<Source>, depth = 0): Source[] {
  if (scope.isDistinct || scope.isAggregate || depth > 3) return [];
  const references = referencesIn(scope.results.map(({ expression }) => expression));
  const own = [...new Set(references.map(({ source }) => source))]
    .filter((source) => depth === 0 || shown.has(source) || source.select);
  const within = own.flatMap(({ select }) =>
    select?.scopes.length === 1 ? repeatersIn(select.scopes[0], shown, depth + 1) : []
  );
  return own.length === 0 ? [] : [...new Settled(scope, [], own).repeaters, ...within];
}
