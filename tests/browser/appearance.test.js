// The page on a phone, and in light and dark.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TEAM } from "./support/bridge.js";
import { DESKTOP, PHONE } from "./support/chromium.js";
import { open, startBridge } from "./support/harness.js";
import { button, openDialog, previewUndo, settled, signIn } from "./support/review.js";
import { SAMPLE_SETTINGS, writeSampleHistory } from "./support/sample-history.js";

/** Also finds what a card would clip, where no scroll bar gives it away. */
async function assertFitsPhone(page) {
  await settled(page);
  const { width } = PHONE.viewport;
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  const tooWide = await page
    .locator(".card, dialog, #dialog-body")
    .evaluateAll(
      (boxes, edge) =>
        boxes
          .filter(
            (box) => box.scrollWidth > box.clientWidth || box.getBoundingClientRect().right > edge,
          )
          .map((box) => box.textContent),
      width,
    );
  assert.deepEqual(tooWide, []);
}

test("on a phone nothing scrolls sideways, and a change can be undone", async (t) => {
  const bridge = await startBridge(t, SAMPLE_SETTINGS);
  const page = await open(t, bridge.url, PHONE);
  await assertFitsPhone(page);
  await signIn(page, "operations");
  await assertFitsPhone(page);

  await writeSampleHistory(bridge);
  const unbroken = {
    parent: `${TEAM}/Tasks`,
    type: "Task",
    name: "n".repeat(90),
    fields: { Description: "w".repeat(2000) },
  };
  await bridge.call("create_content", unbroken, "assistant");
  await button(page, "Refresh").tap();
  await settled(page);
  await page.getByText("Nimbus → Cirrus in Description").tap();
  await page.getByRole("heading", { level: 4 }).first().waitFor();
  await assertFitsPhone(page);

  const dialog = await previewUndo(page, page.getByRole("article").first());
  await assertFitsPhone(page);
  await button(dialog, "Undo change").tap();
  await page.getByText("The change was undone").waitFor();
  await assertFitsPhone(page);
});

/** Runs in the page: for each text that shows, its luminance and that of what is behind it. */
function luminances() {
  const luminance = (colour) => {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.match(/[\d.]+/g).map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const hasText = (element) =>
    [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  return [...document.body.querySelectorAll("*")]
    .filter((element) => element.checkVisibility() && hasText(element))
    .map((element) => ({
      text: element.textContent,
      ink: luminance(getComputedStyle(element).color),
      paper: luminance(behind(element)),
    }));
}

for (const colorScheme of ["light", "dark"]) {
  test(`in ${colorScheme}, all text has a contrast of 4.5 to 1 or more`, async (t) => {
    const bridge = await startBridge(t, SAMPLE_SETTINGS);
    await writeSampleHistory(bridge);
    const page = await open(t, bridge.url, { ...DESKTOP, colorScheme });
    await signIn(page, "operations");
    await openDialog(page, button(page, "Approve"));

    const texts = await page.evaluate(luminances);
    const contrast = ({ ink, paper }) =>
      (Math.max(ink, paper) + 0.05) / (Math.min(ink, paper) + 0.05);
    assert.deepEqual(
      texts.filter((text) => contrast(text) < 4.5),
      [],
    );
    const title = texts.find(({ text }) => text === "Changes");
    assert.equal(title.paper < title.ink, colorScheme === "dark");
  });
}
