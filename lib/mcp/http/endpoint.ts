// @ts-types="@modelcontextprotocol/sdk/server/webStandardStreamableHttp"
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import { ErrorCode, isInitializeRequest } from "@modelcontextprotocol/sdk/types.js";
import { Buffer } from "node:buffer";
import { LIMITS } from "../../limits.ts";
import { introductionOf } from "../client.ts";
import type { Dispatcher } from "../dispatcher.ts";
import { Server } from "../server.ts";
import type { HttpSettings } from "../services.ts";
import { type Session, Sessions } from "./sessions.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const SESSION_HEADER = "mcp-session-id";

/** The parts of a message that decide how it is carried. The SDK validates it. */
type Message = {
  id?: unknown;
  method?: unknown;
  params?: { requestId?: unknown; _meta?: { progressToken?: unknown } };
} | null;

function refusal(status: number, message: string, headers?: HeadersInit, code = -32000): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status, headers });
}

/** Streamable HTTP at /mcp. */
export function listen(
  dispatcher: Dispatcher,
  { host, port, allowedHosts, tokens }: HttpSettings,
): Deno.HttpServer {
  const sessions = new Sessions(dispatcher.services.settings, tokens);
  const names = new Set(
    [...LOOPBACK, host, ...allowedHosts].map((name) => URL.parse(`http://${name}`)?.hostname),
  );
  const isOurs = (url: string): boolean => names.has(URL.parse(url)?.hostname ?? "");

  async function handle(request: Request, { completed }: Deno.ServeHandlerInfo): Promise<Response> {
    const { headers, method } = request;
    // Both checks keep a web page from reaching this server through its visitor's browser.
    if (!isOurs(`http://${headers.get("host")}`)) {
      return refusal(403, "This Host is not allowed; see --allowed-host.");
    }
    if (headers.has("origin") && !isOurs(headers.get("origin")!)) {
      return refusal(403, "This Origin is not allowed; see --allowed-host.");
    }
    const token = sessions.authenticate(headers.get("authorization"));
    if (token === undefined) {
      return refusal(401, "Send the header Authorization: Bearer TOKEN.", {
        "www-authenticate": "Bearer",
      });
    }
    if (!/^\/(mcp\/?)?$/.test(new URL(request.url).pathname)) {
      return refusal(404, "The endpoint is /mcp.");
    }
    if (method === "DELETE") {
      sessions.end(token, headers.get(SESSION_HEADER));
      return new Response();
    }
    if (method !== "POST") {
      return refusal(405, "Send messages with POST.", { allow: "POST, DELETE" });
    }

    const text = await bodyOf(request);
    if (text === undefined) {
      return refusal(413, `The body is over the limit of ${LIMITS.httpBodyBytes} bytes.`);
    }
    let body: Message | Message[];
    try {
      body = JSON.parse(text);
    } catch {
      return refusal(400, "The body is not valid JSON.", undefined, ErrorCode.ParseError);
    }
    const newId = !Array.isArray(body) && body?.method === "initialize" &&
      isInitializeRequest(body) &&
      sessions.newId(token, introductionOf(body.params.clientInfo, body.params.capabilities));
    const session = sessions.find(token, newId || headers.get(SESSION_HEADER));
    if (!session) return refusal(404, "The session is unknown; initialize again.");
    const response = await exchange(dispatcher, session, request, body, completed);
    if (newId) response.headers.set(SESSION_HEADER, newId);
    return response;
  }

  const onListen = ({ port }: Deno.NetAddr): void =>
    console.error(`Listening on http://${host.includes(":") ? `[${host}]` : host}:${port}/mcp`);
  return Deno.serve({
    hostname: host,
    port,
    onListen,
    onError: () => refusal(400, "The request broke off."),
  }, handle);
}

/** Nothing comes back if it is over the limit. */
async function bodyOf(request: Request): Promise<string | undefined> {
  const declared = request.headers.get("content-length");
  if (declared !== null) {
    return Number(declared) > LIMITS.httpBodyBytes ? undefined : await request.text();
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of request.body ?? []) {
    if ((length += chunk.length) > LIMITS.httpBodyBytes) return;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** One request through a server of its own, so that nothing of the protocol outlives it. */
async function exchange(
  dispatcher: Dispatcher,
  { client, running }: Session,
  request: Request,
  body: Message | Message[],
  completed: Promise<void>,
): Promise<Response> {
  const messages = [body].flat();
  for (const message of messages) {
    if (message?.method === "notifications/cancelled") running.get(message.params?.requestId)?.();
  }
  const streams = messages.some((message) => message?.params?._meta?.progressToken !== undefined);
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: !streams });
  await new Server(dispatcher, client).connect(transport);

  const ids = messages.flatMap((message) =>
    message?.method && message.id !== undefined ? [message.id] : []
  );
  const stopped = Promise.withResolvers<Response>();
  const finish = (): void => {
    for (const id of ids) if (running.get(id) === finish) running.delete(id);
    transport.close();
    stopped.resolve(new Response(null, { status: 202 }));
  };
  for (const id of ids) running.set(id, finish);
  completed.then(finish, finish);
  // Only this tells of a client that has gone.
  request.signal.addEventListener("abort", finish);
  return await Promise.race([
    transport.handleRequest(request, { parsedBody: body }),
    stopped.promise,
  ]);
}
