import { ToolError } from "../errors.ts";

const WINDOW_MS = 60_000;

/** At most so many calls in any one minute. Refused calls do not count. */
export class RateLimit {
  /** A ring of the times of the last calls; `#next` is the oldest. */
  readonly #times: number[] = [];
  #next = 0;

  constructor(readonly callsPerMinute: number | undefined) {}

  admit(): void {
    if (this.callsPerMinute === undefined) return;
    const now = performance.now();
    const waitMs = Math.ceil((this.#times[this.#next] ?? -Infinity) + WINDOW_MS - now);
    if (waitMs > 0) {
      throw new ToolError("rate_limited", `The limit is ${this.callsPerMinute} calls a minute.`, {
        hint: `Wait ${Math.ceil(waitMs / 1000)} s before the next call.`,
        retry_after_ms: waitMs,
      });
    }
    this.#times[this.#next] = now;
    this.#next = (this.#next + 1) % this.callsPerMinute;
  }
}
