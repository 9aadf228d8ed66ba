// Gets a token from the OAuth issuer: the authorization code flow, with PKCE (RFC 7636).

import { Problem, getSignIn } from "./api.js";
import { SENDABLE, signInUnderWay, token } from "./secrets.js";

/** @import { SignIn } from "./api.js" */
/** @typedef {{ signIn: SignIn, state: string, verifier: string, search: string }} UnderWay */

/** @returns {Promise<string | undefined>} Why the browser has not left for the issuer. */
export async function goToIssuer() {
  if (!isSecureContext) return "Signing in needs this page to be served over HTTPS.";
  const signIn = await getSignIn();
  if (signIn instanceof Problem) return signIn.message;

  const [state, verifier] = [random(), random()];
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  const address = new URL(signIn.authorizationEndpoint);
  const query = parameters(signIn, {
    response_type: "code",
    scope: signIn.scope,
    state,
    code_challenge: base64url(new Uint8Array(challenge)),
    code_challenge_method: "S256",
  });
  query.forEach((value, name) => address.searchParams.set(name, value));
  signInUnderWay.set(JSON.stringify({ signIn, state, verifier, search: location.search }));
  location.assign(address);
}

/**
 * If the browser has come back from the issuer, takes its token and restores the page's address.
 * @returns {Promise<string | undefined>} Why that gave no token.
 */
export async function returnFromIssuer() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) return;
  /** @type {UnderWay | null} */
  const underWay = JSON.parse(signInUnderWay.get() ?? "null");
  signInUnderWay.forget();
  history.replaceState(null, "", location.pathname + (underWay?.search ?? ""));

  const issuer = answer.get("iss") ?? underWay?.signIn.issuer;
  if (underWay?.state !== answer.get("state") || issuer !== underWay.signIn.issuer) {
    return "That sign-in was not begun in this tab. Try again.";
  }
  const code = answer.get("code");
  if (!code) return refused(Object.fromEntries(answer));

  const { signIn, verifier } = underWay;
  const own = { grant_type: "authorization_code", code, code_verifier: verifier };
  const given = await fetch(signIn.tokenEndpoint, { method: "POST", body: parameters(signIn, own) })
    .then((response) => response.json())
    .catch(() => undefined);
  if (!given) return `The issuer gave no answer. It must allow requests from ${location.origin}.`;
  if (!SENDABLE.test(given.access_token ?? "")) return refused(given);
  token.set(given.access_token);
}

/**
 * @param {SignIn} signIn
 * @param {Record<string, string>} own
 */
function parameters({ clientId, resource = "" }, own) {
  const all = { client_id: clientId, redirect_uri: document.baseURI, resource, ...own };
  return new URLSearchParams(Object.entries(all).filter(([, value]) => value));
}

/** @param {{ error?: string, error_description?: string }} answer */
function refused({ error = "no reason given", error_description = error }) {
  return `The issuer refused the sign-in: ${error_description}`;
}

function random() {
  return base64url(crypto.getRandomValues(new Uint8Array(32)));
}

/** @param {Uint8Array} bytes */
function base64url(bytes) {
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
