import type { Burden } from "./burden.ts";
import type { Cost } from "./cost.ts";

/** Below this many rows touched, a step is over before anyone would notice. */
const NOTABLE_ROWS = 10_000;
const MOST_WARNINGS = 6;

/** Two significant digits: an estimate deserves no more. */
export function roughly(value: number): number {
  return Number(Math.min(value, 1e18).toPrecision(2));
}

function describe({ kind, subject, rows, times }: Burden): string {
  const [count, repeats, all] = [rows, times, rows * times].map((n) =>
    roughly(Math.ceil(n)).toLocaleString("en-US")
  );
  switch (kind) {
    case "scan":
      return `Full scan of ${subject} (about ${count} rows).`;
    case "repeated scan":
      return `Full scan of ${subject} (about ${count} rows), repeated for each of ${repeats} outer rows.`;
    case "cross join":
      return `Cross join: each of ${repeats} rows is paired with all ${count} of ${subject}. Is a join condition missing?`;
    case "automatic index":
      return `An automatic index on ${subject} (about ${count} rows) is built on every run.`;
    case "sort":
      return `About ${count} rows are sorted for ${subject}.`;
    case "lookups":
      return `About ${all} rows of ${subject} are looked up by index.`;
    case "recursion":
      return "A recursive query, whose length cannot be estimated. Does it have a condition that ends it?";
  }
}

/** Costliest first. */
export function warningsOf({ burdens }: Cost): string[] {
  const notable = burdens.filter(({ kind, rows, times }) => {
    if (kind === "cross join") return rows > 1 && rows * times >= NOTABLE_ROWS / 10;
    if (kind === "automatic index") return rows >= NOTABLE_ROWS / 100;
    return kind === "recursion" || kind !== "lookups" && rows * times >= NOTABLE_ROWS;
  });
  return [...new Set(notable.map(describe))].slice(0, MOST_WARNINGS);
}

/** The step most likely to have used up the time. */
export function mainCause({ burdens }: Cost): string | undefined {
  const burden = burdens.find(({ kind }) => kind === "recursion") ?? burdens[0];
  return burden && describe(burden);
}
