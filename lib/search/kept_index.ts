// The index of a file's values, which may outlive the commit that it was read from.
import { currentCatalog, isTooSoonToRedo } from "../catalog/catalog.ts";
import { CacheKind } from "../databases/caches.ts";
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import type { Table } from "../schema/table.ts";
import { type Extent, extentsOf, textColumnsOf } from "./text_columns.ts";
import { ValueIndex } from "./value_index.ts";

/** An index that is built this fast is never worth keeping past a commit. */
const CHEAP_MS = 40;

interface Indexed {
  tables: Table[];
  version: string | null;
  index: ValueIndex;
  readAt: number;
}

export interface KeptIndex extends Indexed {
  /** It is of an earlier commit. */
  isOld: boolean;
  /** By table, if it is old. */
  extentsNow?: Extent[];
}

const INDEXED = new CacheKind<Indexed>(2);

export async function indexOf(database: Database, tables: Table[]): Promise<KeptIndex> {
  const { version } = await currentCatalog(database);
  const isCurrent = (one: Indexed): boolean => version !== null && one.version === version;
  const isWorthKeeping = ({ index: { spentMs }, readAt }: Indexed): boolean =>
    spentMs > CHEAP_MS && isTooSoonToRedo(readAt, spentMs);
  const usable = (): Indexed | undefined => {
    const known = database.recall(INDEXED);
    return known?.tables === tables && (isCurrent(known) || isWorthKeeping(known))
      ? known
      : undefined;
  };
  let known = usable();
  const readAt = Date.now();
  const extents = known ? [] : await extentsOf(database, tables);
  // Another call may have begun an index meanwhile.
  known ??= usable();
  const indexed = known ??
    { tables, version, index: new ValueIndex(textColumnsOf(tables, extents)), readAt };
  database.remember(INDEXED, indexed);
  await indexed.index.fill(database, database.slice(LIMITS.searchIndexMs, 0.4));
  const isOld = known !== undefined && !isCurrent(known);
  const extentsNow = isOld ? await extentsOf(database, tables) : undefined;
  return { ...indexed, isOld, extentsNow };
}
