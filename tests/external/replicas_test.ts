// The set-up of docs/setup.md, with a live writer. Needs `litestream` and `nginx` on the PATH.
import { deepStrictEqual, ok } from "node:assert/strict";
import { HttpServer } from "../../scripts/support/http.ts";
import { serveHttp, TOKEN } from "../support/http_server.ts";
import { delay, eventually, Folder, numbers, ROOT } from "../support/serving.ts";

const [ACCOUNTS, BALANCE, CLIENTS, CALLS_EACH] = [2_000, 1_000, 4, 150];
const LONGEST_MS = 60_000;
const SUMS = "SELECT sum(balance), count(*), (SELECT transfers FROM ledger) FROM account";

function background(stack, command, ...args) {
  const child = new Deno.Command(command, { args, stdin: "null", stdout: "null" }).spawn();
  stack.defer(async () => {
    await Promise.try(() => child.kill()).catch(() => {});
    await child.status;
  });
}

function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

function nginxConfig(folder, port, servers) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((kind) => `${kind}_temp_path ${folder.file(kind)};`);
  // As root it would look for a group `nobody`, which Debian lacks.
  return `${Deno.uid() === 0 ? "user root;" : ""} daemon off; master_process off; pid ${
    folder.file("nginx.pid")
  }; events {}
    http {
      access_log off; ${temporary.join(" ")}
      upstream sqlite { ${servers.map(({ url }) => `server ${url.host};`).join(" ")} }
      server {
        listen 127.0.0.1:${port};
        location /mcp {
          proxy_pass http://sqlite;
          proxy_set_header Host $host;
          proxy_next_upstream error non_idempotent;
        }
      }
    }`;
}

Deno.test("two replicas of a live database give every sum right, though one is killed", async () => {
  using folder = new Folder();
  await using stack = new AsyncDisposableStack();
  const source = folder.database(
    "app.db",
    `PRAGMA journal_mode = WAL;
     CREATE TABLE account (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL);
     CREATE TABLE ledger AS SELECT 0 AS transfers;
     INSERT INTO account ${numbers(ACCOUNTS)} SELECT i, ${BALANCE} FROM n`,
  );
  const store = `file://${folder.file("store")}`;
  background(stack, "litestream", "replicate", source, store);
  const writer = `${ROOT}/scripts/support/transfers.ts`;
  background(stack, Deno.execPath(), "run", "-A", "--no-lock", writer, source, "--no-checkpoints");
  await eventually(() =>
    Deno.stat(folder.file("store/ltx/0")).then(
      () => Deno.readDirSync(folder.file("store/ltx/0")).some(({ name }) => name.endsWith(".ltx")),
      () => false,
    ), "Litestream has made its first copy");

  const logs = ["one", "two"].map((name) => folder.file(`${name}.log`));
  const servers = [];
  for (const [at, log] of logs.entries()) {
    Deno.mkdirSync(folder.file(`replica${at}`));
    const copy = folder.file(`replica${at}/app.db`);
    background(
      stack,
      "litestream",
      "restore",
      "-f",
      "-follow-interval",
      "100ms",
      "-o",
      copy,
      store,
    );
    await eventually(() => Deno.stat(copy).catch(() => false), "the copy is restored");
    servers.push(stack.use(await serveHttp([copy], ["--audit-log", log, copy], [log])));
  }

  const port = freePort();
  Deno.writeTextFileSync(folder.file("nginx.conf"), nginxConfig(folder, port, servers));
  background(stack, "nginx", "-p", folder.path, "-e", folder.file("nginx.log"), "-c", "nginx.conf");
  await eventually(
    () =>
      Deno.connect({ hostname: "127.0.0.1", port }).then((one) => one.close() ?? true, () => false),
    "nginx listens",
  );
  const front = new HttpServer(servers[1].child, new URL(`http://127.0.0.1:${port}/mcp`), TOKEN);

  const stopAt = Date.now() + LONGEST_MS;
  /** Calls until it has seen the copies move on twice. */
  const readSums = async (meanwhile) => {
    const commits = new Set();
    await Promise.all(Array.from({ length: CLIENTS }, async (_, client) => {
      await using session = await front.connect();
      for (let call = 0; call < CALLS_EACH || commits.size < 3; call++) {
        ok(Date.now() < stopAt, "the copies fell behind");
        if (client === 0 && call === CALLS_EACH / 2) meanwhile?.();
        const [[total, count, transfers]] = await session.rows(SUMS, { connection_id: "app" });
        deepStrictEqual([total, count], [ACCOUNTS * BALANCE, ACCOUNTS]);
        commits.add(transfers);
        await delay(10);
      }
    }));
  };
  await readSums();
  for (const log of logs) ok(Deno.readTextFileSync(log).split("\n").length > CALLS_EACH);
  await readSums(() => servers[0].child.kill("SIGKILL"));
  ok(servers[0].child.signalCode === "SIGKILL");
});
