// The examples that /docs fills in.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TASK } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import { button } from "./support/review.js";

const TOOLSETS = ["content", "versions", "changes", "sets", "users", "docs", "packs"];

/** Presses Execute on a tool, with `pasted` in place of a placeholder, and expects it to work. */
async function execute(page, tool, pasted) {
  const operation = page.locator(`.opblock[id$="-${tool}"]`);
  const toggle = () => operation.locator(".opblock-summary-control").click();
  await toggle();
  await button(operation, "Try it out").click();
  const body = operation.locator("textarea");
  if (pasted) await body.fill((await body.inputValue()).replace(/PASTE[A-Z-]+/, pasted));
  const answer = page.waitForResponse(`**/mcp/tools/${tool}`);
  await button(operation, "Execute").click();
  const response = await answer;
  assert.equal(response.status(), 200, `${tool}: ${await response.text()}`);
  await toggle();
}

test("each tool's example works at the first Execute, and changes no content", async (t) => {
  const bridge = await startBridge(t, { local: { role: "admin" }, toolsets: TOOLSETS });
  const read = async (route) => (await fetch(bridge.url + route)).json();
  const [tools, { paths }] = [await read("/mcp/tools"), await read("/openapi.json")];
  const bodyOf = (tool) => paths[`/mcp/tools/${tool}`].post.requestBody;
  const names = tools.map(({ name }) => name);
  assert.deepEqual(
    names.filter((name) => !bodyOf(name).content["application/json"].example),
    [],
  );
  const page = await open(t, `${bridge.url}/docs`);

  // These need what a new repository cannot have, and say so above their example.
  const withAdvice = names.filter((name) => bodyOf(name).description);
  for (const name of names) if (!withAdvice.includes(name)) await execute(page, name);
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
  for (const [name, pasted] of Object.entries(followed)) await execute(page, name, pasted);
  assert.equal((await bridge.call("list_changes", {})).total, 2);
});
