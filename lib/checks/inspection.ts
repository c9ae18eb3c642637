// What a check works with: the query's model, its outcome, and a bounded way to ask the data.
import { computedBy } from "../query/lineage.ts";
import { currentCatalog } from "../catalog/catalog.ts";
import type { Graph } from "../catalog/graph.ts";
import { linksOf } from "../catalog/links.ts";
import { rowidSpan } from "../catalog/sampling.ts";
import { CacheKind } from "../databases/caches.ts";
import type { Database } from "../databases/database.ts";
import { LIMITS } from "../limits.ts";
import { isCall } from "../query/expressions.ts";
import type { Expression, Model, Scope } from "../query/model.ts";
import { type Comparison, comparisonsIn, comparisonsOfCase } from "../query/predicates.ts";
import { quoteTable } from "../schema/spelling.ts";
import type { Table } from "../schema/table.ts";
import type { SqlValue } from "../sql/values.ts";
import { setAsNewest } from "../system/recent.ts";

/** What running a query has shown. */
export interface Outcome {
  /** Of the whole result; null if it was not read to its end. */
  rowCount: number | null;
  /** Its first rows, as many as the tool has at hand. */
  rows(): unknown[][];
}

const LONGEST_TEXT_BYTES = 400;
const REPEATED_ON_LARGE_FILE_MS = 10;
const MOST_FACTS = 100;
const SAMPLED_VALUES = 300;

const FACTS = new CacheKind<{ version: string | null; bySql: Map<string, SqlValue[][]> }>(4);

/** The same array for as long as its fact is kept, so that what is made of it can be kept too. */
const SAMPLES = new WeakMap<SqlValue[][], SqlValue[]>();

export class Inspection {
  /** Every expression that the query computes, with its parts. */
  readonly parts: Expression[];
  readonly comparisons: Comparison[];
  #rows?: unknown[][];
  #facts?: Map<string, SqlValue[][]>;
  readonly #probed = new Map<string, SqlValue[][] | undefined>();

  constructor(
    readonly database: Database,
    readonly model: Model,
    readonly outcome: Outcome,
    readonly elapsedMs: number,
  ) {
    this.parts = computedBy(model);
    this.comparisons = this.parts.flatMap((
      part,
    ) => [...comparisonsIn(part), ...comparisonsOfCase(part)]);
  }

  get rows(): unknown[][] {
    return this.#rows ??= this.outcome.rows();
  }

  /** No rows, or the one row of zeros and NULLs that aggregates give for none. */
  get looksEmpty(): boolean {
    const { outcome: { rowCount }, model: { root } } = this;
    const mayBeZero = rowCount === 1 && (root.scopes[0].isAggregate || !root.scopes[0].from);
    return rowCount === 0 ||
      mayBeZero && (this.rows[0]?.every((value) => value === 0 || value === null) ?? false);
  }

  /** Whether there is time to do the query's own work once more. A probe has only one core. */
  get canRepeat(): boolean {
    const { elapsedMs, database } = this;
    return elapsedMs < database.deadline.remainingMs / 2 &&
      (elapsedMs < REPEATED_ON_LARGE_FILE_MS || !database.isLarge);
  }

  /** The rows of a probe, or nothing if it fails or runs out of its share of the time. */
  async probe(sql: string): Promise<SqlValue[][] | undefined> {
    this.database.deadline.throwIfAborted();
    if (this.#probed.has(sql)) return this.#probed.get(sql);
    const sliceMs = this.database.deadline.remainingMs / 2;
    const [{ rows, complete }] = await this.database.batch([
      { sql, sliceMs, textBytes: LONGEST_TEXT_BYTES },
    ]);
    return this.#probed.getOrInsert(sql, complete ? rows : undefined);
  }

  /** A probe of stored tables alone, whose answer is kept until one of the files changes. */
  async fact(sql: string): Promise<SqlValue[][] | undefined> {
    if (!this.#facts) {
      const [version, known] = [await versionOfAll(this.database), this.database.recall(FACTS)];
      this.#facts = version !== null && known?.version === version ? known.bySql : new Map();
      this.database.remember(FACTS, { version, bySql: this.#facts });
    }
    const rows = this.#facts.get(sql) ?? await this.probe(sql);
    if (rows) setAsNewest(this.#facts, sql, rows, MOST_FACTS);
    return rows;
  }

  /** About its number of rows; past `checkedRows`, only that it has more. */
  async sizeOf(table: Table): Promise<number> {
    const span = rowidSpan(table);
    const estimate = Number(span && (await this.fact(span))?.[0][0]);
    if (estimate <= LIMITS.checkedRows || span && estimate < 2 ** 31) return estimate;
    const some = `SELECT 1 FROM ${quoteTable(table)} LIMIT ${LIMITS.checkedRows + 1}`;
    return Number((await this.fact(`SELECT count(*) FROM (${some})`))?.[0][0] ?? Infinity);
  }

  async isLarge(table: Table): Promise<boolean> {
    return await this.sizeOf(table) > LIMITS.checkedRows;
  }

  /** Some values of an expression over a table's columns, without NULLs. */
  async sampleOf(table: Table, expression: string): Promise<SqlValue[]> {
    const rows = await this.fact(
      `SELECT v FROM (${
        firstValuesOf(table, expression)
      }) WHERE v IS NOT NULL AND v <> '' LIMIT ${SAMPLED_VALUES}`,
    );
    return rows ? SAMPLES.getOrInsertComputed(rows, () => rows.flat()) : [];
  }

  /** How the tables of this one's file join. */
  async graphAround(table: Table): Promise<Graph> {
    return (await linksOf(this.database.holding(table))).graph;
  }

  /** The scopes that can be run by themselves. */
  get standaloneScopes(): Scope[] {
    return this.model.scopes.filter(({ select }) => !select.isCorrelated && !select.isRecursive);
  }
}

/** It has the files' names, as a probe's SQL means something only with those. */
async function versionOfAll(database: Database): Promise<string | null> {
  const versions = await Promise.all(
    database.all.map(async (file) => [file.target.name, (await currentCatalog(file)).version]),
  );
  return versions.flat().includes(null) ? null : JSON.stringify(versions);
}

/** A SELECT of the expression as `v`, over the whole of a small table or the start of a large one. */
export function firstValuesOf(table: Table, expression: string): string {
  return `SELECT ${expression} AS v FROM ${quoteTable(table)} LIMIT ${LIMITS.checkedRows}`;
}

/** What the query sorts by, or takes the least or greatest of. */
export function orderedTermsOf({ model, parts }: Inspection): Expression[] {
  return [
    ...model.scopes.flatMap(({ select }) => select.orderBy.map(({ expression }) => expression)),
    ...parts.flatMap((part) => isCall(part, "min", "max") ? part.args : []),
  ];
}
