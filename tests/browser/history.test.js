// The list: its order, pages, filters and batches.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { OTHER_TASK, TASK, TEAM, callers } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import {
  button,
  diffRows,
  settled,
  hasFocus,
  noticeText,
  signIn,
  titles,
} from "./support/review.js";

const folder = (name) => ({ parent: TEAM, type: "Folder", name });

test("the empty page gives a command that makes the first change", async (t) => {
  const bridge = await startBridge(t);
  const page = await open(t, bridge.reviewUrl);
  assert.match(await noticeText(page), /No changes yet/);

  await promisify(execFile)("sh", ["-c", await page.locator("pre").innerText()], {
    env: { PATH: process.env.PATH },
  });
  await button(page, "Refresh").click();
  assert.deepEqual(await titles(page), ["Created Hello"]);
  assert.equal(await noticeText(page), "");
});

test("changes come newest first, a page at a time, and the focus follows", async (t) => {
  const bridge = await startBridge(t);
  const expected = [];
  for (let number = 1; number <= 23; number++) {
    await bridge.call("create_content", folder(`f${number}`));
    expected.unshift(`Created f${number}`);
  }
  const page = await open(t, bridge.url);
  assert.deepEqual(await titles(page), expected.slice(0, 20));
  assert.equal(await page.getByRole("status").innerText(), "23 changes, newest first");

  await button(page, "Show older changes").click();
  await button(page, "Show older changes").waitFor({ state: "hidden" });
  assert.deepEqual(await titles(page), expected);
  assert.ok(await hasFocus(page.getByRole("article").nth(20)));
});

test("filters by caller and by item live in the URL", async (t) => {
  const bridge = await startBridge(t, {
    callers: callers({ importer: "editor", operations: "admin" }),
  });
  await bridge.edit(TASK, { TaskCompletion: 50 }, "importer");
  await bridge.edit(OTHER_TASK, { TaskCompletion: 50 }, "operations");
  await bridge.call("move_content", { contentId: TASK, target: `${TEAM}/Archive` }, "operations");
  const page = await open(t, `${bridge.url}/?caller=operations`);
  await signIn(page, "operations");
  assert.deepEqual(await titles(page), [
    "Moved Launch checklist",
    "Edited Update the pricing page",
  ]);

  await page.getByRole("textbox", { name: "Item" }).fill(OTHER_TASK);
  await page.keyboard.press("Enter");
  assert.deepEqual(await titles(page), ["Edited Update the pricing page"]);
  assert.equal(page.url(), `${bridge.url}/?caller=operations&item=${OTHER_TASK}`);
  await page.reload();
  assert.deepEqual(await titles(page), ["Edited Update the pricing page"]);

  await page.getByRole("link", { name: "Show all changes" }).click();
  assert.equal((await titles(page)).length, 3);
  await page.getByRole("article").last().getByRole("link", { name: TASK }).click();
  assert.deepEqual(await titles(page), ["Moved Launch checklist", "Edited Launch checklist"]);
  await page.getByRole("link", { name: "importer" }).click();
  assert.deepEqual(await titles(page), ["Edited Launch checklist"]);
  assert.ok(await hasFocus(page.getByRole("heading", { name: "Changes" })));

  await page.goBack();
  await page.getByText("2 matching changes").waitFor();
  assert.equal(await page.getByRole("combobox", { name: "Caller" }).inputValue(), "");
});

test("a folder, an old path, a status, a kind and a time each find their changes", async (t) => {
  const bridge = await startBridge(t);
  const faq = `${TEAM}/Docs/faq.txt`;
  await bridge.call("write_file", { path: faq, edits: [{ append: "More." }] });
  const { changeId } = await bridge.edit(OTHER_TASK, { TaskCompletion: 50 });
  await bridge.call("undo_change", { changeId });
  await bridge.edit(TASK, { TaskCompletion: 50 });
  await bridge.call("move_content", { contentId: TASK, target: `${TEAM}/Archive` });
  await bridge.call("delete_content", { contentId: faq });
  const page = await open(t, bridge.url);
  await page.locator("#callers option", { hasText: "local" }).waitFor({ state: "attached" });

  const [file, task] = [
    ["Deleted faq.txt", "Edited faq.txt"],
    ["Moved Launch checklist", "Edited Launch checklist"],
  ];
  for (const [path, expected] of [
    [`${TEAM}/Docs`, file],
    [faq, file],
    [TASK, task],
    [`${TEAM}/Archive/launch-checklist`, task],
    ["", undefined],
  ]) {
    await page.getByLabel("Folder or item").fill(path);
    await page.keyboard.press("Enter");
    if (expected) assert.deepEqual(await titles(page), expected, path);
  }
  const choose = async (name, label) => {
    await settled(page);
    await page.getByRole("combobox", { name }).selectOption({ label });
    return titles(page);
  };
  assert.deepEqual(await choose("Status", "Undone"), ["Edited Update the pricing page"]);
  await choose("Status", "Any status");
  assert.deepEqual(await choose("Kind", "Deletions"), ["Deleted faq.txt"]);
  assert.deepEqual(await choose("Time", "Last hour"), ["Deleted faq.txt"]);
  assert.equal(page.url(), `${bridge.url}/?action=delete&since=1+hour`);

  await choose("Time", "Between…");
  await page.getByLabel("Until").fill("2020-05-06T07:08");
  await button(page, "Filter").click();
  assert.match(await noticeText(page), /No changes match/);
  await page.reload();
  assert.equal(await page.getByLabel("Until").inputValue(), "2020-05-06T07:08");
});

test("a deleted folder says what it held", async (t) => {
  const bridge = await startBridge(t);
  await bridge.call("delete_content", { contentId: `${TEAM}/Docs/Guides` });
  const page = await open(t, bridge.url);
  assert.match(
    await page.getByRole("article").innerText(),
    /Deleted Guides[^]*Folder · [^]*With the 2 items in it: getting-started.md, incidents.md/,
  );
});

test("a filter that finds nothing, or cannot be read, says so", async (t) => {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { TaskCompletion: 50 });
  const page = await open(t, `${bridge.url}/?item=${OTHER_TASK}`);
  assert.match(await noticeText(page), /No changes match/);
  await page.goto(`${bridge.url}/?item=launch`);
  assert.match(await noticeText(page), /That filter cannot be used/);
  assert.deepEqual(await titles(page), []);
});

test("a batch is one entry, which unfolds to all of its steps", async (t) => {
  const bridge = await startBridge(t);
  const names = Array.from({ length: 13 }, (_, number) => `f${number}`);
  await bridge.call("apply_changes", {
    steps: names.map((name) => ({ tool: "create_content", arguments: folder(name) })),
  });
  const page = await open(t, bridge.url);
  assert.deepEqual(await titles(page), ["Batch of 13 steps"]);
  const steps = page.getByRole("heading", { level: 4 });
  assert.equal(await steps.count(), 0);

  await page.locator("summary", { hasText: "13 × new Folder" }).press("Enter");
  await steps.nth(12).waitFor();
  assert.deepEqual(
    await steps.allTextContents(),
    names.map((name) => `Created ${name}`),
  );
  assert.deepEqual((await diffRows(page.getByRole("listitem").last()))[0], [
    "path",
    "",
    `${TEAM}/f12`,
  ]);
});

test("each status has its own words", async (t) => {
  const bridge = await startBridge(t);
  await bridge.edit(TASK, { TaskCompletion: 50 });
  const [change] = (await bridge.call("list_changes", {})).items;
  const page = await open(t, bridge.url);
  const statuses = [
    ["pending", /Under way[^]*still being written/],
    ["expired", /Expired[^]*nothing was written/],
    ["rolled_back", /Rolled back[^]*nothing of it stands/],
    ["partial", /Partly applied[^]*a part of it stands/],
    ["unknown", /Outcome unknown[^]*gave no answer/],
  ];
  // These take a crash or a lost answer, which the journal's own tests bring about.
  const items = statuses.map(([status]) => ({
    ...change,
    changeId: status,
    status,
    undoable: false,
  }));
  await page.route("**/list_changes", (route) =>
    route.fulfill({ json: { items, total: items.length } }),
  );
  await page.reload();
  assert.equal((await titles(page)).length, statuses.length);
  const shown = await page.getByRole("article").allInnerTexts();
  statuses.forEach(([, words], position) => assert.match(shown[position], words));
});
