// Finds a question's words in the data: in the index, and by scanning what the index lacks.
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import type { Table } from "../schema/table.ts";
import type { Phrase } from "../sqlite/operations/find_texts.ts";
import { indexOf, type KeptIndex } from "./kept_index.ts";
import type { Term } from "./question.ts";
import { isLong, type TextColumn } from "./text_columns.ts";
import type { ValueIndex } from "./value_index.ts";
import {
  indexedCandidates,
  matchValues,
  type ValueMatch,
  withTyposMended,
} from "./value_matches.ts";
import { phrasesIn, type Scan, scan } from "./value_scan.ts";

export interface FoundValues {
  index: ValueIndex;
  /** The terms, with typos mended from stored words. */
  terms: Term[];
  matches: ValueMatch[];
  unsearched: TextColumn[];
  /** The index is of an earlier commit. */
  isOld: boolean;
  /** Set when a row that was changed in so many ms may have been missed. */
  blindMs?: number;
}

export async function findValues(
  database: Database,
  tables: Table[],
  asked: Term[],
): Promise<FoundValues> {
  const kept = await indexOf(database, tables);
  const { index, readAt, isOld } = kept;
  const terms = withTyposMended(asked, index);
  const matches = matchValues(terms, indexedCandidates(terms, index), tables.length);
  const isFound = (at: number): boolean =>
    terms[at].word === asked[at].word &&
    matches.some(({ first, count, share }) => share === 1 && at >= first && at < first + count);
  const isInsisted = asked.some(({ isQuoted, looksLikeValue, isName }, at) =>
    isQuoted || looksLikeValue && !isName && !isFound(at)
  );

  const phrases = phrasesIn(asked, index);
  // Most words of a sentence are no values, so the rest of a long table is spared them.
  const spared = new Set(index.columns.filter((one) => !isInsisted && !one.isRead && isLong(one)));
  const scans = index.columns.toSorted((a, b) => Number(isLong(a)) - Number(isLong(b)))
    .flatMap((source) =>
      // A changed row shows nowhere, and may be in any table.
      isOld && isInsisted
        ? { source, phrases }
        : scansOf(source, phrases, kept, !source.isRead && !spared.has(source))
    );
  const scanned = await scan(database, scans, database.slice(LIMITS.searchScanMs, 0.7));
  matches.push(...matchValues(asked, scanned.values, tables.length));
  const unsearched = [...new Set([...scanned.unsearched, ...phrases.length > 0 ? spared : []])];
  const seeksValues = asked.some(({ isTelling, isName }) => isTelling && !isName);
  const blindMs = isOld && !isInsisted && seeksValues ? Date.now() - readAt : undefined;
  return { index, terms, matches, unsearched, isOld, blindMs };
}

/** For the rows that the index has sifted, those that are new, and the rest that it has not read. */
function scansOf(
  source: TextColumn,
  phrases: Phrase[],
  { index, extentsNow }: KeptIndex,
  needsRest: boolean,
): Scan[] {
  const { place, rowid, extent: [first, last], rowsRead, isRead } = source;
  const [firstNow, lastNow] = extentsNow?.[place] ?? [first, last];
  const hasRowsBefore = extentsNow && !(firstNow >= first);
  if (hasRowsBefore || needsRest && !rowid) return [{ source, phrases }];
  const sifted = phrases.filter((phrase) => index.mayHaveSifted(source, phrase));
  return [
    { source, phrases: sifted, limit: isRead ? undefined : `LIMIT ${rowsRead}` },
    ...lastNow > last ? [{ source, phrases, where: `WHERE ${rowid} > ${last}` }] : [],
    ...needsRest ? [{ source, phrases, limit: `LIMIT -1 OFFSET ${rowsRead}` }] : [],
  ];
}
