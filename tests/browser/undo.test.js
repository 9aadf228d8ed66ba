// Undo: its preview, its confirmation and its refusals.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OTHER_TASK, TASK } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import {
  button,
  diffRows,
  hasFocus,
  previewUndo,
  settled,
  tabTo,
  titles,
} from "./support/review.js";

async function pageWithOneEdit(t) {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { TaskCompletion: 90 });
  const page = await open(t, bridge.url);
  await settled(page);
  return { bridge, page };
}

test("a change is previewed, left alone, and then undone, all by keyboard", async (t) => {
  const { bridge, page } = await pageWithOneEdit(t);
  const [undo, dialog] = [button(page, "Undo"), page.getByRole("dialog")];
  await tabTo(page, undo);
  await page.keyboard.press("Enter");
  assert.deepEqual(await diffRows(dialog), [["TaskCompletion", "90", "40"]]);
  assert.ok(await hasFocus(button(dialog, "Cancel")));
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "hidden" });
  assert.ok(await hasFocus(undo));
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 90);

  await page.keyboard.press("Space");
  await diffRows(dialog);
  await tabTo(page, button(dialog, "Undo change"));
  await page.keyboard.press("Enter");
  await page.getByText("The change was undone").waitFor();
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);
  assert.deepEqual(await titles(page), [
    "Undid an edit of launch-checklist",
    "Edited launch-checklist",
  ]);
  assert.deepEqual(await page.locator(".badge").allTextContents(), ["Applied", "Undone"]);
  assert.ok(await hasFocus(page.getByRole("article").first()));
  assert.equal(await button(page.getByRole("article").last(), "Undo").count(), 0);

  await tabTo(page, page.getByRole("link", { name: "What it undid" }));
  await page.keyboard.press("Enter");
  assert.deepEqual(await titles(page), ["Edited launch-checklist"]);
});

test("a batch is undone as a whole", async (t) => {
  const bridge = await startBridge(t);
  const steps = [TASK, OTHER_TASK].map((contentId) => ({
    tool: "update_content",
    arguments: { contentId, fields: { TaskCompletion: 99 } },
  }));
  await bridge.call("apply_changes", { steps });
  const page = await open(t, bridge.url);
  const dialog = await previewUndo(page, page.getByRole("article"));
  assert.deepEqual(await diffRows(dialog), [
    ["TaskCompletion", "99", "20"],
    ["TaskCompletion", "99", "40"],
  ]);
  await button(dialog, "Undo change").click();
  await page.getByText("The change was undone").waitFor();
  assert.deepEqual(await titles(page), ["Undid a batch of 2 steps", "Batch of 2 steps"]);
  assert.deepEqual(
    [await bridge.field(TASK, "TaskCompletion"), await bridge.field(OTHER_TASK, "TaskCompletion")],
    [40, 20],
  );
});

test("a later edit refuses the undo in its preview", async (t) => {
  const { bridge, page } = await pageWithOneEdit(t);
  await bridge.edit(TASK, { TaskCompletion: 95 });
  const dialog = await previewUndo(page, page.getByRole("article"));
  assert.match(
    await dialog.innerText(),
    /The undo was refused[^]*TaskCompletion[^]*Undo the later change first/,
  );
  assert.deepEqual(await dialog.getByRole("button").allTextContents(), ["Close"]);
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 95);
});

test("an edit between the preview and the confirmation refuses it too", async (t) => {
  const { bridge, page } = await pageWithOneEdit(t);
  const dialog = await previewUndo(page, page.getByRole("article"));
  await bridge.edit(TASK, { TaskCompletion: 95 });
  await button(dialog, "Undo change").click();
  await dialog.getByText("The undo was refused").waitFor();
  assert.ok(await hasFocus(button(dialog, "Close")));
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 95);

  await page.keyboard.press("Enter");
  await page.getByText("2 changes").waitFor();
  assert.ok(await hasFocus(page.getByRole("article").last()));
});

test("after a lost answer, trying again does not undo twice", async (t) => {
  const { bridge, page } = await pageWithOneEdit(t);
  const dialog = await previewUndo(page, page.getByRole("article"));
  const loseAnswer = (route) => route.fetch().then(() => route.abort());
  await page.route("**/undo_change", loseAnswer, { times: 1 });
  await button(dialog, "Undo change").click();
  await dialog.getByText("It is not known whether the change was undone").waitFor();
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);

  // Without the first try's key, this would be refused: the change is undone already.
  await button(dialog, "Try again").click();
  await page.getByText("The change was undone", { exact: true }).waitFor();
  assert.deepEqual(await titles(page), [
    "Undid an edit of launch-checklist",
    "Edited launch-checklist",
  ]);
});

test("a change that cannot be undone says why", async (t) => {
  const bridge = await startBridge(t, { local: { role: "admin" } });
  const { revision } = (await bridge.edit(TASK, { TaskCompletion: 90 })).item;
  await bridge.call("delete_content", {
    contentId: TASK,
    permanent: true,
    expectedRevision: revision,
  });
  const page = await open(t, bridge.url);
  await settled(page);
  const [destroying, edit] = await page.getByRole("article").allInnerTexts();
  assert.match(destroying, /It cannot be undone: it destroys the item\./);
  assert.match(edit, /no values to show[^]*It cannot be undone: its item was destroyed\./);
  assert.equal(await button(page, "Undo").count(), 0);
});

test("an undo that readers do not get yet says what is left to do", async (t) => {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { VersioningMode: "3" });
  await bridge.edit(TASK, { TaskCompletion: 90 });
  await bridge.call("change_state", { contentId: TASK, action: "publish" });
  const page = await open(t, bridge.url);
  await settled(page);
  await button(page, "Undo").first().click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("The undo will not reach readers yet").waitFor();
  await button(dialog, "Undo change").click();
  await page.getByText("The change was undone").waitFor();
  assert.match(await page.getByRole("article").first().innerText(), /Publish the item/);
});
