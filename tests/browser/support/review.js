// Reads and works the review page as a user does.

import assert from "node:assert/strict";
import { tokenOf } from "./bridge.js";

/** Waits until the page has its answers. */
export function settled(page) {
  return page.locator('#review[aria-busy="false"]').waitFor({ state: "attached" });
}

export function button(within, name) {
  return within.getByRole("button", { name, exact: true });
}

export async function titles(page) {
  await settled(page);
  return page.getByRole("heading", { level: 3 }).allTextContents();
}

export async function noticeText(page) {
  await settled(page);
  return page.locator("#notices").innerText();
}

/** For each field of a diff: its name, what went, and what came. Of rich text, its markup. */
export async function diffRows(within) {
  await within.locator(".diff").first().waitFor();
  return within.locator(".diff > div").evaluateAll((rows) =>
    rows.map((row) => {
      const texts = (selector) =>
        [...row.querySelectorAll(selector)]
          .filter((found) => !found.closest(".readable"))
          .map((found) => found.textContent)
          .join("|");
      return [texts("dt"), texts("del .value"), texts("ins .value")];
    }),
  );
}

/** Presses a button that opens the dialog, and waits for its preview or its refusal. */
export async function openDialog(page, opener) {
  await opener.click();
  await page.locator('dialog[open][aria-busy="false"]').waitFor();
  return page.getByRole("dialog");
}

export function previewUndo(page, entry) {
  return openDialog(page, button(entry, "Undo"));
}

/** Waits for the page to report `text`, and for the list to be drawn again. */
export async function outcome(page, text) {
  await page.locator("#outcomes").getByText(text).waitFor();
  await settled(page);
}

export function badges(within) {
  return within.locator("header .badge").allTextContents();
}

/** The item's step in a large change. */
export function stepOf(within, path) {
  return within.getByRole("listitem").filter({ hasText: new RegExp(`${path}(?!\\d)`) });
}

export async function signIn(page, caller) {
  await page.getByLabel("Token").fill(tokenOf(caller));
  await page.keyboard.press("Enter");
  await button(page, "Sign out").waitFor();
}

export function hasFocus(locator) {
  return locator.evaluate((element) => element === document.activeElement);
}

export async function tabTo(page, target) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await hasFocus(target)) return;
  }
  assert.fail(`Tab does not reach ${target}`);
}
