// The columns that a caller named.
import { nearest } from "../schema/nearest.ts";
import type { Column, Result } from "./column.ts";
import { type ChartSpec, refusal } from "./spec.ts";

export function namedBy(
  spec: ChartSpec,
  { columns }: Result,
): { x?: Column; y: Column[]; series?: Column } {
  const [[x], y, [series]] = placesByRole(spec, columns.map(({ name }) => name))
    .map((places) => places.map((place) => columns[place]));
  return { x, y, series };
}

/** Where all the named columns are. */
export function placesNamedBy(spec: ChartSpec, names: string[]): number[] {
  return [...new Set(placesByRole(spec, names).flat())];
}

function placesByRole({ x, y = [], series }: ChartSpec, names: string[]): number[][] {
  // Several may come in one text, with commas between them.
  const ys = y.flatMap((name) => names.includes(name) ? name : name.split(/[,，]/));
  return Object.entries({ x, y: ys, series }).map(([role, given = []]) => [
    ...new Set([given].flat().map((name) => placeOf(name, names, role))),
  ]);
}

/** `argument` is where the caller wrote the name. */
export function placeOf(name: string, names: string[], argument: string): number {
  const place = names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((one) => one.toLowerCase() === name.trim().toLowerCase());
  if (place >= 0) return place;
  const close = nearest(name, names);
  throw refusal(
    `${argument}: the result has no column "${name}".`,
    close.length > 0 ? `Did you mean ${close.join(", ")}?` : `It has ${names.join(", ")}.`,
  );
}
