// Double quotes mean a name, except around a compared value or inside a stored view.
import { hasCode } from "../../errors.ts";
import { replaced } from "../../split/rewriting.ts";
import { endOf, parse } from "../../sql/parser.ts";
import { type QuotedWord, quotedWordsIn } from "../../sql/quoted_words.ts";
import { type Connection, DOUBLE_QUOTED_STRINGS } from "../ffi/connection.ts";
import type { Statement } from "../ffi/statement.ts";

const MOST_CHECKED_WORDS = 12;

/** Compiles SQL strictly, and then leniently if all that this reads as text is plainly meant so. */
export class QuoteRepair {
  #isLenient = false;

  constructor(readonly connection: Connection) {
    connection.configure(DOUBLE_QUOTED_STRINGS, false);
  }

  /** SQLite may compile a statement again while it runs, so call `end` only after that. */
  compile(sql: string, notices: string[]): Statement {
    try {
      return this.connection.prepare(sql);
    } catch (error) {
      const unknown = unknownColumn(error);
      const words = unknown === undefined ? undefined : wordsIn(sql);
      if (unknown === undefined || !words) throw error;
      this.#setLenient(true);
      const names = words.filter(({ mayBeText }) => !mayBeText);
      const failure = this.connection.compileErrorOf(pinned(sql, names));
      if (unknownColumn(failure) === unknown) throw error;
      // Its offset would point into SQL that the caller never wrote.
      if (failure && names.length > 0) delete failure.failure.offset;
      if (failure) throw failure;
      notices.push(this.#noticeOf(sql, words, unknown));
      return this.connection.prepare(sql);
    }
  }

  end(): void {
    this.#setLenient(false);
  }

  /** One query in seven gets this, so it is short. */
  #noticeOf(sql: string, words: QuotedWord[], unknown: string): string {
    const values = [...Map.groupBy(words.filter((one) => one.mayBeText), ({ node }) => node.name)];
    const texts = values.slice(0, MOST_CHECKED_WORDS)
      .filter(([name, uses]) =>
        name === unknown || this.connection.compileErrorOf(pinned(sql, uses))
      )
      .map(([name]) => `"${name}"`);
    if (values.length > MOST_CHECKED_WORDS) texts.push("…");
    return `No column ${texts.join(", ") || `"${unknown}" in a view`}: read as text.`;
  }

  #setLenient(isLenient: boolean): void {
    if (isLenient !== this.#isLenient) this.connection.configure(DOUBLE_QUOTED_STRINGS, isLenient);
    this.#isLenient = isLenient;
  }
}

/** Nothing if there may be some, but the parser cannot tell. */
function wordsIn(sql: string): QuotedWord[] | undefined {
  if (!sql.includes('"')) return [];
  const tree = parse(sql);
  return tree && quotedWordsIn(tree, sql);
}

/** Respells the words with backticks, which never fall back to text. */
function pinned(sql: string, words: QuotedWord[]): string {
  return replaced(
    sql,
    words.map(({ node }) => ({
      start: node.span.offset,
      end: endOf(node),
      text: `\`${node.name.replaceAll("`", "``")}\``,
    })),
  );
}

/** The name in a "no such column" error. Newer versions add a remark if it was double-quoted. */
function unknownColumn(error: unknown): string | undefined {
  if (!hasCode(error, "sql_error")) return;
  const match = /^no such column: (?:"(.*)" - should this be a string.*|(.*))$/s.exec(
    error.message,
  );
  return match?.[1] ?? match?.[2];
}
