// Usage: confirm.ts SDK TRANSPORT REVISION

import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { WebSocketClientTransport } from "@modelcontextprotocol/sdk/client/websocket.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { stdio, url } from "./bridge.ts";

const [sdk, name, revision] = process.argv.slice(2);
const info = { name: "interop", version: "1" };
const capabilities = { elicitation: {} };
const actions = ["accept", "decline", "cancel"] as const;
const shown: string[] = [];

function answer({ params }: { params: { message: string } }) {
  const action = actions[shown.push(params.message) - 1];
  assert(action, "it asked too often");
  return action === "accept" ? { action, content: {} } : { action };
}

async function connectV1() {
  const transport = {
    http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`)),
    sse: () => new SSEClientTransport(new URL(`${url}/mcp/sse`)),
    websocket: () => new WebSocketClientTransport(new URL(`${url.replace("http", "ws")}/mcp/ws`)),
    stdio: () => new StdioClientTransport(stdio),
  }[String(name)];
  assert(transport, "no such transport");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, answer);
  await client.connect(transport());
  return client;
}

async function connectV2() {
  const mode = revision === "2026-07-28" ? "auto" : "legacy";
  const client = new v2.Client(info, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", answer);
  const http = () => new v2.StreamableHTTPClientTransport(new URL(`${url}/mcp`));
  await client.connect(name === "http" ? http() : new StdioV2(stdio));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

const client = await (sdk === "v1" ? connectV1() : connectV2());
// With the list, the client holds each result to its tool's output schema.
await client.listTools();
for (const [index, action] of actions.entries()) {
  const folder = { parent: "/Root/Content", type: "Folder", name: action };
  const result = await client.callTool({ name: "create_content", arguments: folder });
  assert.equal(result.isError, action === "decline");
  assert(shown[index]?.includes(`/Root/Content/${action}`));
}
await client.close();
