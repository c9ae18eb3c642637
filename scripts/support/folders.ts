import { basename, join, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";

export const ROOT = resolve(import.meta.dirname!, "../..");

/** The public databases and queries, which are no part of the repository. */
export const DATA = resolve(Deno.env.get("SQLITE_MCP_DATA") ?? `${ROOT}/../shared/data`);

export function readJsonLines<T>(path: string): T[] {
  return Deno.readTextFileSync(path).split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

export function createDatabase(path: string, sql: string): string {
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; ${sql}`);
  database.close();
  return path;
}

/** A temporary folder that goes when its scope ends. */
export class Folder {
  readonly path = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "sqlite-mcp-" }));

  file(name: string): string {
    return join(this.path, name);
  }

  database(name: string, sql: string): string {
    return createDatabase(this.file(name), sql);
  }

  /** A writable copy of a file. */
  copy(source: string, name: string = basename(source)): string {
    Deno.writeFileSync(this.file(name), Deno.readFileSync(source));
    return this.file(name);
  }

  /** On Windows, a process that has closed its pipes holds its working directory a moment longer. */
  [Symbol.dispose](): void {
    for (const giveUpAt = Date.now() + 2_000;;) {
      try {
        return Deno.removeSync(this.path, { recursive: true });
      } catch (error) {
        if (Deno.build.os !== "windows" || Date.now() > giveUpAt) throw error;
      }
    }
  }
}
