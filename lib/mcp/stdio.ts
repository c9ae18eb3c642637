// @ts-types="@modelcontextprotocol/sdk/shared/transport"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  ErrorCode,
  type JSONRPCMessage,
  JSONRPCMessageSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { Buffer } from "node:buffer";
import process from "node:process";
import { LIMITS } from "../limits.ts";

const NEWLINE = 0x0a;
/** How much of each end of an oversized line is searched for its id. */
const ID_WINDOW_BYTES = 200;

/**
 * Newline-delimited JSON-RPC. Unlike the SDK's own transport it answers a malformed or oversized
 * line and goes on, and it reports a closed pipe instead of throwing.
 */
export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Settles when the client has gone: true if it can still read replies. */
  readonly ended: Promise<boolean>;
  readonly #end: (canReply: boolean) => void;
  #pieces: Buffer[] = [];
  #length = 0;
  #lastWrite: Promise<void> = Promise.resolve();

  constructor() {
    ({ promise: this.ended, resolve: this.#end } = Promise.withResolvers<boolean>());
  }

  start(): Promise<void> {
    process.stdout.on("error", () => this.#end(false));
    process.stdin.on("error", () => this.#end(true));
    process.stdin.on("data", (chunk: Buffer) => this.#receive(chunk));
    process.stdin.on("end", () => {
      this.#endLine();
      this.#end(true);
    });
    return Promise.resolve();
  }

  send(message: object): Promise<void> {
    const line = `${JSON.stringify(message)}\n`;
    return this.#lastWrite = new Promise((resolve) => process.stdout.write(line, () => resolve()));
  }

  /** Settles once everything sent has been written. */
  close(): Promise<void> {
    return this.#lastWrite;
  }

  #receive(chunk: Buffer): void {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, start);
      const piece = chunk.subarray(start, end < 0 ? chunk.length : end);
      this.#length += piece.length;
      this.#pieces.push(piece);
      if (this.#length > LIMITS.messageBytes) {
        this.#pieces = [this.#pieces[0], ...this.#pieces.slice(1).slice(-2)];
      }
      if (end < 0) return;
      this.#endLine();
      start = end + 1;
    }
  }

  #endLine(): void {
    const line = (this.#pieces.length === 1 ? this.#pieces[0] : Buffer.concat(this.#pieces))
      .toString();
    const isOversized = this.#length > LIMITS.messageBytes;
    [this.#pieces, this.#length] = [[], 0];
    if (isOversized) {
      const reason = `The message is over the limit of ${LIMITS.messageBytes} bytes.`;
      return this.#refuse(idAtEitherEnd(line), ErrorCode.InvalidRequest, reason);
    }
    const text = line.trim();
    if (text === "") return;
    let message: Record<string, unknown> | null;
    try {
      message = JSON.parse(text);
    } catch {
      return this.#refuse(null, ErrorCode.ParseError, "The line is not valid JSON.");
    }
    if (isMessage(message)) return this.onmessage?.(message as JSONRPCMessage);
    this.#refuse(
      message?.id,
      ErrorCode.InvalidRequest,
      "The line is not one JSON-RPC 2.0 message.",
    );
  }

  #refuse(id: unknown, code: number, message: string): void {
    this.send({ jsonrpc: "2.0", id: id ?? null, error: { code, message } });
  }
}

function isMessage(value: unknown): boolean {
  return JSONRPCMessageSchema.safeParse(value).success;
}

function idAtEitherEnd(line: string): unknown {
  const id = /"id"\s*:\s*(\d+|"[\w-]*")/;
  const match = id.exec(line.slice(0, ID_WINDOW_BYTES).split('"params"')[0]) ??
    new RegExp(`${id.source}[^{}]*}\\s*$`).exec(line.slice(-ID_WINDOW_BYTES));
  return match && JSON.parse(match[1].replace(/^0+(?=\d)/, ""));
}
