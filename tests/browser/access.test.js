// The token, and what the page says where it cannot show or undo changes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TASK, callers, tokenOf } from "./support/bridge.js";
import { open, startBridge, startServer } from "./support/harness.js";
import { button, hasFocus, noticeText, settled, signIn, titles } from "./support/review.js";

const TEAM_SETTINGS = { callers: callers({ assistant: "editor", website: "reader" }) };

test("where callers are set, the page asks for a token and keeps it in the tab alone", async (t) => {
  const bridge = await startBridge(t, TEAM_SETTINGS);
  await bridge.edit(TASK, { TaskCompletion: 50 }, "assistant");
  const page = await open(t, bridge.url);
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  const stored = () =>
    page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie]);
  const field = page.getByLabel("Token");
  assert.deepEqual(await titles(page), []);
  assert.ok(await hasFocus(field));

  for (const [typed, refusal] of [
    ["wrong", "was not accepted"],
    ["wrong…", "is not a token"],
  ]) {
    await field.fill(typed);
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText(refusal).waitFor();
    assert.deepEqual(await stored(), [[], 0, ""]);
    assert.ok(await hasFocus(field));
  }

  await signIn(page, "assistant");
  await page.reload();
  assert.deepEqual(await titles(page), ["Edited Launch checklist"]);
  assert.match(
    await page.getByRole("banner").innerText(),
    /assistant, editor on the embedded repository/,
  );
  assert.deepEqual(await stored(), [[tokenOf("assistant")], 0, ""]);
  assert.deepEqual(
    [...urls, page.url()].filter((url) => url.includes(tokenOf("assistant"))),
    [],
  );

  await button(page, "Sign out").click();
  await field.waitFor();
  assert.deepEqual(await stored(), [[], 0, ""]);
  assert.equal(await page.locator("article").count(), 0);
});

test("a reader is told which role it takes", async (t) => {
  const page = await open(t, (await startBridge(t, TEAM_SETTINGS)).url);
  await signIn(page, "website");
  assert.match(
    await noticeText(page),
    /The reader role has no changes to review[^]*editor or the admin role/,
  );
});

test("read-only mode shows changes, and offers no undo", async (t) => {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { TaskCompletion: 50 });
  await bridge.start({ read_only: true });
  const page = await open(t, bridge.url);
  assert.match(await noticeText(page), /read-only mode/);
  assert.deepEqual(await titles(page), ["Edited Launch checklist"]);
  assert.equal(await button(page, "Undo").count(), 0);
});

test("with the changes toolset off, the page names the setting", async (t) => {
  const page = await open(t, (await startBridge(t, { toolsets: ["content", "docs"] })).url);
  assert.match(await noticeText(page), /The changes toolset is off[^]*setting toolsets/);
});

test("with the docs toolset off, the page works without server_info", async (t) => {
  const bridge = await startBridge(t, { toolsets: ["content", "changes"] });
  await bridge.edit(TASK, { TaskCompletion: 50 });
  const page = await open(t, bridge.url);
  assert.deepEqual(await titles(page), ["Edited Launch checklist"]);
  assert.equal(await noticeText(page), "");
  assert.equal(await button(page, "Undo").count(), 1);
});

test("a CMS that is down is not taken for an empty history", async (t) => {
  const url = await startServer(t, (_, response) => response.writeHead(503).end());
  const page = await open(t, (await startBridge(t, { sensenet: { url, api_key: "key" } })).url);
  const text = await noticeText(page);
  assert.match(text, /The CMS cannot be reached/);
  assert.doesNotMatch(text, /No changes yet/);
});

test("a bridge that does not answer is reported, until it does", async (t) => {
  const page = await open(t, (await startBridge(t)).url);
  await settled(page);
  await page.route("**/mcp/tools/*", (route) => route.abort());
  await button(page, "Refresh").click();
  assert.match(await noticeText(page), /The bridge did not answer/);
  await page.unrouteAll();
  await button(page, "Refresh").click();
  assert.match(await noticeText(page), /No changes yet/);
});
