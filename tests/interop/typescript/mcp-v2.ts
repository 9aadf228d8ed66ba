// Usage: mcp-v2.ts TRANSPORT REVISION

import assert from "node:assert/strict";
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { headers, stdio, url } from "./bridge.ts";
import { tour } from "./tour.ts";

const [name, revision] = process.argv.slice(2);
const options = { requestInit: { headers } };
const transport = {
  http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), options),
  sse: () => new SSEClientTransport(new URL(`${url}/mcp/sse`), options),
  stdio: () => new StdioClientTransport(stdio),
}[String(name)];
assert(transport, "no such transport");

const mode = revision === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport());
assert.equal(client.getNegotiatedProtocolVersion(), revision);
await tour(client);
