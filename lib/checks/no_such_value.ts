// Text that is compared with a column which never holds it.
import { LIMITS } from "../limits.ts";
import { conditionsOf } from "../query/expressions.ts";
import { storedColumnOf } from "../query/lineage.ts";
import type { Comparison } from "../query/predicates.ts";
import { affinityOf } from "../query/types.ts";
import { quoteTable, spellStoredColumn } from "../schema/spelling.ts";
import { quoteText } from "../sql/tokens.ts";
import type { Check } from "./check.ts";
import { firstValuesOf, type Inspection } from "./inspection.ts";
import { probeFormOf } from "./samples.ts";
import { remedyFor, type Sought } from "./values/remedy.ts";
import { counted, quoted, shown } from "./wording.ts";

const MOST_LITERALS = 12;
const LONGEST_LITERAL = 200;

export const noSuchValue: Check = {
  name: "no_such_value",
  async *find(inspection) {
    const all = inspection.comparisons
      .filter((comparison) => !hasMatched(inspection, comparison)).flatMap(soughtIn);
    const lesser: string[] = [];
    for (const sought of all.slice(0, MOST_LITERALS)) {
      const absence = await absenceOf(inspection, sought);
      if (!absence) continue;
      // Asking for 'usa' and 'USA' together is caution, not a mistake.
      const asked = all.filter((one) => one.title === sought.title && one !== sought)
        .map(({ text }) => text);
      const remedy = await remedyFor(inspection, sought, asked, absence === "proved");
      const where = absence === "proved" ? "" : ` in its first ${counted(LIMITS.checkedRows)} rows`;
      const what = sought.operator === "=" ? "" : `value ${sought.operator} `;
      if (!remedy) continue;
      const finding = `${sought.title} has no ${what}${shown(sought.text)}${where}${remedy.text}`;
      if (remedy.isSure) yield finding;
      else lesser.push(finding);
    }
    yield* lesser;
  },
};

/** A result that has rows shows that each of its plain conditions matched some. */
function hasMatched({ model: { root }, looksEmpty }: Inspection, comparison: Comparison): boolean {
  const [scope, ...others] = root.scopes;
  return !looksEmpty && others.length === 0 && /^(=|LIKE|GLOB)$/.test(comparison.operator) &&
    (scope.groupBy.length > 0 || !scope.isAggregate || scope.results.length === 1) &&
    scope.sources.every(({ join }) => join === "inner") &&
    conditionsOf(scope).includes(comparison.condition);
}

function soughtIn({ condition, subject, operator, operands }: Comparison): Sought[] {
  const [, not, verb] = /^(NOT |<>|IS NOT)?(=|IS|IN|LIKE|GLOB|)$/.exec(operator) ?? [];
  // A column of text takes a number as its digits, and so misses '007'.
  const isText = (value: unknown): boolean =>
    typeof value === "string" || Number.isInteger(value) && affinityOf(subject) === "text";
  const texts = operands.flatMap((one) =>
    one.kind === "value" && isText(one.value) ? String(one.value) : []
  )
    .filter(({ length }) => length < LONGEST_LITERAL);
  const isPattern = verb === "LIKE" || verb === "GLOB";
  const form = verb !== undefined && texts.length > 0 && probeFormOf(subject);
  if (!form || isPattern && condition.args.length > 2) return [];
  const column = storedColumnOf(subject)?.column;
  return texts.filter((text) => text.trim() !== "").map((text) => ({
    ...form,
    column,
    title: column ? spellStoredColumn(form.table, column.name) : quoted(subject),
    operator: isPattern ? verb : "=",
    text,
    isExcluded: not !== undefined,
  }));
}

async function absenceOf(
  inspection: Inspection,
  { table, sql, operator, text }: Sought,
): Promise<"proved" | "sampled" | undefined> {
  const test = `${operator} ${quoteText(text)} LIMIT 1`;
  const early = await inspection.fact(
    `SELECT 1 FROM (${firstValuesOf(table, sql)}) WHERE v ${test}`,
  );
  if (early?.length !== 0) return;
  if (!await inspection.isLarge(table)) return "proved";
  const anywhere = await inspection.fact(
    `SELECT 1 FROM ${quoteTable(table)} WHERE (${sql}) ${test}`,
  );
  return !anywhere ? "sampled" : anywhere.length === 0 ? "proved" : undefined;
}
