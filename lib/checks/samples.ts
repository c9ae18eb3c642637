// Some stored values of an expression, where one table's rows are all that it needs.
import { storedFormOf } from "../query/lineage.ts";
import type { Expression } from "../query/model.ts";
import type { Table } from "../schema/table.ts";
import type { SqlValue } from "../sql/values.ts";
import type { Inspection } from "./inspection.ts";

/** The table and the SQL by which a probe reads it. A table-valued function has no rows to read. */
export function probeFormOf(expression: Expression): { table: Table; sql: string } | undefined {
  const form = storedFormOf(expression);
  return form?.source.table?.sql ? { table: form.source.table, sql: form.sql } : undefined;
}

export async function sampleOf(
  inspection: Inspection,
  expression: Expression,
): Promise<SqlValue[]> {
  const form = probeFormOf(expression);
  return form ? await inspection.sampleOf(form.table, form.sql) : [];
}
