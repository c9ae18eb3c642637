import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Json } from "../support/session.ts";

/**
 * The thinnest client that will do, so that times are the server's: from writing a request to
 * having parsed the JSON-RPC line of its answer.
 */
export class Wire {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<number, PromiseWithResolvers<Json>>();
  #lastId = 0;

  constructor([command, ...args]: string[], env: Record<string, string> = {}) {
    this.#child = spawn(command, args, { env: { ...Deno.env.toObject(), ...env } });
    this.#child.stderr.resume();
    let pending = "";
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const [first, ...lines] = chunk.split("\n");
      pending += first;
      for (const next of lines) {
        const message = pending.startsWith("{") ? JSON.parse(pending) : {};
        this.#waiting.get(message.id)?.resolve(message.result ?? message.error);
        this.#waiting.delete(message.id);
        pending = next;
      }
    });
    this.#child.on(
      "exit",
      () => this.#waiting.forEach(({ reject }) => reject(new Error(`${command} ended.`))),
    );
  }

  static async start(command: string[], env?: Record<string, string>): Promise<Wire> {
    const wire = new Wire(command, env);
    const clientInfo = { name: "bench", version: "1" };
    await wire.request("initialize", {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo,
    });
    wire.#send({ method: "notifications/initialized" });
    return wire;
  }

  get pid(): number {
    return this.#child.pid!;
  }

  request(method: string, params: object = {}): Promise<Json> {
    const answer = Promise.withResolvers<Json>();
    this.#waiting.set(++this.#lastId, answer);
    this.#send({ id: this.#lastId, method, params });
    return answer.promise;
  }

  async result(name: string, args: object): Promise<Json> {
    const result = await this.request("tools/call", { name, arguments: args });
    if (result.isError || !result.content) {
      throw new Error(`${name}: ${JSON.stringify(result).slice(0, 400)}`);
    }
    return result;
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#child.kill("SIGKILL");
    await once(this.#child, "exit");
  }
}
