// Runs under Node too, in the npm command.
import { failureOf } from "../errors.ts";
import { PRODUCT } from "../product.ts";
import { UsageError } from "./options.ts";

/** Says why the program cannot go on, and ends it: with 2 for a wrong command line, as is usual. */
export function exitWith(error: unknown): never {
  const isUsage = error instanceof UsageError;
  const { reason, hint = isUsage ? "See --help." : "" } = failureOf(error);
  console.error(`${PRODUCT.name}: ${reason} ${hint}`.trimEnd());
  process.exit(isUsage ? 2 : 1);
}
