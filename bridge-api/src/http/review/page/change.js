// One change, as an entry of the timeline.

import { diffView } from "./diff.js";
import { element } from "./dom.js";
import { filterLink } from "./filters.js";
import { icon } from "./icons.js";
import { itemLink, stepsView } from "./steps.js";
import { STATUSES, changeTitle, isBatch, leftToDo, timeOfDay } from "./wording.js";

/** @import { Change } from "./api.js" */

/**
 * @typedef {object} EntryOptions
 * @property {boolean} unfolded
 * @property {(change: Change) => void} [undo] Left out where nothing may be written.
 */

/** @param {string} changeId */
export function entryId(changeId) {
  return `change-${changeId}`;
}

/**
 * @param {Change} change
 * @param {EntryOptions} options
 */
export function changeView(change, { unfolded, undo }) {
  const id = entryId(change.changeId);
  const title = changeTitle(change);
  const [step] = change.steps;
  const heading = element(
    "h3",
    { id: `${id}-title` },
    `${title.verb} `,
    element("strong", {}, title.subject),
  );
  const status = element(
    "span",
    { class: `badge ${change.status}` },
    STATUSES[change.status].label,
  );

  const button = element(
    "button",
    { type: "button", "aria-describedby": heading.id },
    icon("undo"),
    "Undo",
  );
  button.addEventListener("click", () => undo?.(change));
  const header = element(
    "header",
    {},
    element("span", { class: "emblem" }, icon(title.icon)),
    element("div", { class: "title" }, heading, status),
    byline(change),
    change.undoable && undo !== undefined && button,
  );
  const body = isBatch(change) ? stepsView(change, unfolded) : diffView(step.diff);
  const attributes = { id, class: "card change", tabindex: "-1", "aria-labelledby": heading.id };
  return element("article", attributes, header, body, remarks(change));
}

/** @param {Change} change */
function byline(change) {
  const time = element("time", { datetime: change.at }, timeOfDay(change.at));
  return element(
    "div",
    { class: "byline" },
    element(
      "p",
      { class: "caller" },
      filterLink(
        { caller: change.caller },
        "Show this caller's changes",
        icon("person"),
        change.caller,
      ),
    ),
    element("p", {}, filterLink({ change: change.changeId }, "Show only this change", time)),
    !isBatch(change) && itemLink(change.steps[0]),
    change.undoes !== undefined &&
      element(
        "p",
        { class: "undoes" },
        filterLink({ change: change.undoes }, "Show only that change", "What it undid"),
      ),
  );
}

/** @param {Change} change */
function remarks({ status, whyNotUndoable, steps }) {
  // For the other statuses, the reason only repeats the status.
  const needsReason =
    whyNotUndoable !== undefined &&
    (status === "applied" || status === "partial" || status === "unknown");
  const sentences = [
    STATUSES[status].meaning,
    needsReason && `It cannot be undone: ${whyNotUndoable}.`,
    ...steps.map(
      ({ path, versionBetween }) =>
        versionBetween !== undefined &&
        `Someone saved version ${versionBetween} of ${path} in the CMS just before this write.`,
    ),
    ...leftToDo(steps),
  ].filter(Boolean);
  return sentences.length > 0 && element("p", { class: "remarks" }, sentences.join(" "));
}
