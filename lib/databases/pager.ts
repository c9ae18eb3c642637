import { LIMITS } from "../limits.ts";
import { keptBytes, type Page, RESULT_CHANGED } from "../sqlite/page_reply.ts";
import type { PageRequest, PageRun } from "../sqlite/read_pages.ts";
import type { Database } from "./database.ts";

/** A client's place in a result: `pages[0]` is the page that it was given last. */
interface Bookmark extends PageRun {
  number: number;
  bytes: number;
  usedAt: number;
}

export interface FoundPage {
  page: Page;
  columns: string;
  rowCount: number | null;
}

/** Hands out pages, from the run that gave the one before whenever that run read far enough. */
export class Pager {
  /** The least recently used comes first. */
  readonly #bookmarks = new Map<string, Bookmark>();
  #bytes = 0;
  #sweepTimer?: ReturnType<typeof setTimeout>;

  async find(client: string, database: Database, request: PageRequest): Promise<FoundPage> {
    const { sql, params, pageSize, budget } = request;
    const key = JSON.stringify([client, database.target.realPath, sql, params, pageSize, budget]);
    const earlier = this.#take(key);
    const ahead = earlier ? request.page - earlier.number : 0;
    const isKept = earlier && ahead > 0 && ahead < earlier.pages.length;
    const run = isKept
      ? { ...earlier, pages: earlier.pages.slice(ahead) }
      : await database.readPages(request);

    let page = run.pages[0];
    if (page.hasMore) this.#keep(key, run, request.page);
    if (!isKept && ahead === 1 && !isSamePage(earlier!.pages[0], run.previous)) {
      page = { ...page, notices: [...page.notices, RESULT_CHANGED] };
    }
    return { page, columns: run.columns, rowCount: run.rowCount };
  }

  #take(key: string): Bookmark | undefined {
    const bookmark = this.#bookmarks.get(key);
    this.#bookmarks.delete(key);
    this.#bytes -= bookmark?.bytes ?? 0;
    return bookmark;
  }

  #keep(key: string, { columns, pages, rowCount }: PageRun, number: number): void {
    this.#take(key);
    const bytes = pages.reduce((sum, page) => sum + keptBytes(page), key.length);
    for (const oldest of this.#bookmarks.keys()) {
      if (this.#bytes + bytes <= LIMITS.readAheadBytes) break;
      this.#take(oldest);
    }
    this.#bookmarks.set(key, { columns, pages, rowCount, number, bytes, usedAt: Date.now() });
    this.#bytes += bytes;
    this.#sweepTimer ??= setTimeout(() => this.#sweep(), LIMITS.readAheadLifeMs);
  }

  #sweep(): void {
    this.#sweepTimer = undefined;
    for (const [key, { usedAt }] of this.#bookmarks) {
      const lifeLeftMs = usedAt + LIMITS.readAheadLifeMs - Date.now();
      if (lifeLeftMs > 0) {
        this.#sweepTimer = setTimeout(() => this.#sweep(), lifeLeftMs);
        return;
      }
      this.#take(key);
    }
  }
}

function isSamePage(one: Page, other: Page | undefined): boolean {
  return one.offset === other?.offset && one.rows === other.rows;
}
