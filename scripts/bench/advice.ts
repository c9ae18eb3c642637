// explain_sql's advice beside that of the sqlite3 shell's .expert, and its estimates beside the clock.
import { DatabaseSync } from "node:sqlite";
import { type Json, Session } from "../support/session.ts";
import { ADVICE_QUERIES } from "./advice_queries.ts";
import { figure, geometricMean, percent, table } from "./report.ts";
import { bigDatabase, copyOf, ourCommand, publicCopy, shell, WORKSPACE } from "./workspace.ts";

/** Closer than this, two timings of a quick query cannot be told apart. */
const [NOISE_RATIO, NOISE_MS] = [1.5, 0.1];

export async function benchAdvice(): Promise<void> {
  const gains: { ours: number; expert: number; isAsGood: boolean }[] = [];
  const errors: number[] = [];
  let [served, leftAlone] = [0, 0];
  for (
    const [name, path] of [["big", copyOf(bigDatabase(), "advice")], [
      "sakila",
      publicCopy("sakila.db"),
    ]] as const
  ) {
    await using session = await Session.start(ourCommand([path], ["--timeout-ms", "120000"]));
    using owner = new DatabaseSync(path);
    const timeWith = async (sql: string, indexes: string[]): Promise<number> => {
      for (const index of indexes) owner.exec(index);
      const times: number[] = [];
      while (times.length < 2 || times.length < 7 && times[0] < 20) {
        times.push((await session.call("explain_sql", { sql, analyze: true })).analysis.ms);
      }
      for (const index of indexes) owner.exec(`DROP INDEX ${index.split(" ")[2]}`);
      return Math.max(0.01, Math.min(...times));
    };

    const queries = ADVICE_QUERIES[name];
    for (const sql of [...queries.open, ...queries.served]) {
      const { estimate, suggested_indexes = [] } = await session.call("explain_sql", { sql });
      const ourIndexes = suggested_indexes.map(({ create_sql }: Json) => create_sql);
      const before = await timeWith(sql, []);
      errors.push(Math.max(estimate.ms / before, before / estimate.ms));
      if (queries.served.includes(sql)) {
        served++;
        leftAlone += Number(ourIndexes.length === 0);
        if (Deno.env.has("VERBOSE")) console.error(sql, estimate.ms, before, ourIndexes.join());
        continue;
      }
      const expertIndexes = shell(WORKSPACE, "sqlite3", "-readonly", path, ".expert", sql).match(
        /^CREATE INDEX .*/gm,
      ) ?? [];
      const times = [];
      for (const indexes of [ourIndexes, expertIndexes]) {
        times.push(indexes.length > 0 ? await timeWith(sql, indexes) : before);
      }
      const [ours, expert] = times;
      gains.push({
        ours: before / ours,
        expert: before / expert,
        isAsGood: ours <= expert * NOISE_RATIO + NOISE_MS,
      });
      if (Deno.env.has("VERBOSE")) {
        console.error(
          sql,
          estimate.ms,
          before,
          ours,
          expert,
          ourIndexes.join(),
          "|",
          expertIndexes.join(),
        );
      }
    }
  }
  const row = table("explain_sql", "", "measured");
  const meanOf = (who: "ours" | "expert"): string =>
    `${figure(geometricMean(gains.map((gain) => gain[who])))}×`;
  row(
    "speed-up from the advice, geometric mean: ours, .expert's",
    `${meanOf("ours")}, ${meanOf("expert")}`,
  );
  row(
    "queries where ours helps as much as .expert's",
    percent(gains.filter(({ isAsGood }) => isAsGood).length, gains.length),
  );
  row("served queries that get no advice", percent(leftAlone, served));
  for (const factor of [10, 3]) {
    row(
      `time estimates within a factor of ${factor}`,
      percent(errors.filter((error) => error <= factor).length, errors.length),
    );
  }
}
