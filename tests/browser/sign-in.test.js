// Signing in at an OpenID provider, from the official MCP client and from the review page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { TASK } from "./support/bridge.js";
import { newPage, startServer } from "./support/harness.js";
import { logIn, startCompany } from "./support/issuer.js";
import { button, noticeText, openDialog, titles } from "./support/review.js";

const AT_ISSUER = "Use your work account";

/** An MCP client that is told only the bridge's address, and whose user logs in when asked. */
async function connectAs(t, bridge, user) {
  const redirectUrl = await startServer(t, (_, response) => response.end("Done"));
  const [page, kept] = [await newPage(t), {}];
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    redirectToAuthorization: (url) => page.goto(url.href),
  };
  const transport = () =>
    new StreamableHTTPClientTransport(new URL(`${bridge.url}/mcp`), { authProvider });
  const [client, first] = [new Client({ name: "test", version: "1" }), transport()];
  await assert.rejects(client.connect(first), UnauthorizedError);
  await logIn(page, user);
  await page.getByText("Done").waitFor();
  await first.finishAuth(new URL(page.url()).searchParams.get("code"));
  await client.connect(transport());
  t.after(() => client.close());
  return client;
}

test("an MCP client signs in and proposes, and a lead signs in on the page and approves", async (t) => {
  const bridge = await startCompany(t);
  const client = await connectAs(t, bridge, "ann");
  const call = async (name, input) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  const proposal = await call("update_content", {
    contentId: TASK,
    fields: { TaskCompletion: 55 },
  });

  const [page, link] = [await newPage(t), `${bridge.url}/?change=${proposal.changeId}`];
  await page.goto(link);
  await button(page, AT_ISSUER).click();
  await logIn(page, "lee");
  await button(page, "Sign out").waitFor();
  assert.equal(page.url(), link);
  assert.equal((await titles(page)).length, 1);
  assert.match(await page.locator("article").innerText(), /ann#[0-9a-f]{16}/);
  await button(await openDialog(page, button(page, "Approve")), "Approve").click();
  await page.getByText(/Approved by lee#/).waitFor();
  assert.equal((await call("get_content", { contentId: TASK })).fields.TaskCompletion, 55);
});

test("the page says why a sign-in came to nothing", async (t) => {
  const bridge = await startCompany(t);
  const page = await newPage(t);
  const alert = (words) => page.getByRole("alert").getByText(words).waitFor();
  await page.goto(`${bridge.url}/?code=planted&state=planted`);
  await alert("not begun in this tab");
  assert.equal(page.url(), `${bridge.url}/`);

  await button(page, AT_ISSUER).click();
  await button(page, "Cancel").click();
  await alert("You have cancelled.");

  await button(page, AT_ISSUER).click();
  await logIn(page, "guest");
  await button(page, "Sign out").waitFor();
  assert.match(await noticeText(page), /none of its groups may get in: visitors/);
});
