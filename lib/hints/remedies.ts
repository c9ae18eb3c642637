// SQLite's messages whose remedy is the same whatever the query.

const REMEDIES: [RegExp, string][] = [
  [
    /^misuse of (aliased )?aggregate|^aggregate functions are not allowed/,
    "An aggregate cannot stand in WHERE, in GROUP BY or inside another aggregate, and in ORDER BY it needs a grouped query. Use HAVING, or compute it in a subquery.",
  ],
  [
    /^misuse of (aliased )?window function/,
    "A window function can stand only in the result columns or ORDER BY. Compute it in a subquery and filter outside.",
  ],
  [
    /ORDER BY term does not match any column/,
    "After UNION, ORDER BY takes only a result column's name or number.",
  ],
  [
    /do not have the same number of result columns/,
    "Give every SELECT of the UNION the same number of columns.",
  ],
  [
    /^sub-select returns \d+ columns|^row value misused/,
    "A subquery or parenthesis used as a value must give one column.",
  ],
  [
    /should come after/,
    "To sort or limit one side of a UNION, wrap it: SELECT * FROM (SELECT … ORDER BY … LIMIT n).",
  ],
  [
    /^DISTINCT aggregates must have exactly one|^wrong number of arguments to function count/i,
    "Use one argument, or take SELECT DISTINCT a, b in a subquery and aggregate that.",
  ],
  [
    /^no such collation|^no query solution/,
    "The application that made this file supplies a collation that is missing here. Add COLLATE BINARY or NOCASE to the column.",
  ],
  [
    /^no such (module|tokenizer)/,
    "This table needs an extension that this server does not load. The other tables can be read.",
  ],
  [
    /^cannot join using column/,
    "USING needs the column on both sides. search_database gives the joins between two tables, through link tables too.",
  ],
  [/^malformed JSON/, "Some values are not JSON; guard with json_valid(column)."],
  [/^integer overflow/, "Use total() instead of sum(), or CAST to REAL."],
];

export function remedyFor(message: string): string | undefined {
  return REMEDIES.find(([pattern]) => pattern.test(message))?.[1];
}
