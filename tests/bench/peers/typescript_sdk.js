// get_content on the official TypeScript SDK, stateless. Usage: node typescript_sdk.js PORT UPSTREAM
import { Agent, createServer, get } from "node:http";
import { json } from "node:stream/consumers";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const [port, upstream] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });
const form = ["Description", "DueDate", "Status", "Priority", "TaskCompletion", "AssignedTo"];
const inputSchema = z.object({ contentId: z.string() });

/** @param {{contentId: string}} arguments */
async function getContent({ contentId }) {
  const url = `${upstream}/odata.svc/content(${Number(contentId)})?metadata=no`;
  // node:http costs less than fetch.
  const reply = await new Promise((resolve, reject) =>
    get(url, { agent }, resolve).on("error", reject),
  );
  const { d } = /** @type {{d: Record<string, unknown>}} */ (await json(reply));
  const fields = Object.fromEntries(form.map((name) => [name, d[name]]));
  const item = { id: d.Id, path: d.Path, type: d.Type, displayName: d.DisplayName, fields };
  return {
    content: [{ type: /** @type {const} */ ("text"), text: JSON.stringify(item) }],
    structuredContent: item,
  };
}

function build() {
  const server = new McpServer({ name: "peer", version: "1" });
  server.registerTool("get_content", { inputSchema }, getContent);
  return server;
}

const handle = toNodeHandler(createMcpHandler(build, { responseMode: "json" }));
createServer((request, response) => void handle(request, response)).listen(
  Number(port),
  "127.0.0.1",
);
