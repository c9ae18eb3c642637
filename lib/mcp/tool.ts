import type * as z from "zod";
import type { ErrorCode } from "../errors.ts";
import type { Call } from "./call.ts";

export interface Reply {
  /** The reply's JSON, or a value to turn into it. */
  body: string | object;
  png?: Uint8Array;
  /** For the tool's interactive view; a model does not see it. */
  meta?: Record<string, unknown>;
  /** For the audit record. */
  rows?: number;
  /** For the audit record, when the reply is an answer that says no. */
  refusal?: ErrorCode;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  /** Arguments that are accepted but not worth their tokens in the list of tools. */
  unlisted?: string[];
  /** Offered only with an output folder, and given a longer deadline. */
  writesFiles?: boolean;
  /** The `ui://` resource that shows its result in clients with MCP Apps. */
  view?: string;
  run(args: z.output<Input>, call: Call): Promise<Reply>;
}

export function defineTool<Input extends z.ZodObject>(tool: Tool<Input>): Tool {
  return tool as unknown as Tool;
}
