// What a column's name means, by SQLite's rules.
import { type Column, keyAliasOf, ROWID_NAMES, type Table } from "../schema/table.ts";
import { foldName } from "../sql/tokens.ts";
import { type Context, impliedSpan } from "./context.ts";
import type { Expression, Field, Reference, Scope, Source } from "./model.ts";
import { spellReference } from "./spelling.ts";

const storedFields = new WeakMap<Table, { shown: Field[]; unshown: Field[] }>();
const fieldsByName = new WeakMap<Field[], Map<string, Field>>();
/** The names that USING or NATURAL merged into a source further left. */
const mergedNames = new WeakMap<Source, Set<string>>();

export function fieldsOf(table: Table): { shown: Field[]; unshown: Field[] } {
  return storedFields.getOrInsertComputed(table, () => {
    const field = (column: Column): Field => ({ name: column.name, column });
    const unshown = (name: string, type: string): Field =>
      field({ name, type, nullable: type === "", keyPosition: 0 });
    return {
      shown: table.columns.map(field),
      unshown: [
        ...table.unshownColumns.map((name) => unshown(name, "")),
        unshown("rowid", "INTEGER"),
      ],
    };
  });
}

function named(fields: Field[], name: string): Field | undefined {
  return fieldsByName
    .getOrInsertComputed(fields, () => new Map(fields.map((one) => [foldName(one.name), one])))
    .get(foldName(name));
}

export function findField({ fields, table, select }: Source, name: string): Field | undefined {
  const field = named(fields, name);
  if (field || !table || select || ROWID_NAMES.includes(foldName(name))) return field;
  return named(fieldsOf(table).unshown, name);
}

function rowidField({ fields, table, select }: Source): Field | undefined {
  if (!table || select || table.withoutRowid) return;
  return named(fields, keyAliasOf(table)?.name ?? "\0") ?? fieldsOf(table).unshown.at(-1);
}

export function markMerged(source: Source, name: string): void {
  mergedNames.getOrInsert(source, new Set()).add(foldName(name));
}

export function isMerged(source: Source, name: string): boolean {
  return mergedNames.get(source)?.has(foldName(name)) ?? false;
}

export function impliedReference(source: Source, field: Field): Reference {
  const span = impliedSpan(spellReference({ source, field }));
  const reference: Reference = {
    ...span,
    kind: "column",
    scope: source.scope,
    args: [],
    source,
    field,
  };
  span.script.leaves.push({ start: 0, end: span.end, meaning: reference });
  return reference;
}

export function aliased({ results }: Scope, name: string): Expression | undefined {
  const folded = foldName(name);
  return results.find((one) => one.isAlias && foldName(one.name) === folded)?.expression;
}

/** The columns of the innermost scope that has the name, or else the result that it is an alias of. */
export function lookUp(
  context: Context,
  name: string,
  qualifier?: string,
  database?: string,
): { source: Source; field: Field }[] | Expression {
  const isMeant = ({ label, table }: Source): boolean =>
    foldName(label) === foldName(qualifier!) &&
    (database === undefined ||
      !!table && context.resolution.tableNamed(table.name, database) === table);
  for (const { scope, seesAliases } of context.sight) {
    context.resolution.spend(scope.sources.length);
    const sources = qualifier === undefined
      ? scope.sources.filter((source) => !isMerged(source, name))
      : scope.sources.filter(isMeant);
    const having = (find: typeof findField) =>
      sources.flatMap((source) => {
        const field = find(source, name);
        return field ? { source, field } : [];
      });
    let found = having(findField);
    if (found.length === 0 && ROWID_NAMES.includes(foldName(name))) found = having(rowidField);
    let alias: Expression | undefined;
    if (found.length === 0 && seesAliases && qualifier === undefined) {
      context.resolution.spend(scope.results.length);
      alias = aliased(scope, name);
    }
    if (found.length === 0 && !alias) continue;
    for (const select of context.within.slice(context.within.indexOf(scope.select) + 1)) {
      select.isCorrelated = true;
    }
    return alias ?? found;
  }
  return [];
}

/** The sources that a scope can see, its own first. */
export function visibleSources(scope: Scope | undefined): Source[] {
  return scope ? [...scope.sources, ...visibleSources(scope.outer)] : [];
}
