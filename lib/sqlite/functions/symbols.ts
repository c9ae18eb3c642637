import { openLibrary } from "../../system/library.ts";

/** What it takes to define a SQL function. */
export const api = openLibrary({
  sqlite3_create_window_function: {
    parameters: [
      "pointer",
      "buffer",
      "i32",
      "i32",
      "pointer",
      "function",
      "function",
      "function",
      "function",
      "pointer",
    ],
    result: "i32",
  },
  sqlite3_create_function: {
    parameters: ["pointer", "buffer", "i32", "i32", "pointer", "function", "pointer", "pointer"],
    result: "i32",
  },
  sqlite3_aggregate_context: { parameters: ["pointer", "i32"], result: "usize" },
  sqlite3_value_type: { parameters: ["pointer"], result: "i32" },
  sqlite3_value_double: { parameters: ["pointer"], result: "f64" },
  sqlite3_value_text: { parameters: ["pointer"], result: "pointer" },
  sqlite3_value_blob: { parameters: ["pointer"], result: "pointer" },
  sqlite3_value_bytes: { parameters: ["pointer"], result: "i32" },
  sqlite3_result_int: { parameters: ["pointer", "i32"], result: "void" },
  sqlite3_result_int64: { parameters: ["pointer", "i64"], result: "void" },
  sqlite3_result_blob: { parameters: ["pointer", "buffer", "i32", "isize"], result: "void" },
  sqlite3_result_value: { parameters: ["pointer", "pointer"], result: "void" },
  sqlite3_result_double: { parameters: ["pointer", "f64"], result: "void" },
  sqlite3_result_text: { parameters: ["pointer", "buffer", "i32", "isize"], result: "void" },
  sqlite3_result_error: { parameters: ["pointer", "buffer", "i32"], result: "void" },
  sqlite3_result_error_code: { parameters: ["pointer", "i32"], result: "void" },
  sqlite3_result_error_nomem: { parameters: ["pointer"], result: "void" },
});
