// The checks that open a database. Loading this binds the SQLite library.
import { catalogOf } from "../catalog/catalog.ts";
import { Caches } from "../databases/caches.ts";
import { nameDatabases } from "../databases/connections.ts";
import type { Database } from "../databases/database.ts";
import type { Gate } from "../databases/gate.ts";
import { hasDataFileName } from "../databases/paths.ts";
import { Reading } from "../databases/reading.ts";
import { hasCode, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { Deadline } from "../pool/deadline.ts";
import { Pool } from "../pool/pool.ts";
import { tokenize } from "../sql/tokens.ts";
import type { Options } from "./options.ts";

const ONE_EACH = "Give each table or column its own --hide.";

/** Prints how a test went, and gives whether it passed. */
export type Check = (subject: string, test: () => string | Promise<string>) => Promise<boolean>;

interface Access {
  gate: Gate;
  pool: Pool;
}

async function withDatabase<T>(
  path: string,
  { gate, pool }: Access,
  ms: number,
  work: (database: Database) => Promise<T>,
): Promise<T> {
  using deadline = new Deadline(ms);
  const reading = new Reading({ pool, caches: new Caches() }, { account: pool }, deadline);
  return await reading.perform(() => work(reading.open(gate.admit(path))));
}

/** A misspelt rule would leave the data open while its owner believes it hidden. */
export async function checkHideRules(
  { hide, timeoutMs }: Options,
  paths: string[],
  access: Access,
): Promise<void> {
  if (hide.length === 0) return;
  // With no database to try them on, rules are trusted unless they look mistaken.
  let unmatched = paths.length > 0 ? hide : hide.filter(mayBeList);
  const remarks: string[] = [];
  for (const path of paths) {
    try {
      const { hidden } = await withDatabase(
        path,
        access,
        Math.max(timeoutMs, LIMITS.timeoutMs),
        (database) => database.run("describeFile", null),
      );
      unmatched = unmatched.filter((rule) => hidden!.unmatched.includes(rule));
    } catch (error) {
      // As the b of `--hide a b` would be.
      const isStray = hasCode(error, "not_found", "permission_denied") && !hasDataFileName(path);
      if (isStray) throw new Error(`${error.message} ${ONE_EACH}`);
      remarks.push(messageOf(error));
    }
  }
  if (unmatched.length === 0) return;
  if (unmatched.some(mayBeList)) {
    remarks.push(ONE_EACH, "Put a name with a comma in double quotes.");
  }
  const fault = `--hide ${unmatched.join(", ")} matches no table or column in the databases named.`;
  throw new Error([fault, ...remarks].join(" "));
}

function mayBeList(rule: string): boolean {
  return tokenize(rule).some(({ kind, text }) => kind !== "quoted" && /[,，、]/.test(text));
}

/** The part of `doctor` that needs a library. */
export async function checkDatabases(options: Options, gate: Gate, check: Check): Promise<void> {
  const { notesDir } = options;
  const access = { gate, pool: new Pool({ hide: options.hide }) };
  const databases = nameDatabases(options.paths);
  for (const [id, path] of databases) {
    const isReadable = await check(
      `database ${id}`,
      () =>
        withDatabase(path, access, options.timeoutMs, async (database) => {
          const catalog = await catalogOf(database);
          const tables = await catalog.describe(database, catalog.select(undefined, true));
          const problems = tables.flatMap(({ name, problem }) =>
            problem ? `\n${name}: ${problem}` : []
          );
          return `${tables.length} tables and views in ${path}${problems.slice(0, 10).join("")}`;
        }),
    );
    if (!notesDir || !isReadable) continue;
    const { notesStatus } = await import("../notes/status.ts");
    await check(
      `notes of ${id}`,
      () => withDatabase(path, access, options.timeoutMs, (one) => notesStatus(one, notesDir)),
    );
  }
  for (const folder of new Set(options.paths).difference(new Set(databases.values()))) {
    await check("folder", () => `the agent may open any database in ${folder}`);
  }
  if (options.hide.length === 0) return;
  await check("hide", async () => {
    await checkHideRules(options, [...databases.values()], access);
    return databases.size > 0 ? "every rule matches" : "name a database to have the rules tried";
  });
}
