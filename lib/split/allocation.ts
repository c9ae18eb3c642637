// SQLite counts its memory under one lock. Threads that take some for each row wait on each other
// so much that two are slower than one, so a range avoids that where it can, or is read alone.
import { isCall, isOperation, textValueOf } from "../query/expressions.ts";
import type { Expression } from "../query/model.ts";
import { partsThrough } from "./derived.ts";
import type { Edit, Writer } from "./rewriting.ts";

const ALLOCATING = "char concat concat_ws format hex lower printf quote replace strftime upper"
  .split(" ");
const ALLOCATING_WITH_TWO_ARGUMENTS = ["round", "trim", "ltrim", "rtrim"];

/** Formats of strftime() that are a piece of what another function gives, which allocates nothing. */
const PIECES = new Map<unknown, [name: string, start: number, length: number]>([
  ["%Y", ["date", 1, 4]],
  ["%Y-%m", ["date", 1, 7]],
  ["%Y-%m-%d", ["date", 1, 10]],
  ["%Y-%m-%d %H", ["datetime", 1, 13]],
  ["%Y-%m-%d %H:%M", ["datetime", 1, 16]],
  ["%m", ["date", -5, 2]],
  ["%d", ["date", -2, 2]],
  ["%H", ["time", 1, 2]],
  ["%H:%M", ["time", 1, 5]],
]);

export function allocates(part: Expression): boolean {
  return part.args.length === 2 && isCall(part, ...ALLOCATING_WITH_TWO_ARGUMENTS) ||
    isCall(part, ...ALLOCATING);
}

/** Other ways to write such calls, with the very same result. Each has its arguments twice, so none nests. */
export function withoutAllocation(part: Expression): Edit[] {
  return isOperation(part, "LIKE", "NOT LIKE") ? inAnyCase(part) : asPiece(part);
}

/** LIKE ignores the case of the letters that lower() changes, unless ICU makes that change É too. */
function inAnyCase({ args: [subject], start }: Expression): Edit[] {
  // One that lies elsewhere is an alias, and is shown too.
  if (!isCall(subject, "lower", "upper") || subject.start < start) return [];
  const [argument] = subject.args;
  if (!argument || partsThrough(argument).some(allocates)) return [];
  const text: Edit["text"] = (write) =>
    `iif(lower('É') = 'É', CAST(${write(argument)} AS TEXT), ${subject.name}(${write(argument)}))`;
  return [{ span: subject, text }];
}

function asPiece(part: Expression): Edit[] {
  const piece = pieceFor(part);
  if (!piece) return [];
  // The two spell a year before 0 differently. Its sign sorts before '0'.
  const text: Edit["text"] = (write) =>
    `coalesce(nullif(max(${piece(write, 0)}, '0'), '0'), strftime(${part.args.map(write)}))`;
  return [{ span: part, text }];
}

/** Rows that agree in this agree in the key. The merge computes the key itself, so less will do. */
export function standInForKey(key: Expression, write: Writer): string {
  // One more character leaves room for the sign of a year.
  return pieceFor(key)?.(write, 1) ?? `(${write(key).trim()})`;
}

function pieceFor(part: Expression): ((write: Writer, more: number) => string) | undefined {
  const [format, ...time] = isCall(part, "strftime") ? part.args : [];
  const piece = time.length > 0 && PIECES.get(textValueOf(format));
  if (!piece || partsThrough(time).some((one) => isCall(one, "strftime"))) return;
  const [name, start, length] = piece;
  return (write, more) => `substr(${name}(${time.map(write)}), ${start}, ${length + more})`;
}
