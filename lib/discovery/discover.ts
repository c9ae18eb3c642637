// The databases and CSV files that some places hold.
import { extname } from "node:path";
import { type Gate, isWalIndex, type Place } from "../databases/gate.ts";
import { hasDataFileName } from "../databases/paths.ts";
import { LIMITS } from "../limits.ts";
import { hasCsvName, hasDatabaseHeader, mayBeDatabase } from "../sqlite/file/kind.ts";
import type { Clock } from "./clock.ts";
import { type Visitor, walk } from "./walk.ts";

export interface Found {
  path: string;
  bytes: number;
}

export interface Discovery {
  /** SQLite files and then CSV files, each by path. */
  files: Found[];
  /** How many there are of each kind of thing that was left out. */
  leftOut: Map<string, number>;
}

export async function discover(places: Place[], gate: Gate, clock: Clock): Promise<Discovery> {
  const finder = new Finder(gate);
  for (const { path, isFolder } of places) if (!isFolder) finder.examine(path);
  await walk(places.filter(({ isFolder }) => isFolder).map(({ path }) => path), clock, finder);
  // Where there is no time for all, a hundred thousand pictures hide no odd database.
  const rarestFirst = [...finder.unlikely.values()].sort((a, b) => a.length - b.length);
  for (const path of rarestFirst.flat()) {
    if (clock.isUp) finder.leaveOut("files with other extensions, not opened in time");
    else finder.examine(path);
    if (clock.isPauseDue) await clock.pause();
  }
  const files = [finder.databases, finder.tables]
    .flatMap((kind) => kind.sort((a, b) => a.path < b.path ? -1 : 1));
  return { files, leftOut: finder.leftOut };
}

class Finder implements Visitor {
  readonly databases: Found[] = [];
  readonly tables: Found[] = [];
  /** By extension. */
  readonly unlikely = new Map<string, string[]>();
  readonly leftOut = new Map<string, number>();

  constructor(readonly gate: Gate) {}

  onFile(path: string): void {
    if (hasDataFileName(path)) this.examine(path);
    else if (!isWalIndex(path)) this.unlikely.getOrInsert(extname(path), []).push(path);
  }

  leaveOut(what: string): void {
    this.leftOut.set(what, (this.leftOut.get(what) ?? 0) + 1);
  }

  examine(path: string): void {
    const kind = hasCsvName(path) ? this.tables : this.databases;
    if (kind.length >= LIMITS.discoveredFiles) {
      return this.leaveOut(`files after the first ${kind.length} of a kind`);
    }
    let isLink = false;
    try {
      let info = Deno.lstatSync(path);
      // The gate comes first, so that nothing is learnt of what a link leads out to.
      if ((isLink = info.isSymlink)) info = Deno.statSync(this.gate.admit(path).path);
      if (kind === this.databases && !mayBeDatabase(info.size)) return;
      const target = this.gate.admit(path);
      if (kind === this.tables || hasDatabaseHeader(target)) kind.push({ path, bytes: info.size });
    } catch {
      this.leaveOut(isLink ? "links to no served file" : "files that could not be read");
    }
  }
}
