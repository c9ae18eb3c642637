// Columns that a query matches with each other, and whether they hold the same things.
import type { Graph } from "../../catalog/graph.ts";
import { isOperation } from "../../query/expressions.ts";
import { originOf, type Stored, storedColumnOf } from "../../query/lineage.ts";
import type { Expression } from "../../query/model.ts";
import { isWholeKey } from "../../schema/keys.ts";
import { quoteTable, spellStoredColumn } from "../../schema/spelling.ts";
import { foldName, quoteName } from "../../sql/tokens.ts";
import { firstValuesOf, type Inspection } from "../inspection.ts";
import { counted, quoted } from "../wording.ts";

const GENERIC_KEY = /^_?(id|pk|z_pk|rowid|key|code)$/;
const SAMPLED_KEYS = 100;
/** Keys that belong together have far more in common, from one side or the other. */
const LEAST_OVERLAP = 0.1;

/** Two stored columns that the query takes to hold the same things. */
interface Pairing {
  text: string;
  sides: Stored[];
  /** Otherwise they are the two sides of an EXCEPT or an INTERSECT. */
  isJoin: boolean;
}

export function pairingsIn({ parts, model }: Inspection): Pairing[] {
  const pairing = (text: string, pair: Expression[], isJoin: boolean): Pairing[] => {
    const sides = pair.flatMap((one) => storedColumnOf(originOf(one)) ?? []);
    const areTables = sides.length === 2 && sides.every(({ table }) => table.kind === "table");
    return areTables && sides[0].source !== sides[1].source ? [{ text, sides, isJoin }] : [];
  };
  const compared = parts.filter((part) =>
    isOperation(part, "=", "IN", "NOT IN") && part.args.length === 2
  )
    .flatMap((part) => pairing(quoted(part), part.args, true));
  const combined = model.scopes.flatMap((scope) => {
    const { scopes, operators } = scope.select;
    const operator = operators[scopes.indexOf(scope) - 1];
    return operator !== "EXCEPT" && operator !== "INTERSECT"
      ? []
      : scope.results.flatMap(({ expression }, at) => {
        const first = scopes[0].results[at].expression;
        return pairing(
          `${quoted(first)} ${operator} ${quoted(expression)}`,
          [first, expression],
          false,
        );
      });
  });
  return [...compared, ...combined];
}

const idOf = (table: string, column: string): string => foldName(`${table}\0${column}`);

/** The column, and those that its own foreign keys point at. */
function declaredTargets({ table, column }: Stored): string[] {
  return table.foreignKeys.flatMap(({ columns, refColumns, table }) => {
    const target = refColumns[columns.indexOf(column.name)];
    return target === undefined ? [] : idOf(table, target);
  }).concat(idOf(table.name, column.name));
}

function areDeclaredAlike([one, other]: Stored[]): boolean {
  return !new Set(declaredTargets(one)).isDisjointFrom(new Set(declaredTargets(other)));
}

/** The column and all that it points at, by any links, with the table at the end of declared ones. */
function targetsOf(
  graph: Graph,
  { table, column }: Stored,
): { ids: Set<string>; subject?: string } {
  const reached = new Map([[idOf(table.name, column.name), {
    place: graph.placeOf(table),
    name: column.name,
  }]]);
  let subject: string | undefined;
  for (const { place, name } of reached.values()) {
    for (const { child, parent, key, basis } of graph.linksOf(place)) {
      const target = child === place ? key.refColumns[key.columns.indexOf(name)] : undefined;
      if (target === undefined) continue;
      reached.getOrInsert(idOf(key.table, target), { place: parent, name: target });
      if (basis !== "inferred from names only") subject = key.table;
    }
  }
  return { ids: new Set(reached.keys()), subject };
}

export async function faultOf(
  inspection: Inspection,
  { sides, isJoin }: Pairing,
): Promise<string | undefined> {
  if (areDeclaredAlike(sides)) return;
  const graphs: Graph[] = [];
  for (const { table } of sides) graphs.push(await inspection.graphAround(table));
  const targets = sides.map((side, at) => targetsOf(graphs[at], side));
  if (!targets[0].ids.isDisjointFrom(targets[1].ids)) return;
  const isOwnKey = sides.map(isWholeKey);
  const subjects = sides.map(({ table }, at) =>
    targets[at].subject ?? (isOwnKey[at] ? table.name : undefined)
  );
  const names = sides.map(({ column }) => foldName(column.name));
  const areGeneric = names.map((name) => GENERIC_KEY.test(name));
  const isSameName = names[0] === names[1] && !areGeneric[0];
  // Two tables can share their keys without saying so, unless their names or other links differ.
  const areDistinct = !areGeneric.includes(true) || targets.some(({ subject }) => subject) ||
    graphs[0].pathsFrom(graphs[0].placeOf(sides[0].table)).has(graphs[0].placeOf(sides[1].table));
  // Two files may have two names for one thing, unless one of them has both tables.
  const areTwoThings = subjects[0] !== subjects[1] &&
    graphs.some((graph) => subjects.every((name) => name && graph.placeOf({ name }) >= 0));
  if (areTwoThings && areDistinct && !isSameName) {
    return `compares keys of ${subjects[0]} with keys of ${subjects[1]}`;
  }

  const hasKey = subjects.some(Boolean) || names.some((name) => /(id|code|key|no|号)$/.test(name));
  if (!hasKey && (isSameName || !isJoin)) return;
  const overlaps = [
    await overlapOf(inspection, sides),
    await overlapOf(inspection, sides.toReversed()),
  ];
  const areApart = overlaps.every((one) =>
    one && one.values > 0 && (hasKey ? one.found < one.values * LEAST_OVERLAP : one.found === 0)
  );
  if (!areApart) return;
  const [from, to] = sides.map(({ table, column }) => spellStoredColumn(table, column.name));
  const { found, values } = overlaps[0]!;
  return `hardly matches: ${counted(found)} of ${counted(values)} values of ${from} are in ${to}`;
}

async function overlapOf(
  inspection: Inspection,
  [from, to]: Stored[],
): Promise<{ values: number; found: number } | undefined> {
  const some = `SELECT DISTINCT v FROM (${firstValuesOf(from.table, quoteName(from.column.name))})
    WHERE v IS NOT NULL LIMIT ${SAMPLED_KEYS}`;
  const keys = `SELECT ${quoteName(to.column.name)} FROM ${quoteTable(to.table)}`;
  const [row] = await inspection.fact(`SELECT count(*), total(v IN (${keys})) FROM (${some})`) ??
    [];
  return row && { values: Number(row[0]), found: Number(row[1]) };
}
