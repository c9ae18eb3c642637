// A sum or an average over rows that a join repeats.
import { Settled } from "../query/dependencies.ts";
import { choiceIn, isAggregate, isOperation, referencesIn } from "../query/expressions.ts";
import { inputsOf, storedColumnOf } from "../query/lineage.ts";
import type { Call, Expression, Source } from "../query/model.ts";
import { spell } from "../query/spelling.ts";
import { isWholeKey } from "../schema/keys.ts";
import { wordsOfName } from "../schema/words.ts";
import type { Check } from "./check.ts";
import { type Grain, grainOf } from "./grain.ts";
import type { Inspection } from "./inspection.ts";
import { affordable, selecting, spelled } from "./probes.ts";
import { counted, named, quoted } from "./wording.ts";

/** What is said of one unit of a thing, and so counts again for each copy, sale or use of it. */
const PER_UNIT =
  /^(price|cost|rate|weight|length|duration|volume|calorie|credit|hour|minute|m?second|millisecond)s?$|[单單][价價]|[价價]格|成本|重量|[时時][长長]|[学學]分/;

export const fanOut: Check = {
  name: "fan_out",
  async *find(inspection) {
    const reported = new Set<Source>();
    for (const call of inspection.parts.filter(isOverRows)) {
      const groups = call.role === "aggregate" ? call.scope.groupBy : call.partitionBy;
      for (const value of suspectsIn(call, groups, inspection)) {
        const grain = grainOf(call.scope, [value], groups);
        if (!grain || grain.repeaters.length === 0 || reported.has(grain.source)) continue;
        if (call.name !== "count" && isLookedUpPerUnit(value, grain)) continue;
        reported.add(grain.source);
        const finding = await repeatsOf(inspection, call, grain, groups);
        if (finding) yield finding;
      }
    }
  },
};

/** An aggregate, or a window over rows that are not grouped. */
function isOverRows(part: Expression): part is Call {
  return isAggregate(part) ||
    part.kind === "call" && part.role === "window" &&
      !part.scope.isAggregate;
}

async function repeatsOf(
  inspection: Inspection,
  call: Call,
  { source, identity, swap, repeaters }: Grain,
  groups: Expression[],
): Promise<string | undefined> {
  const { scope, args: [arg], filter } = call;
  const { sample } = await affordable(inspection, scope);
  // The ELSE 0 of a sum leaves a row out.
  const value = arg.kind === "column" || call.name === "avg"
    ? spell(arg)
    : `nullif(${spell(arg)}, 0)`;
  const columns = [value, ...identity, ...spelled(groups)];
  const where = spelled(filter ? [...scope.where, filter] : scope.where);
  const rows = selecting(scope, columns, { where, sample, swap });
  const [[all, distinct] = []] = await inspection.probe(
    `SELECT total(n), count(*) FROM (SELECT count(*) AS n FROM (${rows}) WHERE c0 IS NOT NULL
     GROUP BY ${columns.map((_, at) => `c${at}`).slice(1)})`,
  ) ?? [];
  if (!(Number(all) > Number(distinct))) return;
  const joined = repeaters.map(named).join(", ");
  const settled = new Settled(scope, [], [source]);
  const often = groups.every((one) => settled.has(one))
    ? `${counted(distinct)} rows of ${named(source)} ${counted(all)} times`
    : `rows of ${named(source)} ${counted(all)} times, not ${counted(distinct)}`;
  return `${quoted(call)} counts ${often}${sample ? " in a sample" : ""}, ` +
    `as the join with ${joined} repeats them. ` +
    (call.name === "count"
      ? "Write count(DISTINCT …)."
      : `To count each once, aggregate ${joined} in a subquery first, or use EXISTS.`);
}

/** The cost of a stock is that of each copy's film, when the query starts from the copies. */
function isLookedUpPerUnit(value: Expression, { source }: Grain): boolean {
  const [first] = source.scope.sources;
  const words = inputsOf(value).flatMap(({ column }) => [column.name, ...wordsOfName(column.name)]);
  return !new Settled(source.scope, [], [first]).loose.includes(source) && first !== source &&
    words.some((word) => PER_UNIT.test(word)) && !words.includes("total");
}

/** A count over a join is mostly meant, unless it counts a key, or the join has two counted branches. */
function suspectsIn(call: Call, groups: Expression[], { parts }: Inspection): Expression[] {
  const { name, scope, args: [arg] } = call;
  const [reference] = referencesIn(call.args);
  if (call.isDistinct || !reference || scope.select.isCorrelated) return [];
  if (name === "sum" || name === "total") return valuesIn(arg);
  // What is the same throughout a group keeps its average, and counts its rows.
  const isOfGroup = new Settled(scope, groups).has(arg);
  if (name === "avg") return isOfGroup ? [] : valuesIn(arg);
  const countsBranch = (other: Expression): boolean =>
    isAggregate(other) && other.scope === scope && !other.isDistinct &&
    /^(count|sum)$/.test(other.name) &&
    referencesIn(other.args).some(({ source }) => source !== reference.source);
  const stored = storedColumnOf(arg);
  const isSuspect = name === "count" && stored !== undefined &&
    (!isOfGroup && isWholeKey(stored) ||
      parts.some(countsBranch));
  return isSuspect ? [arg] : [];
}

/** The values that a sum adds up. A condition only chooses among them, and sum(x = 1) counts. */
function valuesIn(expression: Expression): Expression[] {
  const { args } = expression;
  const choice = choiceIn(expression);
  if (choice) return choice.arms.flatMap(({ then }) => valuesIn(then));
  if (isOperation(expression, "+")) return args.flatMap(valuesIn);
  const computes = expression.kind === "call" || isOperation(expression, "-", "*", "/", "CAST");
  const hasValue = expression.kind === "column" ||
    computes && args.some((arg) => valuesIn(arg).length > 0);
  return hasValue ? [expression] : [];
}
