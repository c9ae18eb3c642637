import { type Failure, hasCode, ToolError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Reader } from "./reader.ts";
import type { Query, SqlValue } from "./values.ts";

export interface RowQuery extends Query {
  maxRows?: number;
  /** Stop this query after about so long, keeping the rows it has given. */
  sliceMs?: number;
}

export interface Batch {
  queries: RowQuery[];
  /** Stop the whole batch after about so long; the queries not reached come back incomplete. */
  sliceMs?: number;
}

export interface Rows {
  columns: string[];
  rows: SqlValue[][];
  /** False when it stopped before its last row, for any reason. */
  complete: boolean;
  notices?: string[];
  failure?: Failure;
}

const CELL_OVERHEAD_BYTES = 16;

/** Rows as values, for the features that compute with them. One query's fault stops no other. */
export function fetchRows(reader: Reader, { queries, sliceMs = Infinity }: Batch): Rows[] {
  const stopAt = Date.now() + sliceMs;
  let bytesLeft = LIMITS.fetchedBytes;

  const fill = (query: RowQuery, result: Rows, until: number): void =>
    reader.run(query, ({ statement, notices }) => {
      if (notices.length > 0) result.notices = notices;
      let hasRow = statement.step();
      result.columns = statement.columnNames();
      for (; hasRow && result.rows.length !== query.maxRows; hasRow = statement.step()) {
        const row = statement.row();
        for (const value of row) {
          bytesLeft -= CELL_OVERHEAD_BYTES + ((value as { length?: number } | null)?.length ?? 0);
        }
        if (bytesLeft < 0) throw tooMuchData();
        result.rows.push(row);
        if (result.rows.length % 256 === 0 && Date.now() > until) return;
      }
      result.complete = !hasRow;
    });

  return queries.map((query) => {
    const result: Rows = { columns: [], rows: [], complete: false };
    const now = Date.now();
    const ms = Math.min(query.sliceMs ?? Infinity, stopAt - now);
    try {
      if (ms > 0) reader.within(ms, () => fill(query, result, now + ms));
    } catch (error) {
      if (!(error instanceof ToolError) || hasCode(error, "timeout", "cancelled", "locked")) {
        throw error;
      }
      result.failure = error.failure;
    }
    return result;
  });
}

function tooMuchData(): ToolError {
  return new ToolError("too_large", `The rows take more than ${LIMITS.fetchedBytes >> 20} MB.`, {
    hint: "Aggregate in the query, or select fewer rows and columns.",
  });
}
