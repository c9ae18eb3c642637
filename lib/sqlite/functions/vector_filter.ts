// In a search for neighbours, sqlite-vec 0.1.9 takes a NULL that a column is compared with for 0 or
// '', and crashes the process on `long_text < NULL`. No row passes such a comparison, so the search
// is made to ask for none.
import type { Connection } from "../ffi/connection.ts";
import { NULL, sqlite } from "../ffi/symbols.ts";
import { closeOnRetiring } from "./call.ts";
import { moduleAddress, withFilterAmended } from "./module_filter.ts";
import { api } from "./symbols.ts";

/** vec0's plan is one character, then four for each argument. These start the ones that matter. */
const [HOW_MANY, COMPARISON] = [/^\}/, /^(&.[a-f]|\*)/];

/** A copy of the vec0 module with that mended. `scratch` has sqlite-vec, and keeps it loaded. */
export function mendedVectorModule(scratch: Connection): BigUint64Array<ArrayBuffer> {
  const original = moduleAddress(scratch, "vec0(e float[1])");
  const selectZero = scratch.prepare("SELECT 0");
  selectZero.step();
  const zero = Deno.UnsafePointer.value(sqlite.sqlite3_column_value(selectZero.handle, 0));
  closeOnRetiring({
    close(): void {
      selectZero.finalize();
      scratch.close();
    },
  });

  return withFilterAmended(original, ({ plan, values }) => {
    const kinds = plan.slice(1).match(/..../g) ?? [];
    const hasNull = kinds.some((kind, at) =>
      COMPARISON.test(kind) &&
      api.sqlite3_value_type(Deno.UnsafePointer.create(values[at])) === NULL
    );
    if (hasNull) values[kinds.findIndex((kind) => HOW_MANY.test(kind))] = zero;
    return { plan, values };
  });
}
