import { isWholeKey } from "../schema/keys.ts";
import { spellName } from "../schema/spelling.ts";
import { primaryKeyOf, type Table } from "../schema/table.ts";
import type { Seek, Usage, Usages } from "./usage.ts";

export interface Candidate {
  table: Table;
  terms: string[];
}

/** An index wider than this costs its writers more than it is likely to save. */
const MOST_TERMS = 5;
const MOST_HEADS_OR_TAILS = 20;

/** Sets of indexes that might serve the query. Most sets hold one; an OR needs one for each side. */
export function candidateSets({ bySource, alternatives }: Usages): Candidate[][] {
  const singles = [...bySource.values()].flatMap((usage) =>
    keyLists(usage).filter((terms) => !isIndexed(usage.table, terms))
      .flatMap((terms) => [terms, ...covering(usage, terms)])
      .map((terms) => [{ table: usage.table, terms: [...new Set(terms)] }])
  );
  const forAlternatives = alternatives.map((seeks) =>
    seeks.map((seek) => ({ table: seek.source.table!, terms: [termOf(seek)] }))
      .filter(({ table, terms }) => !isIndexed(table, terms))
  );
  return [...singles, ...forAlternatives]
    .map((set) =>
      set.filter(({ table, terms }) => table.kind === "table" && terms.length <= MOST_TERMS)
    )
    .filter((set) => set.length > 0);
}

/** The index widened by the other columns that are read, unless it would be a copy of the table. */
function covering({ table, needed }: Usage, terms: string[]): string[][] {
  const read = table.columns.filter((column) => needed.has(column));
  if (read.length === table.columns.length) return [];
  const rest = read.filter((column) => !isWholeKey({ table, column }))
    .map(({ name }) => spellName(name))
    .filter((name) => !terms.some((term) => term === name || term.startsWith(`${name} `)));
  return [[...terms, ...rest]];
}

/** Whether the rowid or an existing index starts with these terms. Widening one is not advised. */
function isIndexed(table: Table, terms: string[]): boolean {
  const keys = table.indexes.filter(({ where }) => !where).map((index) =>
    index.terms.map(({ text, isColumn }) => isColumn ? spellName(text) : text)
  );
  return [primaryKeyOf(table).map(spellName), ["rowid"], ...keys].some((key) =>
    terms.every((term, at) => term === key[at])
  );
}

/** LIKE ignores case, so only an index that does too can serve it. */
function termOf({ term, kind }: Seek): string {
  return kind === "prefix" ? `${term} COLLATE NOCASE` : term;
}

/** Equalities first, then one range or an ordering: the order in which an index can use them. */
function keyLists({ seeks, orders }: Usage): string[][] {
  const equalities = (areConstant: boolean): string[] => [
    ...new Set(
      seeks.filter(({ kind, isConstant }) => kind === "equal" && isConstant === areConstant).map(
        termOf,
      ),
    ),
  ];
  const [fixed, joins] = [equalities(true), equalities(false)];
  const heads = [fixed, ...joins.map((term) => [term, ...fixed]), [...joins, ...fixed]];
  const ranges = seeks.filter(({ kind }) => kind !== "equal").map((seek) => [termOf(seek)]);
  const tails = [[], ...ranges, ...orders].slice(0, MOST_HEADS_OR_TAILS);
  return heads.slice(0, MOST_HEADS_OR_TAILS)
    .flatMap((head) => tails.map((tail) => [...head, ...tail]))
    .filter((terms) => terms.length > 0);
}
