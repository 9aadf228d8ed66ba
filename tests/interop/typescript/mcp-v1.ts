// Usage: mcp-v1.ts TRANSPORT

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { WebSocketClientTransport } from "@modelcontextprotocol/sdk/client/websocket.js";
import { headers, stdio, url } from "./bridge.ts";
import { tour } from "./tour.ts";

const options = { requestInit: { headers } };
const transport = {
  http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), options),
  sse: () => new SSEClientTransport(new URL(`${url}/mcp/sse`), options),
  websocket: () => new WebSocketClientTransport(new URL(`${url.replace("http", "ws")}/mcp/ws`)),
  stdio: () => new StdioClientTransport(stdio),
}[String(process.argv[2])];
assert(transport, "no such transport");

const client = new Client({ name: "interop", version: "1" });
await client.connect(transport());
await tour(client);
