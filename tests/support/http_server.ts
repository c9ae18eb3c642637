import { HttpServer } from "../../scripts/support/http.ts";
import { serverCommand } from "./serving.ts";

export const TOKEN = "0123456789abcdef-one";

export function serveHttp(read, args = [], write = []) {
  const command = serverCommand({
    read,
    write,
    net: ["127.0.0.1"],
    env: ["SQLITE_MCP_TOKEN"],
    args: ["--http", "0", ...args],
  });
  return HttpServer.start(command, TOKEN);
}
