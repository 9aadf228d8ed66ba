// Makes docs/images/review.png. After `npm ci` here: node tests/browser/screenshot.js

import { resolve } from "node:path";
import { Bridge } from "./support/bridge.js";
import { DESKTOP, launchChromium } from "./support/chromium.js";
import { signIn } from "./support/review.js";
import { SAMPLE_SETTINGS, writeSampleHistory } from "./support/sample-history.js";

const ENTRIES_SHOWN = 3;

const browser = await launchChromium();
const bridge = new Bridge();
try {
  await bridge.start(SAMPLE_SETTINGS);
  await writeSampleHistory(bridge);
  const page = await browser.newPage(DESKTOP);
  await page.goto(bridge.url);
  await signIn(page, "operations");

  const last = await page
    .getByRole("article")
    .nth(ENTRIES_SHOWN - 1)
    .boundingBox();
  const clip = { x: 0, y: 0, width: DESKTOP.viewport.width, height: last.y + last.height + 9 };
  await page.screenshot({
    path: resolve(import.meta.dirname, "../../docs/images/review.png"),
    fullPage: true,
    clip,
  });
} finally {
  await bridge.remove();
  await browser.close();
}
