// A query recast to be read in rowid ranges of one table. lib/split makes and judges these.

/** The SQL functions through which a merge reads the groups: how many, a rowid or an extreme, a sum. */
export const PART_FUNCTIONS = ["part_count", "part_cell", "part_sum", "part_avg"];
export const [PART_COUNT, PART_CELL, PART_SUM, PART_AVG] = PART_FUNCTIONS;
/** The places of the sums that every group has, and of the first that a fold names. */
export const [ROW_COUNT, DISTINCT_VALUES, OWN_SUMS] = [0, 1, 2];
/** What a merge calls its parts, by where its SELECT starts. */
export const partsAt = (offset: number): string => `#parts${offset}`;

/** Parameters that get their values as it runs: a range's ends. */
export const [FIRST, LAST] = [":first", ":last"];
/** Where the ranges are shares of a value: which one a range is, and the values between them. */
export const SHARE = ":share";
export const PIVOTS = [":low", ":middle", ":high"];

/** The SQL here calls each of the query's parameters by where it stands. */
export const parameterAt = (offset: number): string => `:p${offset}`;

/** How the rows of a part become groups. The numbers are columns of the part. */
export interface Fold {
  /** Rows that agree in these, to the type and the byte, are one group. */
  keys: number[];
  /** These name the row that stands for a group: its first, or that of its first extreme. */
  rowids: number[];
  showsExtreme: boolean;
  sums: number[];
  /** `sign` is 1 for the greatest value and -1 for the least. */
  extremes: { column: number; sign: number }[];
  /** Its distinct values are counted. */
  distinct?: number;
}

/** Other SQL for a piece of the query's text. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

export interface Splits {
  /** Each reads one SELECT of the query, and a SELECT may have several. */
  ways: Split[];
  /** Further parameters, each with the expression that gives its value once for all ranges. */
  constants: Record<string, string>;
  /** They put those, and the names of its own parameters, into the query's text. */
  bindings: Replacement[];
}

export interface Split {
  /** Where the SELECT lies in the query's text. */
  start: number;
  end: number;
  /** The table that is read in ranges, as SQL, and a name for its rowid. */
  table: string;
  rowid: string;
  /** What the query calls that table, and all the tables of its FROM clause. */
  label: string;
  labels: string[];
  /** The split SELECT is the statement itself. */
  isRoot: boolean;
  /** `rows` is a SELECT with no aggregate, and `total` one with no GROUP BY. */
  gives: "rows" | "groups" | "total";
  /** The result would show it if rows were read in another order. */
  showsRowOrder: boolean;
  /** Fewer than all of its rows may be asked for. */
  mayStopEarly: boolean;
  /** A range takes a share of the values that are counted, and not of the rows. */
  isShared: boolean;
  /** More workers would only slow each other. */
  isSolitary: boolean;
  /** The most groups that a range can give. */
  mostRangeGroups: number;

  /** Counts the rows of a range, and those of them that no index would skip. */
  reach: string;
  /** What each range runs. */
  part: string;
  fold: Fold;
  /** The shared value or else the first key, for each row between two rowids. */
  sample?: string;
  /** The SELECT, reading the parts. */
  merge: string;
  /** The same for when an index gives the groups, if the order that it gives them in is known. */
  mergeAsIndexed?: string;
  /** The SELECT without ranges, sorting the table into the very order of that index. */
  scanAsIndexed?: string;

  /** Set by tests: ranges have about so many rows, and are used however small the gain. */
  forcedRows?: number;
}
