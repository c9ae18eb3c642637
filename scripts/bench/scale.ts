// Every tool on inputs that grow tenfold, and through every way of reaching the server.
import { join } from "node:path";
import { HttpServer } from "../support/http.ts";
import { peakResidentMb } from "../support/process_usage.ts";
import { ROOT } from "../support/folders.ts";
import { Session } from "../support/session.ts";
import { numbers } from "../support/sql.ts";
import { figure, table, timed } from "./report.ts";
import { bigDatabase, built, BUNDLE, ourCommand, OUTPUT, publicCopy } from "./workspace.ts";

interface Input {
  name: string;
  path: string;
  table: string;
  /** A column of text and a column of numbers. */
  columns: [string, string];
  words: string;
}

const range = (count: number): number[] => Array.from({ length: count }, (_, at) => at);
const ARGS = ["--output-dir", OUTPUT, "--timeout-ms", "120000"];

function manyTables(count: number): Input {
  const topics = ["invoice", "patient", "sensor", "ticket", "parcel", "course", "vendor"];
  const name = (n: number): string => `${topics[n % 7]}_${topics[n % 5]}_${n}`;
  const sql = range(count).map((n) =>
    `CREATE TABLE ${name(n)} (id INTEGER PRIMARY KEY, label TEXT, total REAL, parent REFERENCES ${
      name(n >> 1)
    });
     INSERT INTO ${name(n)} VALUES (1, 'label ${n}', ${n}, 1);`
  );
  const path = built(`tables${count}.db`, `BEGIN; ${sql.join("")} COMMIT`);
  return {
    name: `${figure(count)} tables`,
    path,
    table: name(70),
    columns: ["label", "total"],
    words: "total of patient tickets",
  };
}

function manyColumns(count: number): Input {
  const cells = range(count).map((n) =>
    n % 2 ? `i * ${n} AS c${n}` : `'v' || (i % ${n + 9}) AS c${n}`
  );
  const path = built(
    `columns${count}.db`,
    `CREATE TABLE wide AS ${numbers(2000)} SELECT ${cells} FROM n`,
  );
  return {
    name: `${figure(count)} columns`,
    path,
    table: "wide",
    columns: ["c0", "c1"],
    words: "c17 v5",
  };
}

function longTexts(chars: number): Input {
  const body = `char(19968 + i) || replace(hex(zeroblob(${chars / 10})), '00', '春眠不觉晓 rain')`;
  const path = built(
    `texts${chars}.db`,
    `CREATE TABLE 文章 AS ${numbers(200)} SELECT i AS 编号, ${body} AS 正文 FROM n`,
  );
  return {
    name: `200 CJK texts of ${figure(chars)} characters`,
    path,
    table: "文章",
    columns: ["正文", "编号"],
    words: "不觉晓",
  };
}

function manyRows(scale: number): Input {
  return {
    name: `${2 * scale} million rows`,
    path: bigDatabase(scale),
    table: "orders",
    columns: ["status", "amount"],
    words: "refunded orders",
  };
}

function callsOn({ path, table, columns: [text, number], words }: Input): [string, object][] {
  const grouped =
    `SELECT substr(${text}, 1, 8) AS kind, sum(${number}) AS total FROM ${table} GROUP BY 1`;
  const file = (extension: string): string => `${crypto.randomUUID()}.${extension}`;
  return [
    ["connect_database", { db_url: path }],
    ["get_schema_summary", {}],
    ["get_ddl", {}],
    ["search_database", { query: words }],
    ["profile_table", { table }],
    ["explain_sql", { sql: `SELECT * FROM ${table} WHERE ${number} = 5` }],
    ["execute_sql", { sql: `SELECT ${text}, ${number} FROM ${table}` }],
    ["render_chart", { sql: grouped, type: "bar" }],
    ["write_report", {
      file: file("html"),
      title: "Report",
      sections: [{ sql: `SELECT ${text}, ${number} FROM ${table}` }],
    }],
    ["export_query", { file: file("csv"), sql: `SELECT * FROM ${table}` }],
  ];
}

/** The first and the second call of each tool on a fresh server, then its peak memory. */
async function measure(session: Session, input: Input): Promise<(string | number)[]> {
  const rounds: number[][] = [[], []];
  for (const times of rounds) {
    for (const [tool, args] of callsOn(input)) {
      const [ms, { path }] = await timed(() => session.call(tool, args));
      if (path) Deno.removeSync(path);
      times.push(ms);
    }
  }
  return [
    ...rounds[0].map((first, at) => `${figure(first)} / ${figure(rounds[1][at])}`),
    peakResidentMb(session.pid),
  ];
}

export async function benchScale(): Promise<void> {
  const sakila: Input = {
    name: "Sakila",
    path: publicCopy("sakila.db"),
    table: "film",
    columns: ["rating", "length"],
    words: "comedy films",
  };
  const tools = callsOn(sakila).map(([tool]) =>
    tool.replace(/^get_|_(database|sql|query|table|summary)$|^(render|write)_/g, "")
  );
  const row = table("Every tool: first call / second call, ms", "", ...tools, "peak MB");
  const overStdio = async (input: Input, entry = BUNDLE): Promise<void> => {
    await using session = await Session.start(ourCommand([input.path], ARGS, entry));
    row(input.name, ...await measure(session, input));
  };
  const overHttp = async (input: Input): Promise<void> => {
    const command = ourCommand([input.path], [...ARGS, "--http", "0"]);
    await using server = await HttpServer.start(command, crypto.randomUUID());
    await using session = await server.connect();
    row(`${input.name}, HTTP`, ...await measure(session, input));
  };
  await overStdio({ ...sakila, name: "Sakila, from source" }, join(ROOT, "main.ts"));
  for (const input of [sakila, manyRows(1), manyRows(10)]) {
    await overStdio(input);
    await overHttp(input);
  }
  for (
    const [make, size] of [[manyTables, 1000], [manyColumns, 200], [longTexts, 20_000]] as const
  ) {
    for (const input of [make(size), make(size * 10)]) await overStdio(input);
  }
}
