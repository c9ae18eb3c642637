// This server beside the others, on the same files, with literals that change from call to call.
import { ok } from "node:assert";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DATA } from "../support/folders.ts";
import { residentMb } from "../support/process_usage.ts";
import type { Json } from "../support/session.ts";
import { type Contender, installPeers, OURS } from "./contenders.ts";
import { figure, geometricMean, median, table, timed } from "./report.ts";
import type { Wire } from "./wire.ts";
import { bigDatabase, copyOf } from "./workspace.ts";

type Work = [name: string, calls: number, sql: (n: number) => string];

const LIGHT: Work[] = [
  ["one row by key", 3000, (n) => `SELECT * FROM film WHERE film_id = ${n % 1000 + 1}`],
  ["100 films", 600, (n) => `SELECT * FROM film WHERE film_id > ${n % 900} LIMIT 100`],
  ["1,000 films", 120, (n) => `SELECT * FROM film WHERE film_id > -${n}`],
  ["16,044 rentals", 24, (n) => `SELECT * FROM rental WHERE rental_id + 0 > -${n}`],
  [
    "three-table join",
    600,
    (n) =>
      `SELECT c.name, count(*) AS films, avg(f.length) AS minutes FROM film f JOIN film_category USING (film_id)
     JOIN category c USING (category_id) WHERE f.film_id <> ${n} GROUP BY c.name ORDER BY c.name`,
  ],
];

const HEAVY: Work[] = [
  [
    "group by status",
    6,
    (n) =>
      `SELECT status, count(*) AS n, sum(amount) AS total FROM orders WHERE id <> ${n} GROUP BY status`,
  ],
  [
    "group by month",
    6,
    (n) =>
      `SELECT substr(placed, 1, 7) AS month, avg(amount) AS mean FROM orders WHERE id <> ${n} GROUP BY month`,
  ],
  [
    "sort",
    6,
    (n) => `SELECT id, amount FROM orders ORDER BY amount DESC, id LIMIT 20 OFFSET ${100_000 + n}`,
  ],
  [
    "join",
    6,
    (n) =>
      `SELECT country, sum(amount) AS total FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.id <> ${n} GROUP BY country`,
  ],
  ["count distinct", 6, (n) => `SELECT count(DISTINCT placed) AS n FROM orders WHERE id <> ${n}`],
  ["LIKE scan", 6, (n) => `SELECT count(*) AS n FROM orders WHERE note LIKE '%3${n % 10}3939%'`],
];

/** Servers differ in the order of an object's keys, in how they print dates, and in float sums. */
function checkAgreement(name: string, ours: Json[][], theirs: Json[][]): void {
  const plain = (rows: Json[][]): string =>
    JSON.stringify(
      rows.map((row) =>
        row.map((cell) =>
          typeof cell === "number"
            ? String(Number(cell.toPrecision(9)))
            : String(cell).replace(/(?<=\d)T(\d\d:\d\d:\d\d)Z$/, " $1")
        ).sort()
      ),
    );
  ok(
    ours.length > 0 && plain(ours) === plain(theirs),
    `${name} disagrees: ${plain(theirs).slice(0, 300)}`,
  );
}

/** Each takes a turn at a third of the calls, three times, so that drift in the machine hits all. */
async function medians(
  contenders: Contender[],
  wires: Wire[],
  [, calls, sql]: Work,
): Promise<number[]> {
  const times = contenders.map((): number[] => []);
  for (let round = 0; round < 3; round++) {
    let ours: Json[][] = [];
    for (const [at, contender] of contenders.entries()) {
      let result: Json;
      for (let call = 0; call < calls / 3; call++) {
        const [ms, answer] = await timed(() =>
          contender.query(wires[at], sql(round * calls + call + 1))
        );
        times[at].push(ms);
        result = answer;
      }
      if (at === 0) ours = contender.rowsOf(result);
      else checkAgreement(contender.name, ours, contender.rowsOf(result));
    }
  }
  return times.map(median);
}

const lead = ([ours, ...peers]: number[]): number => Math.min(...peers) / ours;

async function startAll(
  stack: AsyncDisposableStack,
  contenders: Contender[],
  source: string,
): Promise<Wire[]> {
  const wires = [];
  for (const one of contenders) {
    wires.push(stack.use(await one.start(copyOf(source, one.name.replace(" ", "-")))));
  }
  return wires;
}

function rowPrinter(
  title: string,
  contenders: Contender[],
): (name: string, values: number[]) => void {
  const row = table(
    title,
    "",
    ...contenders.map(({ name }) => name),
    "lead on the best",
    "on DBHub",
  );
  return (name, values) =>
    row(name, ...values, `${figure(lead(values))}×`, `${figure(values[1] / values[0])}×`);
}

export async function benchLight(): Promise<void> {
  const contenders = [OURS, ...installPeers()];
  const print = rowPrinter("Sakila, median ms", contenders);
  const sakila = join(DATA, "sakila.db");
  {
    await using stack = new AsyncDisposableStack();
    const wires = await startAll(stack, contenders, sakila);
    for (const work of LIGHT) print(work[0], await medians(contenders, wires, work));
  }

  const [starts, memory] = [0, 1].map(() => contenders.map((): number[] => []));
  const path = copyOf(sakila, "start");
  for (let round = 0; round < 9; round++) {
    for (const [at, contender] of contenders.entries()) {
      const startedAt = performance.now();
      await using wire = await contender.start(path);
      await contender.query(wire, LIGHT[0][2](round));
      starts[at].push(performance.now() - startedAt);
      if (round < 6) continue;
      await delay(1000);
      memory[at].push(residentMb(wire.pid));
    }
  }
  print("start to first answer", starts.map(median));
  print("idle memory, MB", memory.map(median));
}

export async function benchHeavy(): Promise<void> {
  const contenders = [OURS, ...installPeers()];
  const print = rowPrinter("2 million orders, median ms", contenders);
  await using stack = new AsyncDisposableStack();
  const wires = await startAll(stack, contenders, bigDatabase());
  const leads: number[] = [];
  for (const work of HEAVY) {
    const values = await medians(contenders, wires, work);
    leads.push(lead(values));
    print(work[0], values);
  }
  const together = contenders.map((): number[] => []);
  for (let round = 0; round < 3; round++) {
    for (const [at, contender] of contenders.entries()) {
      const queries = [0, 1, 3, 4].map((index) => HEAVY[index][2](100 + round));
      together[at].push(
        (await timed(() => Promise.all(queries.map((sql) => contender.query(wires[at], sql)))))[0],
      );
    }
  }
  print("both groupings, join and distinct at once", together.map(median));
  console.log(
    `\nGeometric mean of the six leads on the best peer: ${figure(geometricMean(leads))}×`,
  );
}
