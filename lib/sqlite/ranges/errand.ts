import type { Range } from "../../split/ranges.ts";
import { FIRST, type Fold, LAST, SHARE } from "../../sql/split.ts";
import type { Query } from "../../sql/values.ts";
import type { Statement } from "../ffi/statement.ts";
import { Groups, type Part } from "../fold/groups.ts";

/** What there is to read: a query to run on each range, and how to fold its rows. */
export interface Errand {
  part: Query;
  fold: Fold;
  ranges: Range[];
  /** With more, the query is better run whole. */
  mostGroups: number;
}

export function moveTo(statement: Statement, range: Range): void {
  const names = statement.parameterNames();
  statement.reset();
  range.forEach((value, at) => statement.bind(names.indexOf([FIRST, LAST, SHARE][at]) + 1, value!));
}

/** `statement` is the errand's part. */
export function readRange(
  statement: Statement,
  { fold, ranges, mostGroups }: Errand,
  at: number,
): Part {
  moveTo(statement, ranges[at]);
  return Groups.partOf(statement, fold, mostGroups);
}
