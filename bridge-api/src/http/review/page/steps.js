// The steps of a batch, folded until they are asked for.

import { Problem, listChanges } from "./api.js";
import { diffView } from "./diff.js";
import { element, fill } from "./dom.js";
import { filterLink } from "./filters.js";
import { problemNotice } from "./notices.js";
import { amount, itemName, stepTitle } from "./wording.js";

/** @import { Change, Step } from "./api.js" */

const NAMES_IN_SUMMARY = 3;

/**
 * @param {Change} change
 * @param {boolean} open
 */
export function stepsView(change, open) {
  const list = element("ul", { class: "steps" });
  const rest = element("div", { class: "rest quiet", "aria-live": "polite" });
  const summary = element(
    "summary",
    {},
    element("span", {}, "Steps"),
    element("span", { class: "quiet" }, itemNames(change)),
  );
  const details = element("details", {}, summary, list, rest);
  let isLoaded = false;

  const show = (/** @type {Step[]} */ steps) =>
    fill(list, ...steps.map((step) => stepView(step, change)));
  details.addEventListener("toggle", async () => {
    if (!details.open || isLoaded) return;
    isLoaded = true;
    show(change.steps);
    if (change.steps.length === change.stepCount) return;

    fill(rest, "Loading the other steps…");
    const page = await listChanges({ changeId: change.changeId });
    if (page instanceof Problem) {
      // Unfolding again tries again.
      isLoaded = false;
      return fill(rest, problemNotice(page));
    }
    const steps = page.items[0]?.steps ?? change.steps;
    const unseen = change.stepCount - steps.length;
    show(steps);
    fill(
      rest,
      unseen > 0 && `Not shown: ${amount(unseen, "step")} on items that you may not open.`,
    );
  });
  details.open = open;
  return details;
}

/**
 * The id follows an item through moves. One that was never made has only its path.
 * @param {Step} step
 */
export function itemLink({ contentId, path }) {
  const link = filterLink(
    { item: contentId > 0 ? String(contentId) : path },
    "Show the changes to this item",
    path,
  );
  return element("p", { class: "path" }, link);
}

/**
 * @param {Step} step
 * @param {Change} change
 */
function stepView(step, change) {
  const { verb, subject } = stepTitle(step, change);
  // In an undone or rolled back change, that holds for every step, and its status says so.
  const isException =
    !step.applied && change.status !== "undone" && change.status !== "rolled_back";
  const badge = isException && element("span", { class: "badge unknown" }, "Not known to stand");
  const title = element("h4", {}, `${verb} `, element("strong", {}, subject));
  return element(
    "li",
    {},
    element("div", { class: "step-head" }, title, badge, itemLink(step)),
    diffView(step.diff),
  );
}

/** @param {Change} change */
function itemNames(change) {
  const names = [...new Set(change.steps.map((step) => itemName(step.path)))];
  const hasMore = names.length > NAMES_IN_SUMMARY || change.steps.length < change.stepCount;
  return names.slice(0, NAMES_IN_SUMMARY).join(", ") + (hasMore ? ", …" : "");
}
