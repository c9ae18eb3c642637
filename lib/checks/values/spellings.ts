// Which stored texts a literal that matches none was meant to be.
import { typoDistance } from "../../schema/nearest.ts";
import { isUnspaced, stem, wordsOf } from "../../schema/words.ts";

/** Without case, accents, width, spaces and punctuation. */
function loosely(text: string): string {
  return text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}\p{S}]/gu, "");
}

function isPartOf(part: string, whole: string): boolean {
  const [few, many] = [part, whole].map((text) => ` ${wordsOf(text).map(stem).join(" ")} `);
  if (isUnspaced(part)) return part.length >= 2 && loosely(whole).includes(loosely(part));
  return /\p{L}/u.test(part) && many.includes(few);
}

/** USA for United States too. */
function isInitialsOf(short: string, text: string): boolean {
  const initials = wordsOf(text).filter((word) => !/^(of|the|and)$/.test(word)).map((word) =>
    word[0]
  ).join("");
  return initials.length > 1 && (short === initials || short.slice(0, -1) === initials);
}

/** From the surest way of being alike to the least. Each is given both texts, then both loosely. */
const LIKENESSES: ((typed: string, stored: string, a: string, b: string) => boolean)[] = [
  (_, __, a, b) => a === b,
  (typed, stored) => /\d/.test(typed) && Number(typed) === Number(stored),
  (typed, stored) => isPartOf(typed, stored) || stored.length > 1 && isPartOf(stored, typed),
  // Texts that differ in a digit are different things.
  (_, __, a, b) =>
    a.length >= 4 && !/\d/.test(a + b) && typoDistance(a, b) <= (a.length >= 8 ? 2 : 1),
  (typed, stored, a, b) => isInitialsOf(a, stored) || isInitialsOf(b, typed),
];

export function spellingsOf(typed: string, stored: string[]): string[] {
  const [wanted, forms] = [loosely(typed), stored.map(loosely)];
  if (wanted === "") return [];
  for (const areAlike of LIKENESSES) {
    const alike = stored.filter((text, at) =>
      forms[at] && areAlike(typed, text, wanted, forms[at])
    );
    if (alike.length > 0) return alike.sort((a, b) => a.length - b.length);
  }
  return [];
}

/** The stored texts that a pattern would match if case and accents did not count. */
export function looseMatchesOf(pattern: string, stored: string[]): string[] {
  const pieces = pattern.split(/[%_*?]/).map(loosely).filter(Boolean);
  // Digits recur all through a date or a code, so '2030%' says nothing of 2021-02-03 00:00.
  const isAnchored = /^\d\P{L}*$/u.test(pattern);
  return stored.filter((text) => {
    const form = loosely(text);
    let from = 0;
    if (isAnchored && !form.startsWith(pieces[0])) return false;
    return pieces.length > 0 && pieces.every((piece) => {
      const at = form.indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    });
  });
}

/** A GLOB that takes the text's letters in either case, with anything between them. */
export function looseGlobOf(text: string): string {
  const letters = [...text].filter((one) => /[\p{L}\p{N}]/u.test(one))
    .map((one) => `[${one.toLowerCase()}${one.toUpperCase()}]`);
  return `*${letters.join("*")}*`;
}
