import * as z from "zod";
import { hasCode } from "../../errors.ts";
import { withHint } from "../../hints/advice.ts";
import { explain } from "../../plan/explain.ts";
import { planLines } from "../../plan/tree.ts";
import { roughly, warningsOf } from "../../plan/warnings.ts";
import { connectionId, flag, params, sql } from "../arguments.ts";
import { fitFailure, noticesOf, withMostThatFit } from "../fitting.ts";
import { defineTool, type Reply } from "../tool.ts";

/** What any statement costs to compile and start. */
const BASE_MS = 0.02;

export const explainSql = defineTool({
  name: "explain_sql",
  description: "Check a query without running it: plan, time estimate, warnings, index advice. " +
    "analyze also runs and times it.",
  input: z.strictObject({
    connection_id: connectionId,
    sql,
    params: params.optional(),
    analyze: flag.optional(),
  }),
  async run({ sql, params, analyze }, call): Promise<Reply> {
    const [database, query] = [call.database(), { sql, params }];
    try {
      const { plan, cost, suggestions } = await explain(database, query);
      const analysis = analyze ? await database.run("measureQuery", query) : undefined;
      const [lines, warnings] = [planLines(plan.steps), cost ? warningsOf(cost) : []];
      const advice = suggestions.map(({ createSql, steps }) => ({
        create_sql: createSql,
        plan: planLines(steps).join("\n"),
      }));
      const parts = lines.length + warnings.length + advice.length;
      const body = withMostThatFit(parts, call.budget, (kept) => {
        const some = <T>(items: T[], before: number): T[] | undefined =>
          items.length > 0 && kept > before ? items.slice(0, kept - before) : undefined;
        return {
          ok: true,
          readonly_ok: true,
          plan: lines.slice(0, kept).join("\n"),
          estimate: cost && {
            rows_visited: roughly(Math.ceil(cost.rowsVisited)),
            ms: roughly(BASE_MS + cost.microseconds / 1000),
          },
          warnings: some(warnings, lines.length),
          suggested_indexes: some(advice, lines.length + warnings.length),
          analysis,
          notices: noticesOf(
            ...plan.notices,
            !cost && "The SQL is too long for an estimate or advice.",
            kept < parts && "Cut to fit the size budget; explain the subqueries one by one.",
          ),
        };
      });
      return { body };
    } catch (raw) {
      if (!hasCode(raw, "sql_error", "not_read_only", "invalid_argument", "permission_denied")) {
        throw raw;
      }
      const { failure } = await withHint(database, query, raw);
      return {
        body: fitFailure({ ok: false, readonly_ok: false }, failure, call.budget),
        refusal: failure.code,
      };
    }
  },
});
