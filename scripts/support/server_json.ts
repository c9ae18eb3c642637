import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "./folders.ts";

export const SERVER_JSON = join(ROOT, "server.json");

/** The MCP registry's record of the npm package. */
export function serverJsonSource(): string {
  const { name, mcpName, version, description } = manifest;
  const databases = {
    type: "positional",
    valueHint: "database",
    description: "Absolute path of a SQLite file, or of a folder whose files may be opened",
    format: "filepath",
    isRequired: true,
    isRepeated: true,
  };
  const record = {
    $schema: "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
    name: mcpName,
    description,
    version,
    packages: [{
      registryType: "npm",
      identifier: name,
      version,
      transport: { type: "stdio" },
      packageArguments: [databases],
    }],
  };
  return `${JSON.stringify(record, null, 2)}\n`;
}
