import { equal, match } from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { serveHttp, TOKEN } from "../support/http_server.ts";
import { Folder, run, SAMPLE_SQL } from "../support/serving.ts";

/** The other scenarios call tools, resources and prompts that only the suite's own server has. */
const GENERAL = [
  "server-initialize",
  "ping",
  "logging-set-level",
  "completion-complete",
  "tools-list",
  "resources-list",
  "prompts-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

Deno.test("the official conformance suite's general scenarios pass", async (t) => {
  using folder = new Folder();
  const path = folder.database("app.db", SAMPLE_SQL);
  await using server = await serveHttp([path], [path]);
  // The suite cannot send a token, so a proxy adds one and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
    incoming.pipe(
      request(
        server.url,
        { method: incoming.method, headers },
        (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
  for (const scenario of GENERAL) {
    await t.step(scenario, async () => {
      const { code, stdout, stderr } = await run([
        "conformance",
        "server",
        "--url",
        url,
        "--scenario",
        scenario,
      ], { cwd: folder.path });
      equal(code, 0, stdout + stderr);
      match(stdout, /Passed: [1-9]\d*\/\d+, 0 failed/);
    });
  }
  proxy.closeAllConnections();
  proxy.close();
});
