// Undo: its preview, its confirmation and its refusals.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OTHER_TASK, TASK, TEAM } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import {
  badges,
  openDialog,
  outcome,
  stepOf,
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
  await outcome(page, "The change was undone");
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);
  assert.deepEqual(await titles(page), ["Edited Launch checklist", "Edited Launch checklist"]);
  assert.deepEqual(await badges(page), ["Applied", "Live", "Undone"]);
  assert.ok(await hasFocus(page.getByRole("article").last()));
  assert.equal(await button(page.getByRole("article").last(), "Undo").count(), 0);

  await tabTo(page, page.getByRole("link", { name: "Undone by local" }));
  await page.keyboard.press("Enter");
  await settled(page);
  await tabTo(page, page.getByRole("link", { name: "Undoes an earlier change" }));
  await page.keyboard.press("Enter");
  assert.deepEqual(await titles(page), ["Edited Launch checklist"]);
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
  assert.deepEqual(await titles(page), ["Undo of 2 steps", "Batch of 2 steps"]);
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
  await dialog.getByText("It is not known whether the undo went through").waitFor();
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);

  // Without the first try's key, this would be refused: the change is undone already.
  await button(dialog, "Try again").click();
  await page.getByText("The change was undone", { exact: true }).waitFor();
  assert.deepEqual(await titles(page), ["Edited Launch checklist", "Edited Launch checklist"]);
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

test("an undo that visitors do not get yet says what is left to do", async (t) => {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { VersioningMode: "3" });
  await bridge.edit(TASK, { TaskCompletion: 90 });
  await bridge.call("change_state", { contentId: TASK, action: "publish" });
  const page = await open(t, bridge.url);
  await settled(page);
  await button(page, "Undo").first().click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("The undo will not reach visitors yet").waitFor();
  await button(dialog, "Undo change").click();
  await outcome(page, "The undo is saved, but visitors do not get it yet");
  assert.match(await page.getByRole("article").first().innerText(), /Draft[^]*Publish the item/);
});

test("an undone edit of a published file says that visitors still get the bad text", async (t) => {
  const bridge = await startBridge(t);
  const path = `${TEAM}/Policies/travel.md`;
  const { changeId } = await bridge.call("write_file", { path, edits: [{ append: "Bad." }] });
  const page = await open(t, `${bridge.url}/?change=${changeId}`);
  await settled(page);
  assert.deepEqual(await badges(page), ["Applied", "Draft"]);
  for (const action of ["publish", "approve"])
    await bridge.call("change_state", { contentId: path, action });
  await button(page, "Refresh").click();
  await settled(page);
  assert.deepEqual(await badges(page), ["Applied", "Live"]);

  await button(await previewUndo(page, page), "Undo change").click();
  await outcome(page, "visitors do not get it yet");
  assert.match(
    await page.getByRole("article").innerText(),
    /Undone[^]*Visitors do not get the undo yet[^]*Publish/,
  );
});

test("the undo of an undo is named by what it does", async (t) => {
  const bridge = await startBridge(t);
  const deleted = await bridge.call("delete_content", { contentId: TASK });
  const restored = await bridge.call("undo_change", { changeId: deleted.changeId });
  await bridge.call("undo_change", { changeId: restored.changeId });
  assert.deepEqual(await titles(await open(t, bridge.url)), [
    "Deleted Launch checklist",
    "Restored Launch checklist",
    "Deleted Launch checklist",
  ]);
});

test("all steps in the way are named with their later changes, and the others can be undone", async (t) => {
  const bridge = await startBridge(t);
  const paths = await bridge.addTasks("Many", 4, "Text");
  const steps = paths.map((contentId) => ({
    tool: "update_content",
    arguments: { contentId, fields: { TaskCompletion: 10 } },
  }));
  const { changeId } = await bridge.call("apply_changes", { steps });
  const later = await bridge.edit(paths[0], { TaskCompletion: 20 });
  await bridge.edit(paths[1], { TaskCompletion: 30 });
  const values = () => Promise.all(paths.map((path) => bridge.field(path, "TaskCompletion")));
  const page = await open(t, `${bridge.url}/?change=${changeId}`);

  await button(
    await openDialog(page, button(stepOf(page, paths[3]), "Undo step")),
    "Undo step",
  ).click();
  await outcome(page, "The step was undone");
  assert.deepEqual(await values(), [20, 30, 10, 0]);
  assert.ok(await hasFocus(stepOf(page, paths[3])));

  const dialog = await previewUndo(page, page);
  const links = await dialog
    .getByRole("link", { name: "See the later change by local" })
    .evaluateAll((all) => all.map((link) => link.search));
  assert.equal(new Set(links).size, 2);
  assert.ok(links.includes(`?change=${later.changeId}`));
  await button(dialog, "Undo the other 1 step").click();
  await outcome(page, "Undone, except for 2 steps");
  assert.deepEqual(await values(), [20, 30, 0, 0]);
});

test("after an undo far down the list, the list is as long, and where it was", async (t) => {
  const bridge = await startBridge(t);
  for (let number = 0; number < 25; number++)
    await bridge.call("create_content", { parent: TEAM, type: "Folder", name: `f${number}` });
  const page = await open(t, bridge.url);
  await button(page, "Show older changes").click();
  const entry = page.getByRole("article", { name: "Created f3" });
  const dialog = await previewUndo(page, entry);
  const before = await entry.boundingBox();
  await button(dialog, "Undo change").click();
  await outcome(page, "The change was undone");
  assert.equal((await titles(page)).length, 26);
  assert.ok(Math.abs((await entry.boundingBox()).y - before.y) < 1);
  assert.ok(await hasFocus(entry));
});

test("a refusal that comes after the dialog was closed is still shown", async (t) => {
  const { bridge, page } = await pageWithOneEdit(t);
  const dialog = await previewUndo(page, page.getByRole("article"));
  await bridge.edit(TASK, { TaskCompletion: 95 });
  const held = new Promise((hold) => page.route("**/undo_change", hold));
  await button(dialog, "Undo change").click();
  await button(dialog, "Close").click();
  await (await held).continue();
  await outcome(page, "The undo was refused");
  assert.match(await page.locator("#outcomes").innerText(), /Launch checklist[^]*TaskCompletion/);
});

test("ticked changes, and all that match a filter, are undone together", async (t) => {
  const bridge = await startBridge(t);
  const paths = await bridge.addTasks("Many", 25, "Text");
  await bridge.edit(TASK, { TaskCompletion: 90 });
  const { changeId } = await bridge.edit(paths[0], { TaskCompletion: 5 });
  await bridge.call("undo_change", { changeId });
  for (const path of paths) await bridge.edit(path, { TaskCompletion: 10 });
  const values = () => Promise.all(paths.map((path) => bridge.field(path, "TaskCompletion")));
  const page = await open(t, `${bridge.url}/?item=${TEAM}/Many&action=update`);
  for (const name of ["Edited t24", "Edited t23"])
    await page.getByRole("article", { name }).getByRole("checkbox").check();
  await button(await openDialog(page, button(page, "Undo 2")), "Undo 2 changes").click();
  await outcome(page, "The changes were undone");
  assert.deepEqual((await values()).slice(-3), [10, 0, 0]);

  await button(page, "Dismiss").click();
  const dialog = await openDialog(page, button(page, "Undo all that match"));
  assert.match(await dialog.innerText(), /23 ×\s*TaskCompletion set to 0/);
  await dialog.getByRole("button", { name: "Undo" }).click();
  await outcome(page, "The changes were undone");
  assert.deepEqual(
    await values(),
    paths.map(() => 0),
  );
  assert.equal(await bridge.field(TASK, "TaskCompletion"), 90);
});
