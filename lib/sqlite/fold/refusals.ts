// Why a fold gives up. No caller sees these: the query then runs whole.
import { ToolError } from "../../errors.ts";

export const LONGEST_VALUE_BYTES = 4_096;

export function tooHeavy(): ToolError {
  return new ToolError("too_large", "The groups are too large to be worth merging.");
}

export function mayOverflow(): ToolError {
  return new ToolError("too_large", "A sum may overflow in one order of adding and not another.");
}
