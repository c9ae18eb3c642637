// conda-forge's SQLite for every system. These builds have no ICU, and need only the C library.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagedPath } from "../../lib/system/library.ts";
import { ROOT } from "./folders.ts";

const BUILDS = [{
  system: { os: "linux", arch: "x86_64" },
  platform: "linux-64",
  version: "3.54.1=h0737f62_100",
  file: "lib/libsqlite3.so.0",
  sha256: "33e8087aa15d2c337a7508dd559d472ff96ba0061a2d6fc0dfa90810125642eb",
}, {
  system: { os: "linux", arch: "aarch64" },
  platform: "linux-aarch64",
  version: "3.51.2=h022381a_0",
  file: "lib/libsqlite3.so.0",
  sha256: "646a2099f0581b471932193e833305f7578957d70e1b51c6d562909d1d92f20a",
}, {
  system: { os: "darwin", arch: "x86_64" },
  platform: "osx-64",
  version: "3.53.0=h77d7759_0",
  file: "lib/libsqlite3.3.53.0.dylib",
  sha256: "f1a3c584b64bd5796f48efc52a2f55c9234a3d9128eeb688188f92514e0614dd",
}, {
  system: { os: "darwin", arch: "aarch64" },
  platform: "osx-arm64",
  version: "3.53.0=h1b79a29_0",
  file: "lib/libsqlite3.3.53.0.dylib",
  sha256: "8bf9ff7466d0e404dcb6e9f8eeef9fb3d8db2b54b1feebc126d6c4bf0748880a",
}, {
  system: { os: "windows", arch: "x86_64" },
  platform: "win-64",
  version: "3.53.4=hf5d6505_1",
  file: "Library/bin/sqlite3.dll",
  sha256: "9519340d2ede13b05cd889605e3a46cc6bde702f266061266e22c18a0951a04e",
}];

type Build = typeof BUILDS[number];

/** The library's path, once it has been fetched into .tools. */
function fetched({ platform, version, file }: Build): string {
  const prefix = join(ROOT, ".tools", "sqlite", `${platform}-${version}`);
  if (existsSync(join(prefix, file))) return join(prefix, file);
  const { success, stderr } = new Deno.Command("micromamba", {
    args: [
      ...["create", "--yes", "--no-deps", "--prefix", prefix, "--platform", platform],
      ...["--override-channels", "--channel", "conda-forge", `libsqlite=${version}`],
    ],
    // The oldest systems that these builds allow. Only the system that it runs on is known to it.
    env: { CONDA_OVERRIDE_OSX: "11.0", CONDA_OVERRIDE_GLIBC: "2.17" },
  }).outputSync();
  if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
  return join(prefix, file);
}

/** Puts each library where a bundle in this folder looks for it. Says why, if it cannot. */
export function addSqliteLibraries(folder: string): string | undefined {
  let paths: string[];
  try {
    paths = BUILDS.map(fetched);
  } catch (error) {
    return error instanceof Deno.errors.NotFound ? "micromamba is not installed" : `${error}`;
  }
  for (const [at, { system, sha256 }] of BUILDS.entries()) {
    const bytes = Deno.readFileSync(paths[at]);
    if (createHash("sha256").update(bytes).digest("hex") !== sha256) {
      throw new Error(`"${paths[at]}" is not the library that is pinned.`);
    }
    const target = packagedPath(folder, system);
    Deno.mkdirSync(dirname(target), { recursive: true });
    Deno.writeFileSync(target, bytes);
  }
}
