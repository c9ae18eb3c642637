import { storedColumnOf } from "../../query/lineage.ts";
import type { Expression } from "../../query/model.ts";
import type { Table } from "../../schema/table.ts";
import type { SqlValue } from "../../sql/values.ts";
import { type StoredTime, storedTimeOf } from "../../times/stored_times.ts";
import type { Inspection } from "../inspection.ts";
import { probeFormOf } from "../samples.ts";
import { quoted, shown } from "../wording.ts";

const LONGEST_REMEDY = 550;

export const DAY_OR_TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/;

/** The functions that give a date as SQLite writes one. */
export const DATE_WRITERS = ["date", "datetime", "current_date", "current_timestamp"] as const;

/** A stored column of times, where the query reads it. */
export interface Dated {
  expression: Expression;
  table: Table;
  /** Its name, as SQL. */
  sql: string;
  time: StoredTime;
  sample: SqlValue[];
}

const TIMES = new WeakMap<SqlValue[], StoredTime | undefined>();

export async function datedOf(
  inspection: Inspection,
  expression: Expression,
): Promise<Dated | undefined> {
  const column = storedColumnOf(expression)?.column;
  const form = column && probeFormOf(expression);
  if (!form) return;
  const sample = await inspection.sampleOf(form.table, form.sql);
  const time = TIMES.getOrInsertComputed(sample, () => storedTimeOf(column, sample));
  return time && { ...form, expression, time, sample };
}

export function storage({ expression, time, sample }: Dated): string {
  return `${quoted(expression)} is stored as ${time.format}, such as ${shown(sample[0])}`;
}

/** `mend` puts the expression that reads the column into the place where the query needs it. */
export function remedy(
  { expression, time: { reading } }: Dated,
  mend: (time: string) => string = (time) => time,
): string {
  const sql = reading && mend(reading.asDatetime(quoted(expression)));
  return sql && sql.length < LONGEST_REMEDY
    ? `Write ${sql}.`
    : `Write ${mend("x")}, where x is the as_datetime that profile_table gives for it.`;
}
