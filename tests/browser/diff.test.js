// How values and patches are shown.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TASK, TEAM } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import { diffRows, previewUndo } from "./support/review.js";

test("values show before and after, told apart by more than colour", async (t) => {
  const bridge = await startBridge(t);
  const Description = (await bridge.field(TASK, "Description")).replace(
    "pricing page",
    "status board",
  );
  await bridge.edit(TASK, {
    Description,
    AssignedTo: [1],
    DueDate: "2027-04-01",
    StartDate: null,
    TaskCompletion: 0,
  });
  const page = await open(t, bridge.url);
  assert.deepEqual(await diffRows(page), [
    ["AssignedTo", "/Root/IMS/Public/editor", "/Root/IMS/BuiltIn/Portal/Admin"],
    ["Description", Description.replace("status board", "pricing page"), Description],
    ["DueDate", "2027-03-01", "2027-04-01"],
    ["StartDate", "2027-01-11", ""],
    ["TaskCompletion", "40", "0"],
  ]);

  const row = page.locator(".diff > div", { hasText: "Description" });
  const marks = await row
    .locator("mark")
    .evaluateAll((all) =>
      all.map((mark) => [mark.textContent, getComputedStyle(mark).textDecorationLine]),
    );
  assert.deepEqual(marks, [
    ["pricing page", "line-through"],
    ["status board", "underline"],
  ]);
  assert.deepEqual(await row.locator(".sign").allInnerTexts(), ["−", "+"]);
  assert.match(await row.ariaSnapshot(), /Before:[^]*After:/);
});

test("a patch shows each place, with changed words inside their lines", async (t) => {
  const bridge = await startBridge(t);
  const edits = [
    { find: "to Nimbus and", replace: "to Cirrus and" },
    { find: "invite your team.\n", replace: "invite your team.\n- @@ one more line\n" },
  ];
  await bridge.call("write_file", { path: `${TEAM}/Docs/Guides/getting-started.md`, edits });
  const page = await open(t, bridge.url);
  assert.deepEqual(await diffRows(page), [
    [
      "File contents",
      "1. Sign in to Nimbus and create a notebook.",
      "1. Sign in to Cirrus and create a notebook.|- @@ one more line",
    ],
  ]);
  assert.deepEqual(await page.locator("mark").allTextContents(), ["Nimbus", "Cirrus"]);
  assert.deepEqual(await page.locator(".place").allTextContents(), ["from line 1", "from line 5"]);
});

test("a line between two changed ones is shown as unchanged", async (t) => {
  const bridge = await startBridge(t);
  const edits = [{ find: "- Offline editing\n", replace: "" }, { append: "- A public API\n" }];
  await bridge.call("write_file", { path: `${TEAM}/Docs/overview.md`, edits });
  const page = await open(t, bridge.url);
  assert.deepEqual(await diffRows(page), [
    ["File contents", "- Offline editing", "- A public API"],
  ]);
  assert.equal(
    await page.locator("del + .context:has(+ ins)").textContent(),
    "- Help pages in German and French\n",
  );
});

test("bytes and permissions are put into words", async (t) => {
  const bridge = await startBridge(t, { local: { role: "admin" } });
  await bridge.call("write_file", { path: `${TEAM}/Docs/three.bin`, base64: "AAEC" });
  await bridge.call("set_permissions", {
    contentId: TASK,
    identity: "/Root/IMS/Public/reader",
    allow: ["See"],
  });
  const page = await open(t, bridge.url);
  assert.deepEqual(await diffRows(page), [
    ["/Root/IMS/Public/reader", "", "allow See"],
    ["path", "", `${TEAM}/Docs/three.bin`],
    ["File contents", "", "3 bytes, SHA-256 ae4b3280…"],
  ]);
});

test("HTML stays text in values, patches, previews and filters", async (t) => {
  const bridge = await startBridge(t);
  const html = '<script>window.ran = 1</script><img src="x" onerror="window.ran = 1"><b>&amp;</b>';
  await bridge.call("write_file", { path: `${TEAM}/Docs/faq.txt`, edits: [{ append: html }] });
  await bridge.edit(TASK, { Description: html });
  const page = await open(t, bridge.url);
  const assertNoMarkup = async () => {
    assert.equal(await page.locator("main, dialog").locator("script, img, b").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  };
  assert.deepEqual(
    (await diffRows(page)).map(([, , after]) => after),
    [html, html],
  );
  const dialog = await previewUndo(page, page.getByRole("article").first());
  assert.equal((await diffRows(dialog))[0][1], html);
  await assertNoMarkup();

  await page.goto(`${bridge.url}/?item=${encodeURIComponent("<b>bold")}`);
  await page.locator(".notice", { hasText: "<b>bold" }).waitFor();
  await assertNoMarkup();
});
