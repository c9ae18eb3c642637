// The index of a file's values, which may outlive the commit that it was read from.
import { currentCatalog } from "../catalog/catalog.ts";
import { CacheKind } from "../databases/caches.ts";
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import { rowidOf, type Table } from "../schema/table.ts";
import { quoteName } from "../sql/tokens.ts";
import { ValueIndex } from "./value_index.ts";

/** Under a busy writer, at most this share of the time goes into indexing again. */
const REINDEX_SHARE = 0.02;
/** An index that is built this fast is never worth keeping past a commit. */
const CHEAP_MS = 40;

/** A table's first and last rowid, which new rows move. */
type Extent = [first: number, last: number];

interface Indexed {
  tables: Table[];
  version: string | null;
  index: ValueIndex;
  /** By table, from before it was read. */
  extents: Extent[];
  readAt: number;
}

export interface KeptIndex extends Indexed {
  /** It is of an earlier commit. */
  isOld: boolean;
  extentsNow: Extent[];
}

const INDEXED = new CacheKind<Indexed>(2);

async function extentsOf(database: Database, tables: Table[]): Promise<Extent[]> {
  const results = await database.batch(
    tables.map((table) => {
      const [rowid, from] = [rowidOf(table), quoteName(table.name)];
      const ends = ["min", "max"].map((end) =>
        rowid ? `(SELECT ${end}(${rowid}) FROM ${from})` : 0
      );
      return { sql: `SELECT ${ends}` };
    }),
    database.slice(LIMITS.searchIndexMs, 0.2),
  );
  return results.map(({ rows }) => [Number(rows[0]?.[0]), Number(rows[0]?.[1])]);
}

export async function indexOf(database: Database, tables: Table[]): Promise<KeptIndex> {
  const { version } = await currentCatalog(database);
  const isCurrent = (one: Indexed): boolean => version !== null && one.version === version;
  const isWorthKeeping = ({ index: { spentMs }, readAt }: Indexed): boolean =>
    spentMs > CHEAP_MS && Date.now() < readAt + spentMs / REINDEX_SHARE;
  const usable = (): Indexed | undefined => {
    const known = database.recall(INDEXED);
    return known?.tables === tables && (isCurrent(known) || isWorthKeeping(known))
      ? known
      : undefined;
  };
  let known = usable();
  const readAt = Date.now();
  const extents = known?.extents ?? await extentsOf(database, tables);
  // Another call may have begun an index meanwhile.
  known ??= usable();
  const indexed = known ?? { tables, version, index: new ValueIndex(tables), extents, readAt };
  database.remember(INDEXED, indexed);
  await indexed.index.fill(database, database.slice(LIMITS.searchIndexMs, 0.4));
  const isOld = known !== undefined && !isCurrent(known);
  const extentsNow = isOld ? await extentsOf(database, tables) : indexed.extents;
  return { ...indexed, isOld, extentsNow };
}
