// Formats and modifiers that SQLite's date functions take without a word, and misread.
import { isOperation, partsOf, textValueOf } from "../../query/expressions.ts";
import type { Call } from "../../query/model.ts";
import { quoted, shown } from "../wording.ts";

const FORMAT_LETTERS = "defFgGHIjJklmMpPRsSTuUVwWY%";
const MODIFIER_WORD =
  /^((second|minute|hour|day|month|year)s?|start|of|weekday|unixepoch|julianday|auto|localtime|utc|subsec(ond)?|ceiling|floor)$/i;

/** The format letters of other databases and languages, or the arguments in their order. */
export function misformatted(call: Call): string | undefined {
  if (call.name !== "strftime" || call.args.length < 2) return;
  const [format, second] = call.args.map((one) => textValueOf(one) ?? "");
  if (second.includes("%")) {
    return `${quoted(call)} has its arguments swapped. The format is first.`;
  }
  if (format !== "" && !format.includes("%")) {
    return `${quoted(call)} gives its format as it stands. Write %Y, %m and %d.`;
  }
  if (/%Y[-/年]?%M/.test(format)) return `%M in ${quoted(call)} is the minute. The month is %m.`;
  const foreign = format.match(/%./g)?.find(([, letter]) => !FORMAT_LETTERS.includes(letter));
  return foreign && `${quoted(call)} is NULL, as SQLite has no ${foreign}. ` +
      "Build it from %Y, %m, %d, %w (weekday) or %W (week); a quarter is (month + 2) / 3.";
}

/** Such as '+1 week' or 'start of quarter'. */
export function unknownModifier(call: Call): string | undefined {
  const modifiers = call.args.slice(call.name === "strftime" ? 2 : 1);
  const foreign = partsOf(modifiers, (part) => isOperation(part, "||"))
    .flatMap((part) => textValueOf(part)?.match(/\p{L}{2,}/gu) ?? [])
    .find((word) => !MODIFIER_WORD.test(word));
  return foreign && `${quoted(call)} is NULL, as no modifier has ${shown(foreign)}. ` +
      "Write '+7 days', '+3 months', 'start of month', or '-6 days', 'weekday 1' for a week's Monday.";
}
