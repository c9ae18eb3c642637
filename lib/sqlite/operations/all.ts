import { describeFile } from "./describe_file.ts";
import { distinctTexts } from "./distinct_texts.ts";
import { exportRows, prepareExport } from "./export_rows.ts";
import { plotRows } from "./plot_rows.ts";
import { fetchResult, fetchRows } from "./fetch_rows.ts";
import { findTexts } from "./find_texts.ts";
import { tryIndexes } from "./index_trials.ts";
import { measureQuery } from "./measure.ts";
import { planQuery } from "./plan_query.ts";
import { readPages } from "./read_pages.ts";
import type { Reader } from "../job/reader.ts";
import { helpWithRanges } from "../ranges/sharing.ts";

export interface Definition {
  run(reader: Reader, input: never): unknown;
  /** Loads what `run` will need, which cannot wait for it. */
  prepare?(input: never): Promise<void>;
  /** It runs all its SQL through `reader.run` and does little else, so the quick lane may try it. */
  isQuick?: boolean;
  /** It runs a caller's query, which may be heavy enough to set the engine up for. */
  isTuned?: boolean;
}

/** Everything a worker can be asked to do. Each may be run again if the file changes under it. */
export const OPERATIONS = {
  describeFile: { run: describeFile, isQuick: true },
  distinctTexts: { run: distinctTexts, isTuned: true },
  exportRows: { run: exportRows, prepare: prepareExport },
  helpWithRanges: { run: helpWithRanges, isTuned: true },
  plotRows: { run: plotRows, isTuned: true },
  fetchResult: { run: fetchResult, isQuick: true, isTuned: true },
  fetchRows: { run: fetchRows, isQuick: true },
  findTexts: { run: findTexts, isTuned: true },
  measureQuery: { run: measureQuery, isTuned: true },
  planQuery: { run: planQuery },
  readPages: { run: readPages, isQuick: true, isTuned: true },
  tryIndexes: { run: tryIndexes },
} satisfies Record<string, Definition>;

export type Operation = keyof typeof OPERATIONS;
export type InputOf<O extends Operation> = Parameters<typeof OPERATIONS[O]["run"]>[1];
export type OutputOf<O extends Operation> = ReturnType<typeof OPERATIONS[O]["run"]>;

export function definitionOf(operation: Operation): Definition {
  return OPERATIONS[operation];
}
