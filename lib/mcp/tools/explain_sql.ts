import * as z from "zod";
import { hasCode } from "../../errors.ts";
import { planLines } from "../../plan/tree.ts";
import { connectionId, params, sql } from "../arguments.ts";
import { fitFailure, withMostThatFit } from "../fitting.ts";
import { defineTool } from "../tool.ts";

export const explainSql = defineTool({
  name: "explain_sql",
  description: "Check a query and show its plan without running it.",
  input: z.strictObject({ connection_id: connectionId, sql, params: params.optional() }),
  async run({ sql, params }, call) {
    const database = call.database();
    try {
      const { steps, notices } = await database.run("planQuery", { sql, params });
      const lines = planLines(steps);
      const body = withMostThatFit(lines.length, call.budget, (kept) => {
        const cut = kept < lines.length
          ? ["The plan is cut; explain its subqueries one by one."]
          : [];
        const all = [...notices, ...cut];
        return {
          ok: true,
          readonly_ok: true,
          plan: lines.slice(0, kept).join("\n"),
          notices: all.length > 0 ? all : undefined,
        };
      });
      return { body };
    } catch (error) {
      if (!hasCode(error, "sql_error", "not_read_only", "invalid_argument")) throw error;
      const fields = { ok: false, readonly_ok: false };
      return { body: fitFailure(fields, error.failure, call.budget), refusal: error.code };
    }
  },
});
