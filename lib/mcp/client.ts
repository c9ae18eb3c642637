import type { Budget } from "../budget.ts";
import { Connections } from "../databases/connections.ts";
import { LIMITS } from "../limits.ts";
import type { Settings } from "./services.ts";

/** What a result adds around its text when it is serialized, with some to spare. */
const RESULT_FRAME_CHARS = 100;

/** One agent on the other end, with the connections that it alone may use. */
export class Client {
  readonly id = crypto.randomUUID();
  readonly connections: Connections;
  /** As it introduced itself. */
  name = "unknown";
  /** It supports MCP Apps. */
  showsViews = false;

  constructor(readonly settings: Settings) {
    this.connections = new Connections(settings.databases);
  }

  /** Cline shows its model only so much of a serialized result, and cuts out the middle. */
  get cutsLongResults(): boolean {
    return this.name.toLowerCase().includes("cline");
  }

  get budget(): Budget {
    const { maxChars } = this.settings;
    return maxChars === undefined && this.cutsLongResults
      ? { chars: LIMITS.clineResultChars - RESULT_FRAME_CHARS, serialized: true }
      : { chars: maxChars ?? LIMITS.replyChars, serialized: false };
  }
}
