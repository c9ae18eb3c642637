import { grantedEnv, isGranted, LIBRARY_VARIABLE } from "./environment.ts";
import { messageOf } from "../errors.ts";

const OLDEST_VERSION = "3.37";

/** What each system's own library is called, what the package's is, and where to get another. */
const SYSTEMS: Record<string, { own: string; packaged: string; newer: string }> = {
  darwin: {
    own: "/usr/lib/libsqlite3.dylib",
    packaged: "libsqlite3.dylib",
    newer: "lib/libsqlite3.dylib of Homebrew's sqlite",
  },
  windows: {
    own: "winsqlite3.dll",
    packaged: "sqlite3.dll",
    newer: "the 64-bit sqlite3.dll from sqlite.org",
  },
  linux: {
    own: "libsqlite3.so.0",
    packaged: "libsqlite3.so",
    newer: "lib/libsqlite3.so of conda-forge's libsqlite",
  },
};
const system = SYSTEMS[Deno.build.os] ?? SYSTEMS.linux;

/** Where a bundle has a system's library. Workers load this file, and node:path is slow to load. */
export function packagedPath(bundle: string, { os, arch }: { os: string; arch: string }): string {
  const separator = Deno.build.os === "windows" ? "\\" : "/";
  return [bundle, "sqlite", `${os}-${arch}`, SYSTEMS[os]?.packaged].join(separator);
}

interface Library {
  path: string;
  origin: typeof LIBRARY_VARIABLE | "the package" | "the system";
}

let chosen: Library | undefined;

export function library(): Library {
  return chosen ??= chooseLibrary();
}

function chooseLibrary(): Library {
  const named = grantedEnv(LIBRARY_VARIABLE);
  if (named) return { path: named, origin: LIBRARY_VARIABLE };
  const path = import.meta.dirname && packagedPath(import.meta.dirname, Deno.build);
  return path && canLoad(path)
    ? { path, origin: "the package" }
    : { path: system.own, origin: "the system" };
}

/** Without a grant to read, this is the only way to learn whether it is there. */
function canLoad(path: string): boolean {
  try {
    Deno.dlopen(path, {});
    return true;
  } catch {
    return false;
  }
}

/** A worker shares connections with the main thread, which names it after the library to load. */
export function libraryPath(): string {
  return "WorkerGlobalScope" in globalThis ? self.name : library().path;
}

export function openLibrary<const S extends Deno.ForeignLibraryInterface>(
  symbols: S,
): Deno.DynamicLibrary<S>["symbols"] {
  // V8 keeps Deno's object as a hash table, in which each call would be looked up.
  return { ...Deno.dlopen(libraryPath(), symbols).symbols };
}

/** Something that SQL can use, and the first version of SQLite that has it. */
export interface Need {
  feature: string;
  version: string;
}

export function compareVersions(a: string, b: string): number {
  const [first, second] = [a, b].map((version) => version.split(".").map(Number));
  return first[0] - second[0] || first[1] - second[1];
}

let loadedVersion: string | undefined;

/** Such as "3.40.1". */
export function libraryVersion(): string {
  return loadedVersion ??= Deno.UnsafePointerView.getCString(
    openLibrary({ sqlite3_libversion: { parameters: [], result: "pointer" } })
      .sqlite3_libversion()!,
  );
}

export function isOlderThan(version: string): boolean {
  return compareVersions(libraryVersion(), version) < 0;
}

/** One sentence that says how to get a library of at least this version. */
export function remedyFor(version: string): string {
  const grant = isGranted({ name: "env", variable: LIBRARY_VARIABLE })
    ? ""
    : `, and add --allow-env=${LIBRARY_VARIABLE}`;
  return `Set ${LIBRARY_VARIABLE} to the full path of a library of version ${version} or newer ` +
    `(${system.newer})${grant}.`;
}

/** What is needed and how to get it, or nothing if the library is new enough. */
export function shortfallOf(need: Need | undefined): string | undefined {
  if (!need || !isOlderThan(need.version)) return;
  return `SQLite ${need.version} is needed for ${need.feature}, and this server has ` +
    `${libraryVersion()}. ${remedyFor(need.version)}`;
}

/** Throws, saying what to install, if the library is missing or too old. */
export function checkLibrary(): void {
  if (!isGranted({ name: "ffi" })) {
    throw new Error("Cannot load SQLite without FFI access. Add --allow-ffi, with no path.");
  }
  const remedy = remedyFor(OLDEST_VERSION);
  let version: string;
  try {
    version = libraryVersion();
  } catch (error) {
    const install = libraryPath() === SYSTEMS.linux.own
      ? " Or install libsqlite3-0 (Debian, Ubuntu) or sqlite-libs (Fedora)."
      : "";
    throw new Error(
      `Cannot load SQLite from "${libraryPath()}": ${messageOf(error)}\n${remedy}${install}`,
    );
  }
  if (isOlderThan(OLDEST_VERSION)) {
    throw new Error(`SQLite ${version} at "${libraryPath()}" is too old.\n${remedy}`);
  }
}
