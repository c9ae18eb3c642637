import regular from "@expo-google-fonts/inter/400Regular/Inter_400Regular.ttf" with {
  type: "bytes",
};
import semibold from "@expo-google-fonts/inter/600SemiBold/Inter_600SemiBold.ttf" with {
  type: "bytes",
};
// @ts-types="@types/opentype.js"
import { parse } from "opentype.js/dist/opentype.mjs";

export const FONT_FILES = [regular, semibold];

const BOLD_WIDENING = 1.04;

const font = parse(regular.slice().buffer, { lowMemory: true });

export function canDraw(text: string): boolean {
  return [...text].every((character) => font.charToGlyphIndex(character) > 0);
}

/** The width in pixels of text in a CSS font. What the font lacks is taken as square, as CJK is. */
export function widthOf(text: string, cssFont = ""): number {
  const size = Number(/([\d.]+)px/.exec(cssFont)?.[1] ?? 12);
  let units = 0;
  for (const character of text) {
    units += canDraw(character) ? font.charToGlyph(character).advanceWidth ?? 0 : font.unitsPerEm;
  }
  return units / font.unitsPerEm * size * (/\b(600|bold)\b/.test(cssFont) ? BOLD_WIDENING : 1);
}
