// Asks for a token, where the bridge has callers.

import { byId } from "./dom.js";
import { SENDABLE, token } from "./secrets.js";

const form = byId("sign-in", HTMLFormElement);
const input = byId("token", HTMLInputElement);
const refusal = byId("sign-in-refusal", HTMLElement);
const signOut = byId("sign-out", HTMLButtonElement);

export function askForToken() {
  refusal.textContent = token.get()
    ? "That token was not accepted. It may be mistyped, or have expired."
    : "";
  token.forget();
  signOut.hidden = true;
  form.hidden = false;
  input.focus();
}

export function showSignedIn() {
  form.hidden = true;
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
  signOut.addEventListener("click", () => {
    token.forget();
    // Nothing that the caller saw stays in the page, even if the bridge is away.
    location.reload();
  });
}
