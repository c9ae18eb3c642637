import { catalogOf } from "../catalog/catalog.ts";
import { modelOf } from "../catalog/models.ts";
import type { Database } from "../databases/database.ts";
import type { Failure } from "../errors.ts";
import { expressionsOf, isOperation, partsOf, textValueOf } from "../query/expressions.ts";
import type { Model } from "../query/model.ts";
import { quoteName, quoteText, type Token, tokenize, unquote } from "../sql/tokens.ts";
import type { Query } from "../sql/values.ts";
import { versionNeededBy } from "../sql/versions.ts";
import { shortfallOf } from "../system/library.ts";
import { ambiguityHint, findUnknown, unknownColumnHint } from "./columns.ts";
import { dialectHints } from "./dialects.ts";
import { foreignCallHints, unknownFunctionHint } from "./functions.ts";
import { remedyFor } from "./remedies.ts";
import { characterHint, placeOf, quotingHint, slipHint } from "./syntax.ts";
import { brokenViewHint, unknownDatabaseHint, unknownTableHint } from "./tables.ts";

/** What a full-text table says of a search that is not in its own syntax. */
const SEARCH_FAULT =
  /^(fts5: |no such column: |malformed MATCH|unterminated string|unknown special query)/;

const SYNTAX_FAULT = /syntax error$|^unrecognized token|^incomplete input/;
const NAME_FAULT =
  /^(ambiguous column name|no such (?:column|table|function)|unknown database):? (.*)/s;

/** What would mend a query that SQLite rejected. */
export async function hintForSqlError(
  database: Database,
  query: Query,
  failure: Failure,
): Promise<string | undefined> {
  const hints = await hintsFor(database, query, failure);
  return [...new Set(hints)].filter(Boolean).join(" ") || undefined;
}

async function hintsFor(
  database: Database,
  query: Query,
  failure: Failure,
): Promise<(string | undefined)[]> {
  const [{ sql }, { reason, offset }] = [query, failure];
  const need = versionNeededBy(sql);
  const shortfall = shortfallOf(need);
  if (shortfall) return [need!.instead, shortfall];
  const tokens = tokenize(sql);
  const named = await namedThingsFor(database, tokens);
  // These can each show as a syntax error or as an unknown name.
  const causesAmong = (suspects?: string[]): string[] =>
    [characterHint(tokens), quotingHint(sql, tokens, named), ...dialectHints(tokens, suspects)]
      .filter((hint) => hint !== undefined);
  if (SYNTAX_FAULT.test(reason)) {
    const causes = causesAmong();
    return [
      ...causes.length > 0 ? causes : [slipHint(tokens, failure, named)],
      placeOf(sql, failure),
    ];
  }

  // Of several statements, SQLite has read only the first.
  const end = tokens.find(({ text }, at) => text === ";" && at > 0 && tokens[at + 1])?.start;
  const model = await modelOf(database, end ? { ...query, sql: sql.slice(0, end) } : query);
  const storedShortfall = model?.tables.filter(({ columns }) => columns.length > 0)
    .map(({ sql }) => shortfallOf(versionNeededBy(sql))).find(Boolean);
  if (storedShortfall) return [storedShortfall];
  const [, kind, name = ""] =
    NAME_FAULT.exec(reason.replace(/"(.*)" - should this be a string.*/s, "$1")) ?? [];
  const unknown = model && kind?.includes("column") ? findUnknown(model, name, offset) : undefined;
  const search = model && !unknown && SEARCH_FAULT.test(reason) && searchHint(model);
  if (search) return [search];
  if (unknown?.script.view) return [brokenViewHint(unknown.script.view)];
  const foreignCalls = model && kind ? await foreignCallHints(database, model) : [];
  const causes = causesAmong([
    ...name.split("."),
    ...model?.unknowns.map(({ name }) => name) ?? [],
  ]);
  switch (kind) {
    case "ambiguous column name":
      return [unknown && ambiguityHint(unknown)];
    case "no such column": {
      // A word of another dialect, such as SYSDATE, is no misspelt column.
      const isForeign = dialectHints(tokenize(name)).length > 0;
      const own = unknown && !isForeign && await unknownColumnHint(database, model!, unknown);
      return [...causes, own || undefined, ...foreignCalls];
    }
    case "no such table":
      return [
        ...causes.length > 0 ? causes : [await unknownTableHint(database, name, model)],
        ...foreignCalls,
      ];
    case "unknown database":
      return [unknownDatabaseHint(database, unquote(tokenize(name)[0]))];
    case "no such function":
      return [await unknownFunctionHint(database, name, model), ...foreignCalls];
    default:
      return [remedyFor(reason) ?? placeOf(sql, failure)];
  }
}

/** The databases, all their tables, and the columns of those that the SQL mentions. */
async function namedThingsFor(database: Database, tokens: Token[]): Promise<{ name: string }[]> {
  const named: { name: string }[][] = [database.names?.all ?? []];
  for (const file of database.all) {
    const catalog = await catalogOf(file);
    const mentioned = new Set(tokens.flatMap((token) => catalog.find(unquote(token)) ?? []));
    const tables = await catalog.describe(file, [...mentioned]);
    named.push(catalog.entries, ...tables.map(({ columns }) => columns));
  }
  return named.flat();
}

/** The query's full-text search, with each word quoted so that its punctuation is only text. */
function searchHint({ scopes }: Model): string | undefined {
  const [search] = scopes.flatMap((scope) => [
    ...partsOf(expressionsOf(scope)).flatMap((one) => isOperation(one, "MATCH") ? one.args[1] : []),
    ...scope.sources.flatMap(({ table, args }) => table?.sql ? args.slice(0, 1) : []),
  ]);
  if (!search) return;
  const words = textValueOf(search) ?? "a-b";
  const quoted = words.replace(
    /"[^"]*"|[^\s()]*[^\s()*]/g,
    (word) => /^(".*"|[\p{L}\p{N}_]+)$/su.test(word) ? word : quoteName(word),
  );
  return `In a full-text search, punctuation needs double quotes: MATCH ${quoteText(quoted)}.`;
}
