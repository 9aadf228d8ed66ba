// What a test starts, and the checks that every page must pass when its test ends.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";
import { Bridge } from "./bridge.js";
import { DESKTOP, launchChromium } from "./chromium.js";

/** Only a test that fails waits this long. */
const PATIENCE_MS = 60_000;

const browser = await launchChromium();
after(() => browser.close());

export function startBridge(t, settings) {
  const bridge = new Bridge();
  t.after(() => bridge.remove());
  return bridge.start(settings);
}

/** Serves `handle` on loopback, and gives its URL. */
export async function startServer(t, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A tab of its own, with nothing watched. */
export async function newPage(t, device = DESKTOP) {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(PATIENCE_MS);
  t.after(() => context.close());
  return context.newPage();
}

/** Opens a page. Its test fails if it asks another origin, breaks its policy, or throws. */
export async function open(t, url, device) {
  const page = await newPage(t, device);
  const faults = [];
  page.on("request", (request) => {
    const isOwn =
      request.url().startsWith("data:") || new URL(request.url()).origin === new URL(url).origin;
    if (!isOwn) faults.push(`asked ${request.url()}`);
  });
  page.on(
    "console",
    (message) =>
      /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("pageerror", (error) => faults.push(error.stack));
  t.after(() => assert.deepEqual(faults, []));
  await page.goto(url);
  return page;
}
