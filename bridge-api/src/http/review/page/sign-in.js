// Asks for a token, or for a sign-in at the issuer, where the bridge has callers.

import { byId } from "./dom.js";
import { goToIssuer, returnFromIssuer } from "./issuer.js";
import { SENDABLE, token } from "./secrets.js";

const form = byId("sign-in", HTMLFormElement);
const input = byId("token", HTMLInputElement);
const refusal = byId("sign-in-refusal", HTMLElement);
const signOut = byId("sign-out", HTMLButtonElement);
const atIssuer = byId("at-issuer", HTMLButtonElement);

/** Why the last sign-in at the issuer failed, until that has been shown. */
let issuerFault = "";
let isFromIssuer = false;

export async function finishSignIn() {
  const before = token.get();
  issuerFault = (await returnFromIssuer()) ?? "";
  isFromIssuer = token.get() !== before;
}

/** @param {string} reason What the bridge says of the token. */
export function askForToken(reason) {
  // A token straight from the issuer is not mistyped: the settings are at fault.
  const why = isFromIssuer ? reason : "It may be mistyped, or have expired.";
  refusal.textContent = token.get() ? `That token was not accepted. ${why}` : issuerFault;
  [issuerFault, isFromIssuer] = ["", false];
  token.forget();
  signOut.hidden = true;
  form.hidden = false;
  byId("with-token", HTMLButtonElement).classList.toggle("primary", Boolean(atIssuer.hidden));
  (atIssuer.hidden ? input : atIssuer).focus();
}

export function showSignedIn() {
  form.hidden = true;
  isFromIssuer = false;
  signOut.hidden = !token.get();
}

/** @param {() => void} changed */
export function watchToken(changed) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = input.value.trim().replace(/^Bearer\s+/i, "");
    form.reset();
    if (!SENDABLE.test(typed)) {
      refusal.textContent =
        "That is not a token: a token has only ASCII letters, digits and signs.";
      return;
    }
    refusal.textContent = "";
    token.set(typed);
    changed();
  });
  atIssuer.addEventListener("click", async () => {
    refusal.textContent = (await goToIssuer()) ?? "";
  });
  signOut.addEventListener("click", () => {
    token.forget();
    // Nothing that the caller saw stays in the page, even if the bridge is away.
    location.reload();
  });
}
