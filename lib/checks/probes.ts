// The SQL of probes: a scope of the query, cut short at one clause or with other results.
import { LIMITS } from "../limits.ts";
import { partsOf } from "../query/expressions.ts";
import type { Expression, Scope, Source } from "../query/model.ts";
import { clause, orderClause, spell, spellColumnOf, withCommonTables } from "../query/spelling.ts";
import { quoteTable } from "../schema/spelling.ts";
import { rowidOf } from "../schema/table.ts";
import type { Inspection } from "./inspection.ts";

export interface Variation {
  /** In place of the scope's own WHERE. */
  where?: string[];
  /** A further condition, which keeps to the first rows of a large table. */
  sample?: string;
  /** Other SQL to stand for one of its sources. */
  swap?: { source: Source; sql: string };
  isDistinct?: boolean;
  /** How far the scope is followed: its joined rows, its groups, or its rows as it gives them. */
  through?: "rows" | "groups" | "order" | "limit";
}

export function spelled(expressions: Expression[]): string[] {
  return expressions.map((one) => `(${spell(one)})`);
}

/** The scope without the conditions in which a part decides what rows there are. */
export function without(scope: Scope, ...parts: Expression[]): Scope {
  const isKept = (one: Expression): boolean => !partsOf(one).some((part) => parts.includes(part));
  return { ...scope, where: scope.where.filter(isKept), having: scope.having.filter(isKept) };
}

/** The columns as c0, c1 and so on, selected from the rows of the scope. */
export function selecting(scope: Scope, columns: string[], variation: Variation = {}): string {
  const { where = spelled(scope.where), sample, swap, through = "rows" } = variation;
  const { from, select, groupBy, having } = scope;
  const sources = from && swap
    ? `${spell({ ...from, end: swap.source.start })} ${swap.sql} ${
      spell({ ...from, start: swap.source.end })
    }`
    : from && spell(from);
  let sql =
    `SELECT ${variation.isDistinct ? "DISTINCT " : ""}${
      columns.map((one, at) => `${one} AS c${at}`).join(", ")
    } ${sources ?? ""}` +
    clause("WHERE", sample ? [...where, sample] : where, " AND ");
  if (through !== "rows") {
    sql += clause("GROUP BY", spelled(groupBy)) + clause("HAVING", spelled(having), " AND ");
  }
  if (scope.windows) sql += ` WINDOW ${spell(scope.windows)}`;
  if (/order|limit/.test(through) && select.scopes.length === 1) {
    sql += orderClause(select, (term) => spell(term));
    if (through === "limit") {
      sql += clause(
        "LIMIT",
        spelled([select.limit, select.offset].filter((one) => !!one)),
        " OFFSET ",
      );
    }
  }
  return withCommonTables(select, sql);
}

/**
 * How to look for something among a scope's rows: in all of them if its tables are small, and else
 * among the first rows of its largest that pass the WHERE. What is found there is in the whole too.
 */
export async function affordable(
  inspection: Inspection,
  scope: Scope,
  through: Variation["through"] = "rows",
): Promise<Variation> {
  let [largest, size]: [Source | undefined, number] = [undefined, LIMITS.checkedRows];
  for (const source of scope.sources) {
    const rows = source.table?.kind === "table" ? await inspection.sizeOf(source.table) : 0;
    if (rows > size) [largest, size] = [source, rows];
  }
  const rowid = largest && rowidOf(largest.table!);
  if (!largest || !rowid) return { through };
  const key = spellColumnOf(largest, rowid);
  const passing = scope.where.length > 0 &&
    await inspection.probe(`${selecting(scope, [key])} LIMIT ${LIMITS.checkedSampleRows}`);
  const first = `(SELECT min(${rowid}) FROM ${quoteTable(largest.table!)})`;
  return {
    sample: passing
      ? `${key} IN (${[...new Set(passing.flat())].filter((one) => one !== null)})`
      : `${key} BETWEEN ${first} AND ${first} + ${LIMITS.checkedSampleRows}`,
    through: through === "rows" ? "rows" : "groups",
  };
}
