// The examples that /docs fills in.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TASK } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import { button } from "./support/review.js";

const TOOLSETS = ["content", "versions", "changes", "sets", "users", "docs", "packs"];

test("Execute sends the example, which for a write is a dry run", async (t) => {
  const bridge = await startBridge(t);
  const page = await open(t, `${bridge.url}/docs`);
  const operation = page.locator('.opblock[id$="-update_content"]');
  await operation.locator(".opblock-summary-control").click();
  await button(operation, "Try it out").click();
  await button(operation, "Execute").click();
  assert.match(
    await operation.locator(".live-responses-table").innerText(),
    /"after": "completed"[^]*"dryRun": true/,
  );
  assert.equal(await bridge.field(TASK, "Status"), "active");
});

// Swagger UI takes seconds for each tool, so this sends the examples itself.
test("each tool's example works as it is, and changes no content", async (t) => {
  const bridge = await startBridge(t, { local: { role: "admin" }, toolsets: TOOLSETS });
  const read = async (route) => (await fetch(bridge.url + route)).json();
  const [tools, { paths }] = [await read("/mcp/tools"), await read("/openapi.json")];
  const bodyOf = (tool) => paths[`/mcp/tools/${tool}`].post.requestBody;
  const names = tools.map(({ name }) => name);
  const execute = (tool, pasted) => {
    const { example } = bodyOf(tool).content["application/json"];
    assert.ok(example, `Add ${tool} to bridge-api/src/http/openapi/examples.json.`);
    return bridge.call(tool, JSON.parse(JSON.stringify(example).replace(/PASTE[A-Z-]+/, pasted)));
  };

  // These need what a new repository cannot have, and say so above their example.
  const withAdvice = names.filter((name) => bodyOf(name).description);
  for (const name of names) if (!withAdvice.includes(name)) await execute(name);
  assert.equal((await bridge.call("list_changes", {})).total, 0);

  const steps = [{ tool: "delete_content", arguments: { contentId: TASK } }];
  const proposal = await bridge.call("apply_changes", { steps, propose: true });
  const { changeId, item } = await bridge.call("delete_content", { contentId: TASK });
  const followed = {
    get_change: changeId,
    undo_change: changeId,
    cancel_change: proposal.changeId,
    restore_content: String(item.id),
    update_pack: undefined,
    uninstall_pack: undefined,
  };
  // publish_pack is refused over HTTP, whatever its arguments.
  assert.deepEqual(withAdvice.sort(), [...Object.keys(followed), "publish_pack"].sort());
  for (const [name, pasted] of Object.entries(followed)) await execute(name, pasted);
  assert.equal((await bridge.call("list_changes", {})).total, 2);
});
