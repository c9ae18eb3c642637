// The profile of a table, as a reply within the budget.
import { type Budget, costOf, noticesOf, withMostThatFit } from "../budget.ts";
import type { Database } from "../databases/database.ts";
import type { Column, Table } from "../schema/table.ts";
import { profileColumn } from "./column_profile.ts";
import { sampleTable } from "./sample.ts";

/** The least that one column takes in the reply, which bounds how many are worth reading. */
const SHORTEST_ITEM_CHARS = 100;
const FRAME_CHARS = 300;
/** With more, other calls get a turn after each column. */
const MOST_ROWS_UNPAUSED = 5_000;

export async function profileReply(
  database: Database,
  table: Table,
  wanted: Column[],
  budget: Budget,
  notice?: string,
): Promise<object> {
  const columns = wanted.slice(0, budget.chars / SHORTEST_ITEM_CHARS);
  const { rows, typeCounts, rowCount, reach, notices } = await sampleTable(
    database,
    table,
    columns,
  );
  database.release();
  const profiles: object[] = [];
  let [cost, isBare] = [0, false];
  for (const [at, column] of columns.entries()) {
    if (cost > budget.chars) break;
    const profile = profileColumn(column, rows.map((row) => row[at]), typeCounts?.[at] ?? []);
    // In a small budget, one column's examples must not crowd out the column itself.
    if (at === 0) isBare = costOf(profile, budget) > budget.chars - FRAME_CHARS;
    profiles.push(isBare ? { ...profile, top: undefined, json_keys: undefined } : profile);
    cost += costOf(profiles[at], budget);
    if (rows.length > MOST_ROWS_UNPAUSED) await database.deadline.pause();
  }
  const where = reach === "across" ? "from across the table" : "from its start only: time ran out";
  return withMostThatFit(profiles.length, budget, (kept) => ({
    note: table.note,
    row_count: rowCount,
    sampled: reach !== "all",
    sample_rows: reach === "all" ? undefined : rows.length,
    columns: profiles.slice(0, kept),
    notices: noticesOf(
      notice,
      ...notices ?? [],
      isBare && "top and json_keys do not fit the size budget.",
      reach !== "all" &&
        `Every figure but row_count describes a sample of ${rows.length} rows ${where}.`,
      kept < wanted.length &&
        `Showing ${kept} of ${wanted.length} columns; name the others in columns.`,
    ),
  }));
}
