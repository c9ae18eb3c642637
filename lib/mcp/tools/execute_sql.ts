import * as z from "zod";
import { LIMITS } from "../../limits.ts";
import { pageReply } from "../../sqlite/page_reply.ts";
import { connectionId, page, params, positiveInteger, sql, timeoutMs } from "../arguments.ts";
import { defineTool } from "../tool.ts";

export const executeSql = defineTool({
  name: "execute_sql",
  description: "Run one read-only SQLite statement. Bind values with params (? or :name). " +
    "While has_more is true, repeat the call with the next page.",
  input: z.strictObject({
    connection_id: connectionId,
    sql,
    params: params.optional(),
    page,
    page_size: positiveInteger(1_000_000_000).default(LIMITS.pageRows),
    timeout_ms: timeoutMs,
  }),
  async run({ sql, params, page, page_size: pageSize }, call) {
    const request = { sql, params, page, pageSize, budget: call.budget };
    const found = await call.services.pager.find(call.client.id, call.database(), request);
    const facts = { ...found, page, pageSize, executionMs: call.elapsedMs };
    return { body: pageReply(found.page, facts), rows: found.page.count };
  },
});
