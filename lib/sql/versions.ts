// What SQLite has gained since 3.37, less what lib/sqlite/functions supplies on any library.
import { compareVersions, type Need } from "../system/library.ts";
import { type Call, callsIn, hasKeywords } from "./calls.ts";
import { keywordOf, spell, type Token, tokenize } from "./tokens.ts";

const AGGREGATES = /^(group_concat|string_agg|json_group_\w+|avg|count|max|min|sum|total)$/;

const SYNTAX: [string, string, (tokens: Token[]) => boolean][] = [
  ["3.38", "the -> operator", (tokens) => hasKeywords(tokens, "->")],
  ["3.38", "the ->> operator", (tokens) => hasKeywords(tokens, "->>")],
  ["3.39", "RIGHT JOIN", (tokens) => hasJoin(tokens, "RIGHT")],
  ["3.39", "FULL JOIN", (tokens) => hasJoin(tokens, "FULL")],
  ["3.39", "IS DISTINCT FROM", (tokens) => hasKeywords(tokens, "DISTINCT FROM")],
  [
    "3.46",
    "_ in a number",
    (tokens) =>
      tokens.some(({ kind, text, end }, at) =>
        kind === "number" &&
        (text.includes("_") || tokens[at + 1]?.start === end && /^_\d/.test(tokens[at + 1].text))
      ),
  ],
  [
    "3.47",
    "an expression as the message of RAISE",
    (tokens) => callsIn(tokens).some(({ name, args }) => name === "raise" && args[1]?.length > 1),
  ],
];

/** The first that matches a function's name and number of arguments, written as `name/2`. */
const FUNCTIONS: [string, RegExp][] = [
  ["3.38", /^format\//],
  ["3.42", /^json_error_position\//],
  ["3.46", /^json_pretty\//],
  ["3.47", /^fts5_(get_)?locale\//],
  ["3.48", /^(if\/[23]|iif\/2)$|^fts5_insttoken\//],
  ["3.49", /^ii?f\/([4-9]|\d\d+)$/],
  ["3.50", /^unistr(_quote)?\//],
  ["3.51", /^jsonb_(each|tree)\//],
  ["3.53", /^jsonb?_array_insert\//],
  ["3.45", /^jsonb(_(array|extract|group_\w+|insert|object|patch|remove|replace|set))?\//],
  ["3.45", /^json_valid\/2$/],
];

const FTS5_OPTIONS: [string, string, RegExp][] = [
  ["3.43", "contentless_delete", /^contentless_delete ?=/i],
  ["3.45", "tokendata", /^tokendata ?=/i],
  ["3.45", "remove_diacritics for trigrams", /^tokenize ?=.*trigram.*remove_diacritics/is],
  ["3.47", "contentless_unindexed", /^contentless_unindexed ?=/i],
  ["3.47", "locale", /^locale ?=/i],
];

/** `instead` is what a query can write on any library, where that is simple. */
type Feature = Need & { instead?: string };

/** The newest thing that a query or a CREATE statement uses and an older library would refuse. */
export function versionNeededBy(sql: string): Feature | undefined {
  const tokens = tokenize(sql);
  const syntax = SYNTAX.filter(([, , isUsed]) => isUsed(tokens))
    .map(([version, feature]) => ({ feature, version }));
  return [...syntax, ...callsIn(tokens).flatMap(needsOf)]
    .sort((a, b) => compareVersions(b.version, a.version))[0];
}

function needsOf({ name, args }: Call): Feature[] {
  if (name === "fts5") {
    return FTS5_OPTIONS.filter(([, , option]) => args.some((arg) => option.test(spell(arg))))
      .map(([version, option]) => ({ feature: `the FTS5 option ${option}`, version }));
  }
  if (AGGREGATES.test(name) && args.some((arg) => hasKeywords(arg, "ORDER BY"))) {
    const instead = "Sort in a subquery, and aggregate over that.";
    return [{ feature: "ORDER BY inside an aggregate", version: "3.44", instead }];
  }
  const [version] = FUNCTIONS.find(([, form]) => form.test(`${name}/${args.length}`)) ?? [];
  const count = /^(iif|json_valid)$/.test(name) ? ` with ${args.length} arguments` : "";
  const instead = /^ii?f$/.test(name) ? "Write CASE WHEN … THEN … ELSE … END." : undefined;
  return version ? [{ feature: `${name}()${count}`, version, instead }] : [];
}

function hasJoin(tokens: Token[], side: string): boolean {
  return tokens.some((token, at) =>
    keywordOf(token) === side && /^(JOIN|OUTER)$/.test(keywordOf(tokens[at + 1]))
  );
}
