import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { eventually } from "./serving.ts";

/** A server spoken to line by line, for what the SDK's client would never send. */
export class RawServer {
  lines = [];

  constructor([command, ...args], options = {}) {
    this.child = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"], ...options });
    this.child.stdin.on("error", () => {});
    this.exited = once(this.child, "exit").then(([code]) => code);
    createInterface(this.child.stdout).on("line", (line) => this.lines.push(JSON.parse(line)));
  }

  send(message) {
    const line = typeof message === "string"
      ? message
      : JSON.stringify({ jsonrpc: "2.0", ...message });
    this.child.stdin.write(`${line}\n`);
  }

  query(id, sql, more = {}) {
    this.send({
      id,
      method: "tools/call",
      params: { name: "execute_sql", arguments: { sql, ...more } },
    });
  }

  async answerTo(id) {
    await eventually(() => this.lines.some((line) => line.id === id), `request ${id} is answered`);
    return this.lines.find((line) => line.id === id);
  }

  async [Symbol.asyncDispose]() {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}
