// Asks for a token, where the bridge has callers.

import { byId } from "./dom.js";
import { currentToken, forgetToken, keepToken } from "./token.js";

/** What the bridge's settings allow in a token. Much else, no header could carry. */
const SENDABLE = /^[!-~]+$/;

const form = byId("sign-in", HTMLFormElement);
const input = byId("token", HTMLInputElement);
const refusal = byId("sign-in-refusal", HTMLElement);
const signOut = byId("sign-out", HTMLButtonElement);

export function askForToken() {
  refusal.textContent = currentToken()
    ? "That token was not accepted. It may be mistyped, or have expired."
    : "";
  forgetToken();
  signOut.hidden = true;
  form.hidden = false;
  input.focus();
}

export function showSignedIn() {
  form.hidden = true;
  signOut.hidden = !currentToken();
}

/** @param {() => void} changed */
export function watchToken(changed) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const token = input.value.trim().replace(/^Bearer\s+/i, "");
    form.reset();
    if (!SENDABLE.test(token)) {
      refusal.textContent =
        "That is not a token: a token has only ASCII letters, digits and signs.";
      return;
    }
    refusal.textContent = "";
    keepToken(token);
    changed();
  });
  signOut.addEventListener("click", () => {
    forgetToken();
    // Nothing that the caller saw stays in the page, even if the bridge is away.
    location.reload();
  });
}
