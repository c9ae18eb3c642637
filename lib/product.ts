export const PRODUCT = { name: "sqlite-mcp-server", version: "0.1.0" };
