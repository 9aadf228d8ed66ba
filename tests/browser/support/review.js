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

/** For each field of a diff: its name, what went, and what came. */
export async function diffRows(within) {
  await within.locator(".diff").first().waitFor();
  return within.locator(".diff > div").evaluateAll((rows) =>
    rows.map((row) => {
      const texts = (selector) =>
        [...row.querySelectorAll(selector)].map((found) => found.textContent).join("|");
      return [texts("dt"), texts("del .value"), texts("ins .value")];
    }),
  );
}

/** Opens the dialog, and waits for its preview or its refusal. */
export async function previewUndo(page, entry) {
  await button(entry, "Undo").click();
  const dialog = page.getByRole("dialog");
  await dialog.locator(".diff, .notice").first().waitFor();
  return dialog;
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
