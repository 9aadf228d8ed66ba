// Deciding on proposals.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { OTHER_TASK, TASK, callers, tokenOf } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import {
  badges,
  button,
  diffRows,
  noticeText,
  openDialog,
  outcome,
  settled,
  signIn,
  stepOf,
  tabTo,
  titles,
} from "./support/review.js";

const TEAM_SETTINGS = {
  callers: callers({
    assistant: { role: "editor", writes: "propose" },
    lead: { role: "editor", approver: true },
  }),
};

function propose(bridge, paths, fields = { TaskCompletion: 70 }) {
  const steps = paths.map((contentId) => ({
    tool: "update_content",
    arguments: { contentId, fields },
  }));
  return bridge.call("apply_changes", { steps, propose: true });
}

function completions(bridge, paths) {
  return Promise.all(paths.map((path) => bridge.field(path, "TaskCompletion")));
}

/** As a person does who has opened the link in the greeting. */
async function openWithKey(t, bridge, query = "") {
  const page = await open(t, bridge.reviewUrl.replace("#", `${query}#`));
  await settled(page);
  return page;
}

test("a proposal from the official MCP client is approved by keyboard, and lands once", async (t) => {
  const bridge = await startBridge(t, TEAM_SETTINGS);
  const client = new Client({ name: "assistant", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${tokenOf("assistant")}` } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${bridge.url}/mcp`), { requestInit }),
  );
  t.after(() => client.close());
  const description = () => bridge.field(TASK, "Description", "lead");
  const before = await description();
  const edits = [{ field: "Description", append: "<p>Tell sales.</p>" }];
  const result = await client.callTool({
    name: "update_content",
    arguments: { contentId: TASK, edits },
  });
  const { reviewUrl } = JSON.parse(result.content[0].text);

  const [page, other] = [await open(t, reviewUrl), await open(t, reviewUrl)];
  for (const each of [page, other]) await signIn(each, "lead");
  assert.deepEqual(await titles(page), ["Edit Launch checklist"]);
  assert.deepEqual(await badges(page), ["Proposed", "Goes live"]);
  const late = await openDialog(other, button(other, "Approve"));
  await tabTo(page, button(page, "Approve"));
  await page.keyboard.press("Enter");
  const dialog = page.getByRole("dialog");
  assert.deepEqual(await diffRows(dialog), [
    ["Description", before, `${before}<p>Tell sales.</p>`],
  ]);
  assert.equal(await description(), before);

  await tabTo(page, button(dialog, "Approve"));
  await page.keyboard.press("Enter");
  await outcome(page, "The proposal was approved");
  assert.match(
    await page.getByRole("article").innerText(),
    /Edited Launch checklist[^]*Applied[^]*Approved by lead/,
  );
  await button(late, "Approve").click();
  await late.getByText("lead has decided on that change already").waitFor();
  assert.equal(await description(), `${before}<p>Tell sales.</p>`);
});

test("a stale proposal is refused, and goes through without its stale step", async (t) => {
  const bridge = await startBridge(t);
  await propose(bridge, [TASK, OTHER_TASK]);
  await bridge.edit(TASK, { TaskCompletion: 55 });
  const page = await openWithKey(t, bridge);
  assert.match(await noticeText(page), /1 proposal waits/);
  const dialog = await openDialog(page, button(page, "Approve"));
  await button(dialog, "Approve").click();
  await button(dialog, "Approve without 1 step").waitFor();
  assert.match(await dialog.innerText(), /has changed since[^]*launch-checklist/);
  assert.deepEqual(await completions(bridge, [TASK, OTHER_TASK]), [55, 20]);

  await button(dialog, "Approve without 1 step").click();
  await outcome(page, "approved, without 1 step");
  assert.deepEqual(await completions(bridge, [TASK, OTHER_TASK]), [55, 70]);
  assert.equal(await noticeText(page), "");
});

test("a step is left out by hand, and more stale steps than a refusal names with one press", async (t) => {
  const bridge = await startBridge(t);
  const paths = await bridge.addTasks("Many", 15, "Text");
  const input = {
    select: { ids: paths },
    tool: "update_content",
    arguments: { fields: { TaskCompletion: 70 } },
  };
  const { changeId } = await bridge.call("change_many", { ...input, propose: true });
  for (const path of paths.slice(0, 12)) await bridge.edit(path, { TaskCompletion: 5 });
  const page = await openWithKey(t, bridge, `?change=${changeId}`);
  await stepOf(page, paths[13]).getByLabel("Leave out").check();
  const dialog = await openDialog(page, button(page, "Approve"));
  await button(dialog, "Approve without 1 step").click();
  await button(dialog, "Approve without 13 steps").click();
  await outcome(page, "approved, without 13 steps");
  assert.deepEqual((await completions(bridge, paths)).slice(11), [5, 70, 0, 70]);
  assert.match(await stepOf(page, paths[13]).innerText(), /Left out/);
});

test("the review key leaves the address, and is asked for where it is missing or wrong", async (t) => {
  const bridge = await startBridge(t);
  await propose(bridge, [TASK]);
  assert.equal((await openWithKey(t, bridge)).url(), `${bridge.url}/`);

  const page = await open(t, bridge.url);
  const dialog = await openDialog(page, button(page, "Approve"));
  await button(dialog, "Approve").click();
  await dialog.getByLabel("Review key").fill("wrong");
  await page.keyboard.press("Enter");
  await dialog.getByText("That review key was not accepted").waitFor();
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);
  await dialog.getByLabel("Review key").fill(bridge.reviewUrl);
  await page.keyboard.press("Enter");
  await outcome(page, "The proposal was approved");
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 70);
});

test("a rejection keeps its comment, and an author can only withdraw, or propose an undo", async (t) => {
  const bridge = await startBridge(t, TEAM_SETTINGS);
  for (const TaskCompletion of [60, 70, 80])
    await bridge.edit(TASK, { TaskCompletion }, "assistant");
  const [lead, author] = [await open(t, bridge.url), await open(t, bridge.url)];
  await signIn(lead, "lead");
  const dialog = await openDialog(lead, button(lead, "Reject").first());
  await dialog.getByLabel("Comment for assistant").fill("Not <b>yet</b>.");
  await button(dialog, "Reject").click();
  await outcome(lead, "The proposal was rejected");
  await button(await openDialog(lead, button(lead, "Approve").first()), "Approve").click();
  await outcome(lead, "The proposal was approved");

  await signIn(author, "assistant");
  assert.match(
    await author.getByRole("article").first().innerText(),
    /Rejected by lead: “Not <b>yet<\/b>.”/,
  );
  assert.deepEqual(await author.locator(".actions button").allTextContents(), ["Undo", "Withdraw"]);
  await button(await openDialog(author, button(author, "Withdraw")), "Withdraw").click();
  await outcome(author, "The proposal was withdrawn");
  await button(await openDialog(author, button(author, "Undo")), "Undo change").click();
  await outcome(author, "The undo waits for an approver");
  assert.equal(await bridge.field(TASK, "TaskCompletion", "lead"), 70);
});

test("approving all that match approves the plans that were shown, and no later one", async (t) => {
  const bridge = await startBridge(t);
  const paths = await bridge.addTasks("Many", 24, "Text");
  for (const path of paths.slice(0, 23)) await propose(bridge, [path]);
  const page = await openWithKey(t, bridge);
  await page.getByRole("link", { name: "Show what waits" }).click();
  await settled(page);
  const dialog = await openDialog(page, button(page, "Approve all that match"));
  assert.match(await dialog.innerText(), /23 ×\s*TaskCompletion set to 70/);

  await propose(bridge, [paths[23]]);
  await bridge.edit(paths[0], { TaskCompletion: 5 });
  await button(dialog, "Approve 23 proposals").click();
  await dialog.getByText("22 of 23 proposals went through").waitFor();
  assert.deepEqual(await completions(bridge, paths), [5, ...Array(22).fill(70), 0]);
  await button(dialog, "Close").click();
  await page.getByText("2 matching changes").waitFor();

  await page
    .getByRole("article", { name: "Edit t23" })
    .getByRole("checkbox", { name: "Select" })
    .check();
  await button(await openDialog(page, button(page, "Approve 1")), "Approve 1 proposal").click();
  await outcome(page, "Approved 1 proposal");
  assert.deepEqual(await titles(page), ["Edit t0"]);
});
