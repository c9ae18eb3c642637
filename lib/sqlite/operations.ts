import { exportRows } from "./export_rows.ts";
import { fetchRows } from "./fetch_rows.ts";
import { tryIndexes } from "./index_trials.ts";
import { measureQuery } from "./measure.ts";
import { planQuery } from "./query_plan.ts";
import { readPages } from "./read_pages.ts";
import type { Reader } from "./reader.ts";

/** Everything a worker can be asked to do. Each may be run again if the file changes under it. */
export const OPERATIONS = {
  exportRows,
  fetchRows,
  measureQuery,
  planQuery,
  readPages,
  tryIndexes,
  describeFile: ({ file }: Reader, _: null): { version: string | null; size: number } => ({
    version: file.version(),
    size: file.size,
  }),
};

export type Operation = keyof typeof OPERATIONS;
export type InputOf<O extends Operation> = Parameters<typeof OPERATIONS[O]>[1];
export type OutputOf<O extends Operation> = ReturnType<typeof OPERATIONS[O]>;
