import { posix } from "node:path";
import { WORKER_ENTRY, WORKER_MODULES } from "./worker_modules.ts";

const IMPORT = /(^import (?!type )[^;]*? from |await import\()"([^"]+)"/gm;

const urls = new Map<string, string>();

/** A blob URL for the module, with its imports pointed at their own blob URLs. */
function link(name: string): string {
  return urls.getOrInsertComputed(name, () => {
    const source = WORKER_MODULES[name];
    if (source === undefined) throw new Error(`Add "${name}" to lib/pool/worker_modules.ts.`);
    const linked = !name.endsWith(".ts") ? source : source.replace(IMPORT, (_, head, specifier) => {
      const isRelative = specifier.startsWith(".");
      return `${head}"${
        link(isRelative ? posix.join(posix.dirname(name), specifier) : specifier)
      }"`;
    });
    const type = name.endsWith(".ts") ? "application/typescript" : "text/javascript";
    return URL.createObjectURL(new Blob([linked], { type }));
  });
}

export function workerUrl(): string {
  return link(WORKER_ENTRY);
}
