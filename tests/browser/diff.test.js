// How values and patches are shown.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TASK, TEAM } from "./support/bridge.js";
import { open, startBridge } from "./support/harness.js";
import { button, diffRows, previewUndo, settled } from "./support/review.js";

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
    Priority: "3",
    StartDate: null,
    TaskCompletion: 0,
  });
  const page = await open(t, bridge.url);
  assert.deepEqual(await diffRows(page), [
    ["AssignedTo", "/Root/IMS/Public/editor", "/Root/IMS/BuiltIn/Portal/Admin"],
    ["Description", Description.replace("status board", "pricing page"), Description],
    ["DueDate", "2027-03-01", "2027-04-01"],
    ["Priority", "Urgent", "Not urgent"],
    ["StartDate", "2027-01-11", ""],
    ["TaskCompletion", "40", "0"],
  ]);

  const row = page.locator(".diff > div", { hasText: "Description" }).locator(".readable");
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
  assert.deepEqual(await page.locator(".place").allTextContents(), ["from line 2", "from line 5"]);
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
    await page.locator(".row:has(+ .row > ins) > del + .context").textContent(),
    "- Help pages in German and French\n",
  );
});

test("in 200 rows with a product renamed, the one price that was set to 0 is found", async (t) => {
  const bridge = await startBridge(t);
  const path = `${TEAM}/Docs/products.csv`;
  const rows = Array.from({ length: 200 }, (_, row) => `${row},Nimbus model ${row},${row + 500}`);
  const changed = rows.map((row) => row.replace("Nimbus", "Cirrus").replace(/,637$/, ",0"));
  await bridge.call("write_file", { path, text: `${rows.join("\n")}\n` });
  await bridge.call("write_file", { path, text: `${changed.join("\n")}\n`, overwrite: true });
  const page = await open(t, bridge.url);
  const entry = page.getByRole("article").first();
  await button(entry, "200 × Nimbus → Cirrus").waitFor();
  await entry.getByRole("button", { name: "Show more" }).click();
  assert.deepEqual(await diffRows(entry), [["File contents", rows.join("|"), changed.join("|")]]);
  await button(entry, "1 × 637 → 0").click();
  assert.deepEqual(await diffRows(entry), [
    ["File contents", "137,Nimbus model 137,637", "137,Cirrus model 137,0"],
  ]);
});

test("a huge diff says that it is shortened, and a press gives its middle", async (t) => {
  const bridge = await startBridge(t);
  const path = `${TEAM}/Docs/products.csv`;
  const rows = Array.from({ length: 4000 }, (_, row) => `${row},Nimbus model ${row},${row + 5000}`);
  const changed = rows
    .map((row) => row.replace("Nimbus", "Cirrus").replace(/,7000$/, ",0"))
    .toSpliced(1000, 1);
  await bridge.call("write_file", { path, text: rows.join("\n") });
  await bridge.call("write_file", { path, text: changed.join("\n"), overwrite: true });
  const entry = (await open(t, bridge.url)).getByRole("article").first();
  assert.match(await entry.innerText(), /This is shortened/);
  await button(entry, "Show the whole diff").click();
  await button(entry, "1 × line removed").click();
  assert.deepEqual(await diffRows(entry), [["File contents", rows[1000], ""]]);
  await button(entry, "1 × 7000 → 0").click();
  assert.deepEqual(await diffRows(entry), [
    ["File contents", rows[2000], "2000,Cirrus model 2000,0"],
  ]);
});

test("a line break after a tag is kept, a cut line is marked, and a change with no ink is named", async (t) => {
  const bridge = await startBridge(t);
  const path = `${TEAM}/Docs/feed.xml`;
  const [words, gap] = ["word ".repeat(20), "<gap>\n".repeat(60)];
  const text = `<a>\n<b>\n<c>\n${gap}${words}old ${words}\n${gap}co-op\n`;
  await bridge.call("write_file", { path, text });
  const edits = [
    { find: "<b>\n", replace: "<d>\n<e>" },
    { find: "old", replace: "new" },
    { find: "co-op", replace: "co-\u200bop" },
  ];
  await bridge.call("write_file", { path, edits });
  const page = await open(t, bridge.url);
  const [[, before, after]] = await diffRows(page.getByRole("article").first());
  const cut = (word) => `…${"word ".repeat(6)}${word} ${"word ".repeat(6)}…`;
  assert.deepEqual(before.split("|"), ["<b>", "<c>", cut("old"), "co-op"]);
  assert.deepEqual(after.split("|"), ["<d>", "<e><c>", cut("new"), "co-‹U+200B›op"]);
});

test("rich text is shown as it reads, and its markup unfolds by itself where that differs", async (t) => {
  const bridge = await startBridge(t);
  const html = (href, word) =>
    `<h2>Caf&eacute; &lt;3</h2><ul><li><a href="${href}">${word}</a></li></ul><img src="//x.test/a.png" alt="A cup">`;
  for (const Description of [
    html("/a", "Menu"),
    html("/a", "Prices"),
    html('/a" onclick="run()', "Prices"),
  ])
    await bridge.edit(TASK, { Description });
  const page = await open(t, bridge.url);
  await settled(page);
  const [attribute, words] = await page.getByRole("article").all();
  assert.deepEqual(await words.locator(".readable").locator(".context, .value").allTextContents(), [
    "Café <3\n",
    "• Menu (/a)",
    "• Prices (/a)",
    "[image: A cup]\n",
  ]);
  assert.doesNotMatch(await words.innerText(), /<h2>/);
  assert.match(await attribute.innerText(), /It reads the same[^]*onclick/);
  assert.equal(await page.locator(".diff").locator("a, img, h2").count(), 0);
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
