import { ToolError } from "../errors.ts";
import { FILE_CHANGED, type Page, RESULT_CHANGED } from "../sqlite/encode/page_reply.ts";
import { keyOf } from "../sqlite/file/target.ts";
import type { PageRequest, PageRun } from "../sqlite/operations/read_pages.ts";
import { type Bookmark, Bookmarks } from "./bookmarks.ts";
import type { Database } from "./database.ts";

export interface FoundPage {
  page: Page;
  columns: string;
  rowCount: number | null;
}

/**
 * Hands out pages, from the run that gave the one before whenever that run read far enough. A page
 * from another run says so, unless it fits those that the client has.
 */
export class Pager {
  readonly #bookmarks = new Bookmarks();

  async find(client: string, database: Database, request: PageRequest): Promise<FoundPage> {
    const { sql, params, page: number, pageSize, budget } = request;
    const query = JSON.stringify([client, keyOf(database.targets), sql, params, budget]);
    const earlier = number > 1 ? this.#continued(query, pageSize) : undefined;
    const ahead = number - (earlier?.number ?? 0);
    let run: PageRun;
    let isBreak: boolean;
    let notice: string | false;
    if (earlier?.run?.pages[ahead]) {
      run = { ...earlier.run, pages: earlier.run.pages.slice(ahead) };
      isBreak = ahead === 0 && earlier.isBreak;
      notice = await database.stamp() !== run.stamp && FILE_CHANGED;
    } else {
      run = await database.run("readPages", request);
      isBreak = number > 1 && !await continues(run, number, earlier);
      notice = false;
    }
    if (isBreak) notice = RESULT_CHANGED;

    const [page] = run.pages;
    if (page.hasMore || number > 1) {
      const { stamp } = run;
      const bookmark = { number, digest: await digestOf(page), stamp, isBreak, usedAt: Date.now() };
      this.#bookmarks.set(query, pageSize, { ...bookmark, run: { ...run, previous: undefined } });
    } else this.#bookmarks.delete(query);
    return {
      page: notice ? { ...page, notices: [...page.notices, notice] } : page,
      columns: run.columns,
      rowCount: run.rowCount,
    };
  }

  /** Pages are counted in one size: page 2 of 10 rows would not start where page 1 of 5 ended. */
  #continued(query: string, pageSize: number): Bookmark | undefined {
    const bySize = this.#bookmarks.of(query);
    if (!bySize || bySize.has(pageSize)) return bySize?.get(pageSize);
    const used = [...bySize.keys()].at(-1);
    throw new ToolError(
      "invalid_argument",
      `The earlier pages of this query had page_size ${used}, so this one would skip or repeat rows.`,
      { hint: `Keep page_size ${used}, or start again from page 1 with ${pageSize}.` },
    );
  }
}

/** Whether a new run's page fits the one that the client was given last. */
async function continues(run: PageRun, number: number, earlier?: Bookmark): Promise<boolean> {
  if (run.isRandom) return false;
  if (!earlier) return true;
  const shared = [run.pages[0], run.previous][number - earlier.number];
  return shared ? await digestOf(shared) === earlier.digest : run.stamp === earlier.stamp;
}

async function digestOf({ offset, rows }: Page): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(rows));
  return `${offset}:${new Uint8Array(digest).toHex()}`;
}
