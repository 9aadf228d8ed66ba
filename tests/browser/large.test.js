// Changes of hundreds and thousands of steps.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TEAM } from "./support/bridge.js";
import { DESKTOP } from "./support/chromium.js";
import { open, startBridge } from "./support/harness.js";
import {
  badges,
  button,
  diffRows,
  openDialog,
  outcome,
  previewUndo,
  settled,
  stepOf,
} from "./support/review.js";

test("300 steps fit on one screen, where the two odd ones stand out", async (t) => {
  const bridge = await startBridge(t);
  const paths = await bridge.addTasks("Many", 300, "About Nimbus");
  const odd = { 137: { fields: { Priority: "1" } }, 250: { fields: { Description: null } } };
  const rename = { edits: [{ field: "Description", find: "Nimbus", replace: "Cirrus" }] };
  const steps = paths.map((contentId, step) => ({
    tool: "update_content",
    arguments: { contentId, ...(odd[step] ?? rename) },
  }));
  await bridge.call("apply_changes", { steps, note: "The new name." });
  const page = await open(t, bridge.url);
  await settled(page);
  const entry = page.getByRole("article").first();
  assert.deepEqual(await entry.locator("summary").allTextContents(), [
    "298 × Nimbus → Cirrus in Description",
    "1 × Priority set to UrgentStands out",
    "1 × Description clearedStands out",
  ]);
  assert.match(await entry.innerText(), /Note: The new name/);
  assert.deepEqual(await diffRows(stepOf(entry, paths[250])), [
    ["Description", "About Nimbus", ""],
  ]);
  assert.ok((await entry.boundingBox()).height < DESKTOP.viewport.height / 2);

  await entry.getByText("Nimbus → Cirrus").click();
  await button(entry, "Show more").click();
  await button(
    await openDialog(page, button(stepOf(entry, paths[30]), "Undo step")),
    "Undo step",
  ).click();
  await outcome(page, "The step was undone");
  assert.match(
    await stepOf(page.getByRole("article").nth(1), paths[30]).innerText(),
    /Undone by local/,
  );

  await page.goto(`${bridge.url}/?item=${paths[299]}`);
  assert.deepEqual(await diffRows(stepOf(entry, paths[299])), [
    ["Description", "About Nimbus", "About Cirrus"],
  ]);
});

test("a large set write shows its progress, is cancelled and is undone, with few steps loaded", async (t) => {
  const bridge = await startBridge(t, { limits: { parallel_writes: 1, batch_steps: 50 } });
  await bridge.addTasks("Many", 4000, "About Nimbus");
  const select = { under: `${TEAM}/Many` };
  const { changeId } = await bridge.call("replace_text", {
    select,
    find: "Nimbus",
    replace: "Cirrus",
    propose: true,
  });
  const page = await open(t, bridge.reviewUrl.replace("#", `?change=${changeId}#`));
  const sizes = [];
  page.on("requestfinished", async (request) =>
    sizes.push((await request.sizes()).responseBodySize),
  );
  await button(await openDialog(page, button(page, "Approve")), "Approve").click();
  await outcome(page, "The change is being written");
  const entry = page.getByRole("article");
  const first = await entry.getByRole("progressbar").evaluate((bar) => bar.value);
  await page.waitForFunction((done) => document.querySelector("progress").value > done, first);
  assert.match(await entry.locator(".progress").innerText(), /^[\d,]+ of 4,000 done$/);

  await button(await openDialog(page, button(page, "Cancel")), "Stop writing").click();
  await outcome(page, "The change was cancelled");
  assert.equal((await badges(page))[0], "Cancelled");
  const renamed = async () =>
    (await bridge.call("search_content", { ...select, text: "Cirrus" })).total;
  const count = await renamed();
  assert.ok(count > first && count < 4000, String(count));
  const [done, left] = [count, 4000 - count].map((number) => number.toLocaleString("en-GB"));
  assert.equal(await page.locator(".counts").innerText(), `${done} changed · ${left} not written`);

  const dialog = await previewUndo(page, page);
  assert.equal(
    await dialog.locator(".kinds").textContent(),
    `${done} × Cirrus → Nimbus in Description`,
  );
  await button(dialog, "Undo change").click();
  await page.locator("header .badge", { hasText: "Undone" }).waitFor();
  assert.equal(await renamed(), 0);
  // All steps would be over a megabyte.
  assert.ok(Math.max(...sizes) < 100_000);
});
