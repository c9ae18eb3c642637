// One integer divided by another, which drops the fraction.
import {
  integerOf,
  isAggregate,
  isCall,
  isOperation,
  isSame,
  partsOf,
} from "../query/expressions.ts";
import { definitionOf, originOf } from "../query/lineage.ts";
import type { Expression, Operation } from "../query/model.ts";
import { spell } from "../query/spelling.ts";
import { affinityOf, kindOf } from "../query/types.ts";
import { wordsOfName } from "../schema/words.ts";
import type { Check } from "./check.ts";
import type { Inspection } from "./inspection.ts";
import { affordable, selecting, type Variation, without } from "./probes.ts";
import { counted, quoted } from "./wording.ts";

const WANTS_INTEGER =
  /^(floor|trunc|date|time|datetime|strftime|julianday|unixepoch|substr(ing)?|char|ntile|printf|format)$/;
const WHOLE_UNIT =
  /^(whole|full|complete|completed|floor|quotient|bucket|bin|band|decade|century|quarter|qtr|page|batch)s?$/;

const SHARE = /^(rate|ratio|share|percent(age)?|pct|avg|average|mean|per)$/;

export const integerDivision: Check = {
  name: "integer_division",
  async *find(inspection) {
    // Mending a / b / c mends a / b too.
    const mended = new Set<Expression>();
    for (const division of inspection.parts.filter((part) => isOperation(part, "/"))) {
      const { scope, args } = division;
      if (
        mended.has(division) || args.some((arg) => isReal(arg)) || scope.select.isCorrelated ||
        isMeant(division, inspection)
      ) continue;
      const isOfGroups = partsOf(division).some((part) =>
        part.kind === "call" && part.role !== "scalar"
      );
      const rest = without(scope, division);
      // Totals over a sample are other numbers than the query's own.
      const variation: Variation = isOfGroups && inspection.canRepeat
        ? { through: "groups" }
        : await affordable(inspection, rest, isOfGroups ? "groups" : "rows");
      const operands = selecting(rest, args.map((one) => spell(one)), variation);
      const [row] = await inspection.probe(
        `SELECT c0, c1, c0 / c1 FROM (${operands})
         WHERE typeof(c0 / c1) = 'integer' AND c0 % c1 <> 0 LIMIT 1`,
      ) ?? [];
      if (!row) continue;
      for (let one = args[0]; isOperation(one, "/"); one = one.args[0]) mended.add(one);
      const [a, b, quotient] = row.map(counted);
      const where = variation.sample && isOfGroups ? " in a sample" : "";
      yield `${quoted(division)} divides integers and drops the fraction: ` +
        `${a} / ${b} gives ${quotient}${where}. Write 1.0 * before it.`;
    }
  },
};

/** Looks a few steps into arithmetic, which spares most right queries the probe. */
function isReal(expression: Expression, depth = 0): boolean {
  const origin = originOf(expression);
  const passesOn = isOperation(origin, "+", "-", "*", "/") ||
    isCall(origin, "sum", "abs", "nullif");
  return kindOf(origin) === "real" ||
    passesOn && depth < 3 && origin.args.some((arg) => isReal(arg, depth + 1));
}

function isMeant(division: Operation, { parts, model, comparisons }: Inspection): boolean {
  const { scope, args: [dividend, divisor] } = division;
  const holds = (whole: Expression | undefined): boolean =>
    whole !== undefined &&
    partsOf(whole, (part) => !isAggregate(part)).some((part) => isSame(part, division));
  const around = parts.filter((part) => part.scope === scope && part !== division && holds(part));
  const isByConstant = integerOf(divisor) !== undefined;
  // A share on its way to a percentage, however that is then rounded or named.
  const isScaled = around.some((part) =>
    isOperation(part, "*") && part.args.some((arg) => integerOf(arg) === 100)
  );
  if (isScaled && !isByConstant) return false;
  const groups = model.scopes.flatMap(({ groupBy }) => groupBy.map(definitionOf));
  return [scope.select.limit, scope.select.offset].some(holds) ||
    isByConstant && groups.some(holds) ||
    // No integer lies between a quotient and its whole part.
    comparisons.some(({ subject, operator, operands }) =>
      operands[0] === division && /^(<=|>)$/.test(operator) && subject.kind !== "value" &&
      kindOf(subject) === "integer"
    ) ||
    scope.results.some(({ name, isAlias, expression }) =>
      isAlias && holds(expression) && wordsOfName(name).some((word) => WHOLE_UNIT.test(word)) &&
      !wordsOfName(name).some((word) => SHARE.test(word))
    ) ||
    parts.some((part) => isOperation(part, "%") && isSame(part.args[1], divisor)) ||
    // The middle of a count, or a quarter from a month: (n + 1) / 2 rounds on purpose.
    isByConstant && isOperation(dividend, "+", "-") &&
      Math.abs(integerOf(dividend.args[1]) ?? Infinity) < integerOf(divisor)! ||
    around.some((part) =>
      isOperation(part, "CAST") && affinityOf(part) === "integer" ||
      isOperation(part, "%", "IN") ||
      isByConstant && isOperation(part, "=") ||
      isOperation(part, "*") && part.args.some((arg) => isSame(arg, divisor)) ||
      part.kind === "call" && WANTS_INTEGER.test(part.name) && !formatsFraction(part)
    );
}

function formatsFraction({ args: [format] }: Expression): boolean {
  return format.kind === "value" && /%[,\d]*\.\d*f/.test(String(format.value));
}
