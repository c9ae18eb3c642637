// @ts-types="@modelcontextprotocol/sdk/client/streamableHttp"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { Session, type SessionOptions } from "./session.ts";

export interface HttpOptions extends SessionOptions {
  token?: string;
  /** Stands in for a load balancer. */
  fetch?: (url: string | URL, init?: RequestInit) => Promise<Response>;
}

/** A server process that listens on a port of its choosing. */
export class HttpServer {
  constructor(readonly child: ChildProcess, readonly url: URL, readonly token: string) {}

  static start([command, ...args]: string[], token: string): Promise<HttpServer> {
    const env = { ...Deno.env.toObject(), SQLITE_MCP_TOKEN: token };
    const child = spawn(command, args, { env, stdio: ["ignore", "inherit", "pipe"] });
    return new Promise((resolve, reject) => {
      let start = "";
      child.stderr.on("data", (chunk) => {
        if (start.length > 10_000) return;
        const url = /Listening on (\S+)\n/.exec(start += chunk)?.[1];
        if (url) resolve(new HttpServer(child, new URL(url), token));
      });
      child.on("exit", () => reject(new Error(`The server did not start: ${start}`)));
    });
  }

  async connect(options: HttpOptions = {}): Promise<Session> {
    const session = new Session(Session.newClient(options));
    const requestInit = { headers: { authorization: `Bearer ${options.token ?? this.token}` } };
    await session.client.connect(
      new StreamableHTTPClientTransport(this.url, { requestInit, fetch: options.fetch }),
    );
    session.pid = this.child.pid!;
    return session;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.child.signalCode !== null || this.child.exitCode !== null) return;
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }
}
