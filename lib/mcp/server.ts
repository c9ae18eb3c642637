// @ts-types="@modelcontextprotocol/sdk/server/index"
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  ReadResourceRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { abbreviate } from "../budget.ts";
import { PRODUCT } from "../product.ts";
import type { Client } from "./client.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { getPrompt, instructions, listPrompts } from "./guidance.ts";
import { listResources, readResource } from "./resources.ts";
import { listTool } from "./tool_list.ts";

/** The protocol's end of one client. */
export function createServer(dispatcher: Dispatcher, client: Client): Server {
  const server = new Server(PRODUCT, {
    capabilities: { tools: {}, prompts: {}, resources: {} },
    instructions: instructions([...client.settings.databases.keys()]),
    // Only elicitation would use it, and building the default one slows start-up.
    jsonSchemaValidator: {} as never,
  });
  const introduced = (): Client => {
    client.name = abbreviate(server.getClientVersion()?.name ?? client.name, 100);
    return client;
  };
  server.setRequestHandler(
    ListToolsRequestSchema,
    () => ({ tools: dispatcher.tools.map(listTool) }),
  );
  server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: listPrompts() }));
  server.setRequestHandler(
    GetPromptRequestSchema,
    ({ params }) => getPrompt(params.name, params.arguments),
  );
  server.setRequestHandler(
    ListResourcesRequestSchema,
    () => ({ resources: listResources(client) }),
  );
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: [] }));
  server.setRequestHandler(
    ReadResourceRequestSchema,
    ({ params }, { signal }) => readResource(dispatcher, introduced(), params.uri, signal),
  );

  // A handler set for tools/call would never see malformed calls, and those are audited too.
  server.fallbackRequestHandler = ({ method, params }, { signal }) => {
    if (method !== "tools/call") throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    return dispatcher.dispatch(introduced(), {
      name: params?.name,
      arguments: params?.arguments,
      signal,
    });
  };
  return server;
}
