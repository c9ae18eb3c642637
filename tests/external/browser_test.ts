import { deepStrictEqual, equal, ok } from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { run, serve } from "../support/serving.ts";

const EVIL = "<img src=x onerror=alert(1)></text><script>alert(1)</script>";
const sql = `SELECT '北京' AS "<b>city</b>", 30 AS sales UNION ALL VALUES ('${EVIL}', 20)`;

/** A page that notes every dialog, error and request to the network. */
async function openPage(stack) {
  const executablePath = Deno.env.get("CHROMIUM") ??
    (await run(["which", "chromium"])).stdout.trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  stack.defer(() => browser.close());
  const [page, troubles] = [await browser.newPage(), []];
  page.on("dialog", (dialog) => dialog.dismiss(troubles.push("dialog")));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on(
    "request",
    (request) => request.url().startsWith("file:") || troubles.push(request.url()),
  );
  return { page, troubles };
}

Deno.test("a report shows tables, charts and CJK text, runs nothing, loads nothing and prints", async () => {
  await using stack = new AsyncDisposableStack();
  const server = stack.use(await serve(undefined, { output: true }));
  const { path } = await server.call("write_report", {
    file: "r.html",
    title: EVIL,
    sections: [{ heading: "销售", text: EVIL, sql, chart: { type: "bar", title: EVIL } }],
  });
  const { page, troubles } = await openPage(stack);
  await page.goto(pathToFileURL(path).href);
  deepStrictEqual([await page.title(), await page.textContent("h2")], [EVIL, "销售"]);
  deepStrictEqual(await page.locator("th, td").allTextContents(), [
    "<b>city</b>",
    "sales",
    "北京",
    "30",
    EVIL,
    "20",
  ]);
  ok((await page.locator("svg text").allTextContents()).includes("北京"));
  ok((await page.locator("svg").boundingBox()).height > 200);
  equal(await page.locator("script, img, b").count(), 0);
  ok((await page.pdf()).length > 5000);
  deepStrictEqual(troubles, []);
});

Deno.test("the interactive view draws what its host hands it, and answers the pointer", async () => {
  await using stack = new AsyncDisposableStack();
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": {} } };
  const server = stack.use(await serve(undefined, { capabilities }));
  const result = await server.result("render_chart", { sql, type: "bar" });
  const [{ text: html }] =
    (await server.client.readResource({ uri: "ui://sqlite-mcp-server/chart" })).contents;
  const { page, troubles } = await openPage(stack);

  const height = await page.evaluate(({ html, result }) =>
    new Promise((resolve) => {
      const frame = Object.assign(document.createElement("iframe"), {
        srcdoc: html,
        width: 900,
        height: 600,
      });
      frame.sandbox = "allow-scripts";
      const send = (message) =>
        frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
      addEventListener("message", ({ data: { id, method, params } }) => {
        if (method === "ui/initialize") {
          send({
            id,
            result: {
              protocolVersion: params.protocolVersion,
              hostCapabilities: {},
              hostContext: {},
            },
          });
        }
        if (method === "ui/notifications/initialized") {
          send({ method: "ui/notifications/tool-result", params: result });
        }
        if (method === "ui/notifications/size-changed") {
          resolve(params.height);
        }
      });
      document.body.append(frame);
    }), { html, result });
  ok(height >= 300);

  const view = page.frameLocator("iframe");
  await view.getByText("北京").waitFor();
  const shown = () => view.locator("svg text").filter({ hasText: "<img" }).count();
  equal(await shown(), 1);
  await view.locator('svg path[fill="#3b6fb6"]').nth(1).hover();
  await view.locator("svg text").filter({ hasText: "</script>" }).waitFor();
  equal(await view.locator("img").count(), 0);
  deepStrictEqual(troubles, []);
});
