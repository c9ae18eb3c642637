import type * as z from "zod";
import type { ErrorCode } from "../errors.ts";
import type { Call } from "./call.ts";

export interface Reply {
  /** The reply's JSON, or a value to turn into it. */
  body: string | object;
  /** For the audit record. */
  rows?: number;
  /** For the audit record, when the reply is an answer that says no. */
  refusal?: ErrorCode;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  run(args: z.output<Input>, call: Call): Promise<Reply>;
}

export function defineTool<Input extends z.ZodObject>(tool: Tool<Input>): Tool {
  return tool as unknown as Tool;
}
