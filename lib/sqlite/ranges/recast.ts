// A query's text as it is to run, while one of its SELECTs after another is replaced.
import { replaced } from "../../split/rewriting.ts";
import { valuesByToken } from "../../sql/parameters.ts";
import type { PlanStep } from "../../sql/plan_steps.ts";
import {
  FIRST,
  LAST,
  parameterAt,
  type Replacement,
  SHARE,
  type Split,
  type Splits,
} from "../../sql/split.ts";
import { tokenize } from "../../sql/tokens.ts";
import type { Query, SqlValue } from "../../sql/values.ts";
import { planSteps } from "../ffi/query_plan.ts";
import { withGroups } from "../fold/functions.ts";
import type { Groups } from "../fold/groups.ts";
import type { Read } from "../guard/guard.ts";
import type { Reader } from "../job/reader.ts";
import { firstRow } from "./survey.ts";

const LIGHT_MERGE_GROUPS = 2_000;
/** Groups stay in memory to the end, so past this many no further SELECT is read. */
const FULL_AT_GROUPS = 100_000;
const TRIAL_MS = 10;

/** What is known of a query once it has compiled. */
export interface Compiled extends Omit<Read, "statement"> {
  names: string;
  plan: PlanStep[];
}

/** Other SQL for a SELECT, and the plan of the query with it. */
export interface Proposal extends Replacement {
  plan: PlanStep[];
}

export function compiled(reader: Reader, query: Query): Compiled {
  return reader.inspect(query, ({ statement, findings, notices }) => ({
    findings,
    notices,
    names: JSON.stringify(statement.columnNames()),
    plan: planSteps(reader.guard.connection, query),
  }));
}

export class Recast {
  readonly values = new Map<string, SqlValue>([[FIRST, 0], [LAST, 0], [SHARE, 0]]);
  readonly notices: string[] = [];
  readonly #whole: Compiled;
  readonly #accepted: Proposal[] = [];
  readonly #groups = new Map<number, Groups>();
  #isLight = false;

  constructor(readonly reader: Reader, readonly query: Query, readonly splits: Splits) {
    this.#whole = compiled(reader, query);
    for (const [{ start }, value] of valuesByToken(tokenize(query.sql), query.params)) {
      this.values.set(parameterAt(start), value);
    }
  }

  get plan(): PlanStep[] {
    return (this.#accepted.at(-1) ?? this.#whole).plan;
  }

  /** False if one is a whole real, which would be bound as an integer. */
  readConstants(): boolean {
    const entries = Object.entries(this.splits.constants);
    if (entries.length === 0) return true;
    const typed = entries.map(([, constant]) => `${constant}, typeof(${constant})`);
    const row = firstRow(this.reader, this.bound(`SELECT ${typed}`));
    return entries.every(([name], at) => {
      const [value, type] = row.slice(2 * at);
      this.values.set(name, value);
      return type !== "real" || !Number.isInteger(value);
    });
  }

  bound(sql: string): Query {
    const names = tokenize(sql).filter(({ kind }) => kind === "parameter").map(({ text }) => text);
    return { sql, params: Object.fromEntries(names.map((name) => [name, this.values.get(name)!])) };
  }

  get isFull(): boolean {
    return this.#groups.values().reduce((sum, { places }) => sum + places.length, 0) >
      FULL_AT_GROUPS;
  }

  /** Whether it has been replaced, or a SELECT in it or around it. */
  hasTouched({ start, end }: Split): boolean {
    return this.#accepted.some((one) => one.start < end && one.end > start);
  }

  /** Nothing if the query would name its columns otherwise. */
  propose({ start, end }: Split, text: string): Proposal | undefined {
    const { names, plan } = compiled(this.reader, this.#with({ start, end, text }));
    return names === this.#whole.names ? { start, end, text, plan } : undefined;
  }

  /** True if the query soon ends without coming to this merge, which would fail for want of groups. */
  endsWithout(merge: Proposal): boolean | undefined {
    const { reader } = this;
    const toEnd = ({ statement }: Read): boolean => {
      while (statement.step());
      return true;
    };
    const query = { ...this.#with(merge), isLight: true };
    return withGroups(this.#groups, () => reader.within(TRIAL_MS, () => reader.run(query, toEnd)));
  }

  accept(split: Split, proposal: Proposal, groups?: Groups): void {
    this.#accepted.push(proposal);
    if (!groups) return;
    this.#groups.set(split.start, groups);
    this.#isLight = split.isRoot && groups.places.length <= LIGHT_MERGE_GROUPS;
  }

  run<T>(use: (read: Read) => T): T {
    if (this.#accepted.length === 0) return this.reader.run(this.query, use);
    const query = { ...this.#with(), isLight: this.#isLight };
    const [{ findings }, notices] = [this.#whole, [...this.#whole.notices, ...this.notices]];
    return withGroups(
      this.#groups,
      () => this.reader.run(query, ({ statement }) => use({ statement, findings, notices })),
    );
  }

  #with(...more: Replacement[]): Query {
    return this.bound(
      replaced(this.query.sql, [...this.#accepted, ...more, ...this.splits.bindings]),
    );
  }
}
