// No interrupt reaches into a function, and some take time in proportion to the product of two
// lengths. They run at full speed while values are too short for that to matter, and are watched
// call by call only once a longer one turns up.
import { largestAccepted } from "../../budget.ts";
import { ToolError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { TOO_BIG } from "../ffi/result_codes.ts";
import { builtInFunctions, passOn } from "./built_in.ts";
import type { StandIn } from "./stand_in.ts";
import type { Use } from "./uses.ts";

/** From here on the limit on memory bounds the cost well enough. */
const LONGEST_VALUE = LIMITS.heapBytes / 4;

interface Cost {
  /** The places of the two arguments. */
  subject: number;
  pattern: number;
  /** How many bytes of the pattern one step compares with one place in the subject. */
  bytesPerStep: number;
  /** What a pattern may start with that is compared only once. */
  prefix?: RegExp;
}

const SEARCH: Cost = { subject: 0, pattern: 1, bytesPerStep: 64 };
const EACH_CHARACTER: Cost = { subject: 0, pattern: 1, bytesPerStep: 1 };
const MERGE: Cost = { subject: 0, pattern: 1, bytesPerStep: 32 };

const COSTS = new Map<string, Cost>(Object.entries({
  instr: SEARCH,
  replace: SEARCH,
  trim: EACH_CHARACTER,
  ltrim: EACH_CHARACTER,
  rtrim: EACH_CHARACTER,
  unhex: EACH_CHARACTER,
  json_patch: MERGE,
  jsonb_patch: MERGE,
  like: { subject: 1, pattern: 0, bytesPerStep: 1, prefix: /^[^%]*/ },
  glob: { subject: 1, pattern: 0, bytesPerStep: 1, prefix: /^[^*]*/ },
}));

const encoder = new TextEncoder();

/** A step takes about a nanosecond. */
export function requireAffordable(name: string, steps: number): void {
  if (steps <= LIMITS.functionSteps) return;
  throw new ToolError("too_large", `${name} could run too long on arguments of these lengths`);
}

function repeatedBytes({ prefix }: Cost, pattern: string): number {
  return encoder.encode(prefix ? pattern.replace(prefix, "") : pattern).length;
}

/** The most steps that the call can take for each byte of its subject, if no value is longer. */
function stepsPerByte({ name, args }: Use): (length: number) => number {
  const cost = COSTS.get(name);
  if (!cost || args.length < 2 || !builtInFunctions.has(name)) return () => 0;
  const { text } = args[cost.pattern];
  const known = text === undefined ? undefined : repeatedBytes(cost, text);
  return (length) => (known ?? length) / cost.bytesPerStep;
}

/** The length of value up to which these calls together are sure to be short, if any is too long. */
export function safeLengthFor(uses: Use[], mostSteps: number = LIMITS.functionSteps): number {
  const rates = uses.map(stepsPerByte);
  const length = largestAccepted(
    LONGEST_VALUE,
    (length) => rates.reduce((steps, rate) => steps + length * rate(length), 0) <= mostSteps,
  );
  return length < LONGEST_VALUE ? length : Infinity;
}

export const COSTLY: StandIn = {
  names: [...COSTS.keys()],
  mends: ({ sqlite_code }, use) => sqlite_code === TOO_BIG && stepsPerByte(use)(1) > 0,
  compute(name, args) {
    const cost = COSTS.get(name)!;
    const [subject, whole] = [args.size(cost.subject), args.size(cost.pattern)];
    if (subject * whole > LIMITS.functionSteps) {
      const pattern = cost.prefix ? repeatedBytes(cost, args.string(cost.pattern)!) : whole;
      const places = cost === SEARCH ? subject - pattern : subject;
      requireAffordable(`${name}()`, places * pattern / cost.bytesPerStep);
    }
    return passOn(name, args.all());
  },
};
