import { parseOptions } from "./lib/cli/options.ts";
import { nameDatabases } from "./lib/databases/connections.ts";
import { messageOf } from "./lib/errors.ts";
import { Pool } from "./lib/pool/pool.ts";
import { checkLibrary } from "./lib/sqlite/library.ts";

try {
  const options = parseOptions(Deno.args);
  checkLibrary();
  const databases = nameDatabases(options.operands);
  // The first worker starts while the protocol's modules load.
  const pool = new Pool();
  const { serve } = await import("./lib/mcp/serve.ts");
  await serve({ ...options, databases }, pool, options.auditLog);
  Deno.exit(0);
} catch (error) {
  console.error(`sqlite-mcp-server: ${messageOf(error)}`);
  Deno.exit(1);
}
