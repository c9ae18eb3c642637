import { hasCode, messageOf, ToolError } from "../../errors.ts";
import { NOMEM, TOO_BIG } from "../ffi/result_codes.ts";
import { cString, TRANSIENT } from "../ffi/symbols.ts";
import { api } from "./symbols.ts";

/** A number is a real, a boolean is 0 or 1, and bytes are text. A function sets the result itself. */
export type Result =
  | null
  | number
  | bigint
  | boolean
  | string
  | Uint8Array
  | ((context: Deno.PointerValue) => void);

/** An empty array would reach SQLite as a null pointer, which means NULL. */
function nonEmpty(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  return (bytes.length > 0 ? bytes : cString("")) as Uint8Array<ArrayBuffer>;
}

export function asBlob(bytes: Uint8Array): Result {
  return (context) => api.sqlite3_result_blob(context, nonEmpty(bytes), bytes.length, TRANSIENT);
}

let job = { aborted: false };

/** SQLite looks for an interrupt only between rows, and one row may make many calls. */
export function answerFor(current: { aborted: boolean }): void {
  job = current;
}

/** A RangeError stands for running out of memory. Nothing may be thrown through SQLite's frames. */
export function answer(context: Deno.PointerValue, work: () => Result | void): void {
  try {
    if (job.aborted) throw new Error("interrupted");
    give(context, work() ?? null);
  } catch (error) {
    if (
      error instanceof RangeError ||
      error instanceof ToolError && error.failure.sqlite_code === NOMEM
    ) {
      return api.sqlite3_result_error_nomem(context);
    }
    api.sqlite3_result_error(context, cString(messageOf(error)), -1);
    if (hasCode(error, "too_large")) api.sqlite3_result_error_code(context, TOO_BIG);
  }
}

function give(context: Deno.PointerValue, result: Result): void {
  if (typeof result === "number") api.sqlite3_result_double(context, result);
  else if (typeof result === "boolean") api.sqlite3_result_int(context, Number(result));
  else if (typeof result === "bigint") api.sqlite3_result_int64(context, result);
  else if (typeof result === "function") result(context);
  else if (typeof result === "string") give(context, cString(result).subarray(0, -1));
  else if (result) api.sqlite3_result_text(context, nonEmpty(result), result.length, TRANSIENT);
}
