// Old libraries mishandle a pattern with short pieces on a trigram index. Before 3.41 they measure in
// bytes, and find no row for LIKE '%北京%'; before 3.42 they crash on LIKE '%a%' beside a longer one.
// Such a pattern is kept from the index. That loses nothing, as SQLite tests it on each row anyway.
import type { Query } from "../../sql/values.ts";
import { isOlderThan } from "../../system/library.ts";
import { Connection, READ_WRITE } from "../ffi/connection.ts";
import { readCString } from "../ffi/symbols.ts";
import { builtInFunctions } from "./built_in.ts";
import { moduleAddress, moduleSlotsOf, type Search, withFilterAmended } from "./module_filter.ts";
import { api } from "./symbols.ts";

export const MISREADS_TRIGRAMS = isOlderThan("3.42") && builtInFunctions.has("fts5");

/** FTS5's plan has a character for each value, and after some the number of a column. */
const TERM = /\D\d*/g;
/** By the plan's characters for LIKE and for GLOB. */
const WILDCARDS: Record<string, RegExp> = { L: /[%_]/, G: /[*?]|\[\^?.?[^\]]*\]?/s };

const encoder = new TextEncoder();
let modules: { original: bigint; mended: BigUint64Array<ArrayBuffer> } | undefined;

/** Mends the full-text tables that the query reads. Call it once the query has compiled. */
export function mendTrigramSearch(connection: Connection, query: Query): void {
  for (const slot of moduleSlotsOf(connection, query)) {
    const { original, mended } = modules ??= fullTextModules();
    if (slot[0] === original) slot[0] = Deno.UnsafePointer.value(Deno.UnsafePointer.of(mended));
  }
}

function fullTextModules(): NonNullable<typeof modules> {
  using scratch = new Connection(":memory:", READ_WRITE);
  const original = moduleAddress(scratch, "fts5(a)");
  return { original, mended: withFilterAmended(original, withoutShortPatterns) };
}

function withoutShortPatterns({ plan, values }: Search): Search {
  const terms = plan.match(TERM) ?? [];
  const isKept = terms.map(([kind], at) => !(kind in WILDCARDS) || suitsIndex(kind, values[at]));
  return {
    plan: terms.filter((_, at) => isKept[at]).join(""),
    values: values.filter((_, at) => isKept[at]),
  };
}

function suitsIndex(kind: string, address: bigint): boolean {
  const runs = readCString(api.sqlite3_value_text(Deno.UnsafePointer.create(address)))
    .split(WILDCARDS[kind]);
  const sought = runs.filter((run) => encoder.encode(run).length >= 3);
  return sought.length > 0 && sought.every((run) => [...run].length >= 3);
}
