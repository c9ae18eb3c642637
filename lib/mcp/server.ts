// @ts-types="@modelcontextprotocol/sdk/server/index"
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import { ErrorCode, ListToolsRequestSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { abbreviate } from "../budget.ts";
import { PRODUCT } from "../product.ts";
import type { Client } from "./client.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { listTool } from "./tool_list.ts";

/** The protocol's end of one client. */
export function createServer(dispatcher: Dispatcher, client: Client): Server {
  const server = new Server(PRODUCT, {
    capabilities: { tools: {} },
    // Only elicitation would use it, and building the default one slows start-up.
    jsonSchemaValidator: {} as never,
  });
  server.setRequestHandler(
    ListToolsRequestSchema,
    () => ({ tools: dispatcher.tools.map(listTool) }),
  );

  // A handler set for tools/call would never see malformed calls, and those are audited too.
  server.fallbackRequestHandler = ({ method, params }, { signal }) => {
    if (method !== "tools/call") throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    client.name = abbreviate(server.getClientVersion()?.name ?? client.name, 100);
    return dispatcher.dispatch(client, {
      name: params?.name,
      arguments: params?.arguments,
      signal,
    });
  };
  return server;
}
