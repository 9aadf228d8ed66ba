// What came of an action, at the foot of the window, wherever the list is scrolled to.

import { button, byId, element } from "./dom.js";

const outcomes = byId("outcomes", HTMLElement);

/**
 * Good news makes way for the next. A warning stays until it is dismissed.
 * @param {HTMLElement} content
 */
export function showOutcome(content) {
  for (const old of [...outcomes.children]) if (!old.querySelector(".warning")) old.remove();
  const dismiss = button({ class: "plain" }, () => outcome.remove(), "Dismiss");
  const outcome = element("div", { class: "card outcome" }, content, dismiss);
  outcomes.prepend(outcome);
}
