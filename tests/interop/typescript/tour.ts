// What both generations of the SDK must be able to do. They check results against output schemas.

import assert from "node:assert/strict";
import type { Client as V2 } from "@modelcontextprotocol/client";
import type { Client as V1 } from "@modelcontextprotocol/sdk/client/index.js";

export async function tour(client: V1 | V2): Promise<void> {
  assert.match(client.getInstructions() ?? "", /expectedRevision/);
  const { tools } = await client.listTools();
  assert(tools.some((tool) => tool.name === "get_content"));

  const path = "/Root/Content/Toured";
  const create = {
    name: "create_content",
    arguments: { parent: "/Root/Content", type: "Folder", name: "Toured" },
  };
  const made = await client.callTool(create);
  assert.partialDeepStrictEqual(made.structuredContent, { item: { path }, undoable: true });
  const taken = await client.callTool(create);
  assert.equal(taken.isError, true);
  assert.match(JSON.stringify(taken.content), /conflict/);
  await assert.rejects(client.callTool({ name: "get_contents" }), /Did you mean get_content/);
  for (const name of ["search_content", "list_content_types", "list_changes", "server_info"]) {
    assert((await client.callTool({ name })).structuredContent, name);
  }

  const { resources } = await client.listResources();
  assert(resources.some((resource) => resource.uri === "cms://content/Root/Content"));
  const [item] = (await client.readResource({ uri: `cms://content${path}` })).contents;
  assert(item && "text" in item);
  assert.equal(JSON.parse(item.text).path, path);

  const { prompts } = await client.listPrompts();
  assert(prompts.some((prompt) => prompt.name === "review-content"));
  const prompt = await client.getPrompt({ name: "review-content", arguments: { contentId: path } });
  assert.partialDeepStrictEqual(prompt.messages[1]?.content, { resource: { uri: item.uri } });
  const { completion } = await client.complete({
    ref: { type: "ref/prompt", name: "review-content" },
    argument: { name: "contentId", value: path.slice(0, -2) },
  });
  assert.deepEqual(completion.values, [path]);

  await client.close();
  console.log("toured");
}
