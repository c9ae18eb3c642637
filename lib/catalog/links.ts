// The ways in which a file's tables join: those that it declares, and those that its data bears out.
import { CacheKind } from "../databases/caches.ts";
import type { Database } from "../databases/database.ts";
import { type Catalog, currentCatalog, isTooSoonToRedo } from "./catalog.ts";
import { entitiesOf } from "./core_data.ts";
import { Graph, type Link } from "./graph.ts";
import { type Guess, guessLinks } from "./guesses.ts";
import { checkGuesses } from "./inference.ts";
import { NameIndex } from "./names.ts";

const CHECK_MS = 500;

export interface Links {
  /** Of all tables and views. A link names a table by its place here. */
  names: NameIndex;
  graph: Graph;
}

interface Known extends Links {
  catalog: Catalog;
  guesses: Guess[];
  version: string | null;
  /** When the guesses were checked, and how long that took. */
  checked: [at: number, ms: number];
}

const LINKS = new CacheKind<Known>(4);

export async function linksOf(database: Database): Promise<Links> {
  const { catalog, version } = await currentCatalog(database);
  const known = database.recall(LINKS);
  const isSameSchema = known?.catalog === catalog;
  const isCurrent = version !== null && known?.version === version;
  if (isSameSchema && (isCurrent || isTooSoonToRedo(...known.checked))) return known;
  const names = isSameSchema
    ? known.names
    : new NameIndex(await catalog.describe(database, catalog.select(undefined, true)));
  const guesses = isSameSchema
    ? known.guesses
    : guessLinks(names, await entitiesOf(database, names.tables));
  const startedAt = Date.now();
  const { links, isWhole } = await checkGuesses(
    database,
    names.tables,
    guesses,
    database.slice(CHECK_MS, 0.2),
  );
  const graph = new Graph(names.tables, [...declaredLinks(names), ...links]);
  database.remember(LINKS, {
    catalog,
    names,
    guesses,
    graph,
    version: isWhole ? version : null,
    checked: [startedAt, Date.now() - startedAt],
  });
  return { names, graph };
}

function declaredLinks({ tables }: NameIndex): Link[] {
  const places = new Map(tables.map(({ name }, place) => [name, place]));
  return tables.flatMap((table, child) =>
    table.foreignKeys.flatMap((key): Link[] => {
      const parent = places.get(key.table);
      const isWhole = parent !== undefined && key.refColumns.length === key.columns.length;
      return isWhole ? [{ child, parent, key, basis: "declared" }] : [];
    })
  );
}
