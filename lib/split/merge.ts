// The split SELECT again, reading the parts.
import type { Result, Scope, Source } from "../query/model.ts";
import { textOf } from "../query/spelling.ts";
import type { Split } from "../sql/split.ts";
import { foldName, keywordOf, quoteName } from "../sql/tokens.ts";
import { labelOf, rowidIn, tablesOf, writtenOut } from "./derived.ts";
import type { Recasting } from "./part.ts";
import { type Edit, unindexed, writerOf } from "./rewriting.ts";
import { isQualified } from "./shape.ts";
import { isExact } from "./values.ts";

export function mergesOf(
  { shape, source, edits, columns }: Recasting,
): Pick<Split, "merge" | "mergeAsIndexed" | "scanAsIndexed"> {
  const { scope, layers, tables, tail, reread, hasWindow } = shape;
  const { script, select, groupBy } = scope;
  const selectWith = (inside: Edit[]): string =>
    writerOf([...inside, ...edits])({ script, start: scope.start, end: tail.end });

  const writeSource = writerOf([...writtenOut(layers), ...tables.map(unindexed), ...edits]);
  const joins = reread.map((one) => {
    const join = one.join === "left" ? "LEFT" : "CROSS";
    const on = tablesOf(one).map((table) =>
      `${rowidIn(scope, table)} IS ${columns.rowidOf(table)}`
    );
    return ` ${join} JOIN ${writeSource(one)} ON ${on.join(" AND ")}`;
  });
  const merging = [...columns.merging, ...qualified(scope)];
  const write = writerOf([...merging, ...edits]);
  const results = scope.results.map((result) => write(result.expression) + nameOf(result));
  const head = `SELECT ${scope.isDistinct ? "DISTINCT " : ""}${results} FROM ${columns.parts}${
    joins.join("")
  }`;
  merging.push({ span: { script, start: scope.start, end: tail.start }, text: head });
  const merge = selectWith(merging);

  const isOrderKnown = groupBy.length === 1 && isExact(groupBy[0]) && !hasWindow &&
    tables.every(({ table }) =>
      table!.indexes.every(({ terms }) => terms.every(({ descending }) => !descending))
    );
  if (!isOrderKnown) return { merge };
  // An index gives groups in rising order. A sort takes ORDER BY's, if that has as many terms.
  const { start, end } = tail.tokens.find((token) => keywordOf(token) === "BY")!;
  const rising = select.orderBy.length === 1
    ? [{ span: { script, start, end }, text: "BY NULL," }]
    : [];
  const scan = sortsLikeIndex(scope, source)
    ? selectWith([unindexed(source), ...rising])
    : undefined;
  return { merge, mergeAsIndexed: selectWith([...merging, ...rising]), scanAsIndexed: scan };
}

/** The joins of a merge have no USING, and its parts have a rowid of their own. */
function qualified(scope: Scope): Edit[] {
  return scope.script.leaves.flatMap(({ start, meaning }) =>
    meaning.kind === "column" && meaning.source.scope === scope && meaning.start === start &&
      meaning.script === scope.script && !isQualified(meaning)
      ? { span: meaning, text: `${labelOf(meaning.source)}.${textOf(meaning)}` }
      : []
  );
}

/** A column names itself. An alias for it might hide another from ORDER BY. */
function nameOf({ name, isAlias, expression }: Result): string {
  return isAlias || expression.kind !== "column" ? ` AS ${quoteName(name)}` : "";
}

/** Within a group, an index of the key alone has the rows in the table's order. */
function sortsLikeIndex({ sources, groupBy: [key] }: Scope, source: Source): boolean {
  return sources.every((one) => one === source) && key.kind === "column" &&
    source.table!.indexes.every(({ terms }) =>
      terms.length === 1 || terms.every(({ text }) => foldName(text) !== foldName(key.field.name))
    );
}
