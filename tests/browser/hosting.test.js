// The pages behind a proxy, inside another site, and under their policy.

import assert from "node:assert/strict";
import { request as forward } from "node:http";
import { test } from "node:test";
import { TASK, callers, tokenOf } from "./support/bridge.js";
import { newPage, open, startBridge, startServer } from "./support/harness.js";
import { button, previewUndo, titles } from "./support/review.js";

const PREFIX = "/tools/bridge";

for (const [kind, pathFor] of [
  ["passes its prefix on", (path) => path],
  ["takes its prefix off", (path) => path.slice(PREFIX.length).replace(/^\/?/, "/")],
]) {
  test(`the pages work behind a proxy that ${kind}`, async (t) => {
    const outside = [];
    const proxy = await startServer(t, (request, response) => {
      if (!request.url.startsWith(PREFIX)) {
        outside.push(request.url);
        return response.writeHead(404).end();
      }
      const { method, headers } = request;
      const passed = forward(bridge.url + pathFor(request.url), { method, headers }, (answer) => {
        answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      });
      request.pipe(passed.on("error", () => response.destroy()));
    });
    const bridge = await startBridge(t, { server: { public_url: proxy + PREFIX } });
    await bridge.edit(TASK, { TaskCompletion: 50 });

    // With no final slash, a browser takes relative URLs from the folder above.
    const page = await open(t, proxy + PREFIX);
    await page.getByRole("link", { name: "local" }).click();
    assert.equal(page.url(), `${proxy}${PREFIX}/?caller=local`);
    await page.reload();
    await button(await previewUndo(page, page.getByRole("article")), "Undo change").click();
    await page.getByText("The change was undone").waitFor();
    assert.equal(await bridge.field(TASK, "TaskCompletion"), 40);

    await page.getByRole("link", { name: "API docs" }).click();
    await page.getByText("undo_change", { exact: true }).first().waitFor();
    assert.deepEqual(outside, []);
  });
}

test("/docs renders, asks for a token, and calls a tool with it", async (t) => {
  const bridge = await startBridge(t, { callers: callers({ assistant: "editor" }) });
  const page = await open(t, `${bridge.url}/docs`);
  await button(page, "Authorize").click();
  const form = page.locator(".modal-ux");
  await form.getByRole("textbox").fill(tokenOf("assistant"));
  await form.locator("button.authorize").click();
  await form.locator("button.btn-done").click();

  const operation = page.locator(".opblock", { hasText: "server_info" });
  await operation.locator(".opblock-summary-control").click();
  await button(operation, "Try it out").click();
  await button(operation, "Execute").click();
  assert.match(
    await operation.locator(".live-responses-table").innerText(),
    /"caller": "assistant"/,
  );
});

test("another page cannot frame the review page", async (t) => {
  const bridge = await startBridge(t);
  const site = await startServer(t, (_, response) => {
    response
      .writeHead(200, { "Content-Type": "text/html" })
      .end(`<iframe src="${bridge.url}/"></iframe>`);
  });
  const page = await newPage(t);
  const refused = page.waitForEvent(
    "requestfailed",
    (request) => request.url() === `${bridge.url}/`,
  );
  await page.goto(site);
  assert.equal((await refused).failure().errorText, "net::ERR_BLOCKED_BY_RESPONSE");
});

test("the policy lets no string become markup, and no request reach another origin", async (t) => {
  let asked = 0;
  const elsewhere = await startServer(t, (_, response) => response.end(String(++asked)));
  const page = await newPage(t);
  const response = await page.goto((await startBridge(t)).url);
  assert.deepEqual(await titles(page), []);
  assert.doesNotMatch(response.headers()["content-security-policy"], /unsafe|\*/);

  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>bold</b>")),
    /TrustedHTML/,
  );
  await assert.rejects(
    page.evaluate(() => window.trustedTypes.createPolicy("other", {})),
    /disallowed/,
  );
  await assert.rejects(
    page.evaluate((url) => fetch(url, { mode: "no-cors" }), elsewhere),
    /Failed to fetch/,
  );
  assert.equal(asked, 0);
});
