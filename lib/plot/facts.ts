// What a query says of its result, as plain data.
import type { Labelling } from "../query/labels.ts";

export interface Origin extends Partial<Labelling> {
  /** A grouping column is a dimension, and an aggregate a measure. */
  role?: "dimension" | "measure";
  /** What sort of amount it is, if its values may be added. `plain` is that of a single row. */
  amount?: "count" | "sum" | "plain" | "constant";
  /** Its place in the result, and those of the earlier amounts that count some of the same. */
  place?: number;
  overlaps?: number[];
  /** The branches of a UNION count some of the same. */
  repeats?: boolean;
  /** Its rows come sorted by its own values, or as they are stored, unless the query chose otherwise. */
  order?: "sorted" | "stored";
  /** Its stored column is declared to hold numbers. */
  isDeclaredNumber?: boolean;
  /** The name and type of the stored column whose unit it has. */
  storedAs?: string;
  /** The same for the columns of one item of a FROM clause. */
  source?: string;
  /** The format that strftime wrote it in. */
  pattern?: string;
}

export interface QueryFacts {
  /** One for each column, or none if the query could not be followed. */
  origins: Origin[];
  /** It is known to have no aggregate at all. */
  isRaw: boolean;
  isOrdered: boolean;
  limit?: number;
}

/** Only amounts of one sort add up to anything. */
export function commonAmount(amounts: Origin["amount"][]): Origin["amount"] {
  const sorts = new Set(amounts.filter((amount) => amount !== "constant"));
  return sorts.size > 1 ? undefined : sorts.size === 0 ? "constant" : [...sorts][0];
}
