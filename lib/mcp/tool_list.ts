// @ts-types="@modelcontextprotocol/sdk/types"
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import type { Tool } from "./tool.ts";
import { connectDatabase } from "./tools/connect_database.ts";
import { executeSql } from "./tools/execute_sql.ts";
import { explainSql } from "./tools/explain_sql.ts";
import { getDdl } from "./tools/get_ddl.ts";
import { getSchemaSummary } from "./tools/get_schema_summary.ts";
import { profileTable } from "./tools/profile_table.ts";
import { searchDatabase } from "./tools/search_database.ts";

/** In the order in which an agent should reach for them. */
export const TOOLS: Tool[] = [
  connectDatabase,
  searchDatabase,
  getSchemaSummary,
  getDdl,
  profileTable,
  explainSql,
  executeSql,
];

/** A model pays for every token of the list, and a call that breaks a bound is told so. */
const UNLISTED_KEYWORDS = ["minimum", "maximum", "maxLength", "additionalProperties", "default"];

export function listTool({ name, description, input }: Tool): ListedTool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, {
    override: ({ jsonSchema }) => UNLISTED_KEYWORDS.forEach((key) => delete jsonSchema[key]),
    unrepresentable: "any",
  });
  const required = Object.keys(input.shape).filter((key) =>
    !input.shape[key].safeParse(undefined).success
  );
  return {
    name,
    description,
    inputSchema: {
      ...inputSchema,
      required: required.length > 0 ? required : undefined,
    } as ListedTool["inputSchema"],
    annotations: { readOnlyHint: true, openWorldHint: false },
  };
}
