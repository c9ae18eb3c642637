import type { AuditLog } from "../audit.ts";
import type { Pager } from "../databases/pager.ts";
import type { Pool } from "../pool/pool.ts";

export interface Settings {
  /** Paths of the databases named on the command line, by connection id. */
  databases: ReadonlyMap<string, string>;
  maxChars?: number;
  timeoutMs: number;
  outputDir?: string;
}

/** What all clients of one process share. */
export interface Services {
  settings: Settings;
  pool: Pool;
  pager: Pager;
  audit: AuditLog;
}
