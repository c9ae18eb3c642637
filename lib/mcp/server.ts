// @ts-types="@modelcontextprotocol/sdk/shared/protocol"
import { Protocol } from "@modelcontextprotocol/sdk/shared/protocol.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import * as mcp from "@modelcontextprotocol/sdk/types.js";
import { PRODUCT } from "../product.ts";
import { type Client, introductionOf } from "./client.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { getPrompt, instructions, listPrompts } from "./guidance.ts";
import { listResources, readResource } from "./resources.ts";
import { listTool } from "./tool_list.ts";

/**
 * The protocol's end of one client. It builds on the SDK's Protocol rather than its Server, which
 * loads a JSON Schema compiler for requests to the client, and this server makes none.
 */
export class Server extends Protocol<mcp.ServerRequest, mcp.ServerNotification, mcp.ServerResult> {
  constructor(dispatcher: Dispatcher, client: Client) {
    super();
    this.setRequestHandler(mcp.InitializeRequestSchema, ({ params }) => {
      client.introduction = introductionOf(params.clientInfo, params.capabilities);
      const isSupported = mcp.SUPPORTED_PROTOCOL_VERSIONS.includes(params.protocolVersion);
      return {
        protocolVersion: isSupported ? params.protocolVersion : mcp.LATEST_PROTOCOL_VERSION,
        capabilities: { tools: {}, prompts: {}, resources: {}, completions: {}, logging: {} },
        serverInfo: PRODUCT,
        instructions: instructions([...client.settings.databases.keys()]),
      };
    });
    this.setRequestHandler(
      mcp.ListToolsRequestSchema,
      () => ({ tools: dispatcher.tools.map((tool) => listTool(tool, client)) }),
    );
    this.setRequestHandler(mcp.ListPromptsRequestSchema, () => ({ prompts: listPrompts() }));
    this.setRequestHandler(
      mcp.GetPromptRequestSchema,
      ({ params }) => getPrompt(params.name, params.arguments),
    );
    this.setRequestHandler(
      mcp.ListResourcesRequestSchema,
      () => ({ resources: listResources(client) }),
    );
    this.setRequestHandler(
      mcp.ListResourceTemplatesRequestSchema,
      () => ({ resourceTemplates: [] }),
    );
    this.setRequestHandler(
      mcp.ReadResourceRequestSchema,
      ({ params }, { signal }) => readResource(dispatcher, client, params.uri, signal),
    );
    this.setRequestHandler(mcp.CompleteRequestSchema, ({ params: { argument } }) => {
      const ids = argument.name === "database"
        ? client.connections.known().map(({ id }) => id)
        : [];
      return {
        completion: { values: ids.filter((id) => id.startsWith(argument.value)).slice(0, 100) },
      };
    });
    // Some clients set a level without asking. No message is sent at any.
    this.setRequestHandler(mcp.SetLevelRequestSchema, () => ({}));

    // A handler set for tools/call would never see malformed calls, and those are audited too.
    this.fallbackRequestHandler = ({ method, params }, { signal, sendNotification }) => {
      if (method !== "tools/call") {
        throw new mcp.McpError(mcp.ErrorCode.MethodNotFound, "Method not found");
      }
      const progressToken = params?._meta?.progressToken;
      const onProgress = progressToken === undefined ? undefined : (progress: number): void => {
        const report = { progressToken, progress, message: `${progress} rows` };
        sendNotification({ method: "notifications/progress", params: report }).catch(() => {});
      };
      return dispatcher.dispatch(client, {
        name: params?.name,
        arguments: params?.arguments,
        signal,
        onProgress,
      });
    };
  }

  // Protocol asks these before it uses a capability. The ones above are fixed, so none can be lacking.
  protected assertCapabilityForMethod(): void {}
  protected assertNotificationCapability(): void {}
  protected assertRequestHandlerCapability(): void {}
  protected assertTaskCapability(): void {}
  protected assertTaskHandlerCapability(): void {}
}
