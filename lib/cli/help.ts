import { CLIENTS } from "../clients.ts";
import { PRODUCT } from "../product.ts";
import { type Option, OPTIONS } from "./options.ts";

export function helpText(): string {
  const options = Object.entries<Option>(OPTIONS).map(([name, { short, value, help }]) => {
    const spelled = [short && `-${short},`, `--${name}`, value].filter(Boolean).join(" ");
    return `  ${spelled.padEnd(26)}${help}`;
  });
  return `Read-only access to SQLite databases for AI agents, over MCP.

Usage:
  ${PRODUCT.name} [options] [DATABASE…]                  serve a client, which starts this itself
  ${PRODUCT.name} config CLIENT [options] DATABASE…      print a client's configuration
  ${PRODUCT.name} doctor [CLIENT] [options] [DATABASE…]  check the set-up
  ${PRODUCT.name} audit [--json] FILE                    summarise an audit log

DATABASE is a SQLite or CSV file, or a folder in which the agent may open any.
CLIENT is one of ${Object.keys(CLIENTS).join(", ")}.

Options:
${options.join("\n")}`;
}
