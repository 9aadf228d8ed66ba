// A real OpenID provider on loopback, with a login form of its own that takes any password.

import { generateKeyPairSync } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { startBridge, startServer } from "./harness.js";

const SCOPE = "cms";
const GROUPS_OF = { ann: ["interns"], lee: ["leads"], guest: ["visitors"] };
const FORM = `<!doctype html><title>Log in</title><form method="post">
  <label>User <input name="user"></label><button>Log in</button><button name="cancel">Cancel</button>`;

/** Starts an issuer, and a bridge that lets its users in by group. */
export async function startCompany(t) {
  // The provider and the bridge each need the other's address, so its server starts first.
  const issuer = await startServer(t, (request, response) =>
    request.url.startsWith("/interaction/")
      ? interact(provider, request, response)
      : provider.callback()(request, response),
  );
  const bridge = await startBridge(t, {
    oauth: { issuer, scopes: [SCOPE], client_id: "review" },
    groups: {
      interns: { role: "editor", writes: "propose", user: "editor" },
      leads: { role: "admin" },
    },
  });
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    scopes: ["openid", SCOPE],
    clients: [
      {
        client_id: "review",
        token_endpoint_auth_method: "none",
        redirect_uris: [`${bridge.url}/`],
      },
    ],
    clientBasedCORS: (_, origin) => origin === bridge.url,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: (_, { accountId }) => ({
      preferred_username: accountId,
      groups: GROUPS_OF[accountId],
    }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({
          audience,
          scope: SCOPE,
          accessTokenFormat: "jwt",
        }),
      },
    },
  });
  return bridge;
}

async function interact(provider, request, response) {
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(FORM);
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) {
    const refusal = { error: "access_denied", error_description: "You have cancelled." };
    return provider.interactionFinished(request, response, refusal);
  }
  const { params } = await provider.interactionDetails(request, response);
  const accountId = form.get("user");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

export async function logIn(page, user) {
  await page.getByLabel("User").fill(user);
  await page.getByRole("button", { name: "Log in" }).click();
}
