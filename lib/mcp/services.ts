import type { AuditLog } from "../audit/log.ts";
import type { AuditSummary } from "../audit/summary.ts";
import type { Caches } from "../databases/caches.ts";
import type { Gate } from "../databases/gate.ts";
import type { Pager } from "../databases/pager.ts";
import type { Embeddings } from "../embeddings/embeddings.ts";
import type { EndpointSettings } from "../embeddings/endpoint.ts";
import type { Pool } from "../pool/pool.ts";

export interface HttpSettings {
  host: string;
  port: number;
  allowedHosts: string[];
  tokens: string[];
}

export interface Settings {
  /** Paths of the databases named on the command line, by connection id. */
  databases: ReadonlyMap<string, string>;
  auditLog?: string;
  maxChars?: number;
  timeoutMs: number;
  rateLimit?: number;
  outputDir?: string;
  notesDir?: string;
  embeddings?: EndpointSettings;
  http?: HttpSettings;
}

/** What all clients of one process share. */
export interface Services {
  settings: Settings;
  gate: Gate;
  pool: Pool;
  pager: Pager;
  caches: Caches;
  audit: Pick<AuditLog, "write">;
  figures: AuditSummary;
  embeddings?: Embeddings;
}
