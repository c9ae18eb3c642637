// @ts-types="@modelcontextprotocol/sdk/server/index"
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  CompleteRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  ReadResourceRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { PRODUCT } from "../product.ts";
import { type Client, introductionOf } from "./client.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { getPrompt, instructions, listPrompts } from "./guidance.ts";
import { listResources, readResource } from "./resources.ts";
import { listTool } from "./tool_list.ts";

/** The protocol's end of one client. */
export function createServer(dispatcher: Dispatcher, client: Client): Server {
  const server = new Server(PRODUCT, {
    capabilities: { tools: {}, prompts: {}, resources: {}, completions: {}, logging: {} },
    instructions: instructions([...client.settings.databases.keys()]),
    // Only elicitation would use it, and building the default one slows start-up.
    jsonSchemaValidator: {} as never,
  });
  const introduced = (): Client => {
    // Over HTTP this server has seen no initialize request, and the session has the introduction.
    const info = server.getClientVersion();
    if (info) client.introduction = introductionOf(info, server.getClientCapabilities());
    return client;
  };
  server.setRequestHandler(
    ListToolsRequestSchema,
    () => ({ tools: dispatcher.tools.map((tool) => listTool(tool, introduced())) }),
  );
  server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: listPrompts() }));
  server.setRequestHandler(
    GetPromptRequestSchema,
    ({ params }) => getPrompt(params.name, params.arguments),
  );
  server.setRequestHandler(
    ListResourcesRequestSchema,
    () => ({ resources: listResources(introduced()) }),
  );
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: [] }));
  server.setRequestHandler(
    ReadResourceRequestSchema,
    ({ params }, { signal }) => readResource(dispatcher, introduced(), params.uri, signal),
  );
  server.setRequestHandler(CompleteRequestSchema, ({ params: { argument } }) => {
    const ids = argument.name === "database" ? client.connections.known().map(({ id }) => id) : [];
    return {
      completion: { values: ids.filter((id) => id.startsWith(argument.value)).slice(0, 100) },
    };
  });

  // A handler set for tools/call would never see malformed calls, and those are audited too.
  server.fallbackRequestHandler = ({ method, params }, { signal, sendNotification }) => {
    if (method !== "tools/call") throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    const progressToken = params?._meta?.progressToken;
    const onProgress = progressToken === undefined ? undefined : (progress: number): void => {
      sendNotification({
        method: "notifications/progress",
        params: { progressToken, progress, message: `${progress} rows` },
      }).catch(() => {});
    };
    return dispatcher.dispatch(introduced(), {
      name: params?.name,
      arguments: params?.arguments,
      signal,
      onProgress,
    });
  };
  return server;
}
