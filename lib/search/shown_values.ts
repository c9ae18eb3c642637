import { comparable } from "../catalog/describe.ts";
import type { Database } from "../databases/database.ts";
import { quoteName } from "../sql/tokens.ts";
import type { ValueMatch } from "./value_matches.ts";

const CONFIRM_MS = 300;
const [MOST_FOR_TERM, MOST_IN_ALL] = [5, 12];

/** The best few for each part of the question, those in the chosen tables first. */
export function worthShowing(matches: ValueMatch[], places: number[]): ValueMatch[] {
  const worth = (match: ValueMatch): number =>
    match.strength * match.count * (places.includes(match.source.place) ? 1 : 0.6);
  const bestAt: number[] = [];
  const shown = new Map<string, ValueMatch>();
  const counts: number[] = [];
  for (const match of matches.toSorted((a, b) => worth(b) - worth(a))) {
    const { first, count, source, text } = match;
    for (let at = first; at < first + count; at++) bestAt[at] ??= worth(match);
    const isOutdone = worth(match) < 0.5 * bestAt[first] ||
      match.share < 1 && worth(match) < 0.3 * worth(shown.values().next().value ?? match);
    const key = `${source.number} ${text}`;
    if (isOutdone || shown.has(key) || counts[first] === MOST_FOR_TERM) continue;
    counts[first] = (counts[first] ?? 0) + 1;
    shown.set(key, match);
  }
  return [...shown.values()].slice(0, MOST_IN_ALL);
}

/** Leaves out what an index of an earlier commit has, but the database has no longer. */
export async function stillStored(database: Database, values: ValueMatch[]): Promise<ValueMatch[]> {
  const results = await database.batch(
    values.map(({ source: { table, column }, text }) => ({
      sql: `SELECT 1 FROM ${quoteName(table.name)}
        WHERE ${comparable(column)} IN (?1, CAST(?1 AS BLOB)) LIMIT 1`,
      params: [text],
    })),
    database.slice(CONFIRM_MS),
  );
  return values.filter(({ source, length }, at) => {
    const isScanned = length !== undefined;
    return isScanned || source.hasInvalidText || results[at].rows.length > 0 ||
      !results[at].complete;
  });
}
