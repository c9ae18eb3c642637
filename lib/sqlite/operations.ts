import { distinctTexts } from "./distinct_texts.ts";
import { exportRows } from "./export_rows.ts";
import { fetchResult, fetchRows } from "./fetch_rows.ts";
import type { HiddenSet } from "./hidden_set.ts";
import { tryIndexes } from "./index_trials.ts";
import { measureQuery } from "./measure.ts";
import { planQuery } from "./query_plan.ts";
import { readPages } from "./read_pages.ts";
import type { Reader } from "./reader.ts";

export interface FileFacts {
  /** Differs after any commit; null when that cannot be told. */
  version: string | null;
  size: number;
  hidden?: HiddenSet;
}

function describeFile({ file, guard }: Reader, _: null): FileFacts {
  return { version: file.version(), size: file.size, hidden: guard.hiding?.set };
}

/** Everything a worker can be asked to do. Each may be run again if the file changes under it. */
export const OPERATIONS = {
  distinctTexts,
  exportRows,
  fetchResult,
  fetchRows,
  measureQuery,
  planQuery,
  readPages,
  tryIndexes,
  describeFile,
};

export type Operation = keyof typeof OPERATIONS;
export type InputOf<O extends Operation> = Parameters<typeof OPERATIONS[O]>[1];
export type OutputOf<O extends Operation> = ReturnType<typeof OPERATIONS[O]>;
