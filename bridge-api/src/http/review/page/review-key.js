// Asks for the review key, where the bridge has no callers and a decision lacks it.

import { element } from "./dom.js";
import { notice } from "./notices.js";
import { SENDABLE, reviewKey, token } from "./secrets.js";

/** @import { Problem } from "./api.js" */
/** @import { Stage } from "./dialog.js" */

/** @param {Problem} problem */
export function lacksKey(problem) {
  return problem.code === "forbidden" && !token.get() && /review key/.test(problem.message);
}

/**
 * @param {NonNullable<Stage["confirm"]>} retry
 * @returns {Stage}
 */
export function askForKey(retry) {
  const title = reviewKey.get()
    ? "That review key was not accepted"
    : "A decision needs the review key";
  reviewKey.forget();
  const input = element("input", { type: "password", autocomplete: "off" });
  const advice =
    "Nothing was decided. The terminal that runs cms-bridge serve shows a link with the key. Paste that link, or the key.";
  const run = () => {
    const key = input.value.trim().replace(/^.*#key=/, "");
    if (SENDABLE.test(key)) reviewKey.set(key);
    return retry.run();
  };
  return {
    message: [notice("warning", title, advice), element("label", {}, "Review key", input)],
    confirm: { ...retry, run },
  };
}
