// Acts on several changes at once: those that are ticked, or all that match the filters.

import { mayDecide, mayUndo, stepsLeftOut } from "./actions.js";
import { Problem } from "./api.js";
import { offerApprovals } from "./approve-many.js";
import { button, byId, element, fill } from "./dom.js";
import { isFiltered } from "./filters.js";
import { allChanges } from "./listing.js";
import { offerUndoMany } from "./undo.js";

/** @import { View } from "./actions.js" */
/** @import { Listing } from "./listing.js" */
/** @import { Change } from "./shapes.js" */

const tickedBar = byId("ticked", HTMLElement);
const matchingBar = byId("matching", HTMLElement);

/** @type {Map<string, Change>} */
const ticked = new Map();
/** @type {View | undefined} */
let shown;

export function clearSelection() {
  shown = undefined;
  fill(matchingBar);
  untickAll();
}

/**
 * @param {Listing} listing
 * @param {View} view
 */
export function showSelection(listing, view) {
  shown = view;
  const offersAll = isFiltered(view.filters) && listing.page.total > 1 && !view.info?.readOnly;
  fill(matchingBar, ...(offersAll ? matchingActions(listing, view) : []));
  const now = new Map(listing.page.items.map((change) => [change.changeId, change]));
  for (const changeId of ticked.keys()) {
    const change = now.get(changeId);
    if (change && isSelectable(change, view)) ticked.set(changeId, change);
    else ticked.delete(changeId);
  }
  draw();
}

/**
 * @param {Change} change
 * @param {View} view
 * @param {string} titleId
 */
export function tickBox(change, view, titleId) {
  if (!isSelectable(change, view) || view.filters.change) return undefined;
  const box = element("input", {
    type: "checkbox",
    class: "tick",
    "aria-label": "Select",
    "aria-describedby": titleId,
  });
  box.checked = ticked.has(change.changeId);
  box.addEventListener("change", () => {
    if (box.checked) ticked.set(change.changeId, change);
    else ticked.delete(change.changeId);
    draw();
  });
  return box;
}

/**
 * @param {Change} change
 * @param {View} view
 */
function isSelectable(change, view) {
  return mayDecide(change, view) || mayUndo(change, view);
}

function untickAll() {
  ticked.clear();
  for (const box of document.querySelectorAll("input"))
    if (box.matches(".tick")) box.checked = false;
  draw();
}

function draw() {
  fill(tickedBar, ...(shown && ticked.size > 0 ? tickedActions(shown) : []));
}

/** @param {View} view */
function tickedActions(view) {
  const changes = [...ticked.values()];
  const proposals = changes.filter((change) => mayDecide(change, view));
  const applied = changes.filter((change) => mayUndo(change, view));
  const clear = () => {
    untickAll();
    byId("title", HTMLElement).focus({ preventScroll: true });
  };
  return [
    element("strong", {}, `${ticked.size} selected`),
    button({ class: "plain" }, clear, "Clear"),
    applied.length > 0 && button({}, () => undo(applied, view), `Undo ${applied.length}`),
    proposals.length > 0 &&
      button({ class: "primary" }, () => approve(proposals, view), `Approve ${proposals.length}`),
  ];
}

/**
 * @param {Listing} listing
 * @param {View} view
 */
function matchingActions({ query, page }, view) {
  // Pages that are not shown yet may hold changes of any status.
  const hasMore = page.nextCursor !== undefined && query.status === undefined;
  const proposals = () => allChanges({ ...query, status: "proposed" });
  return [
    (hasMore || page.items.some((change) => mayUndo(change, view))) &&
      button({}, () => undo(allChanges(query), view), "Undo all that match"),
    ((hasMore && view.info?.approver) || page.items.some((change) => mayDecide(change, view))) &&
      button({}, () => approve(proposals(), view), "Approve all that match"),
  ];
}

/**
 * @param {Change[] | Promise<Change[] | Problem>} found
 * @param {View} view
 */
function undo(found, view) {
  // A change that was undone goes with its undo, or undoing that one would bring it back.
  const changes = only(found, (change) => change.undoable || change.undoneBy !== undefined);
  return finish(offerUndoMany(changes), changes, view);
}

/**
 * @param {Change[] | Promise<Change[] | Problem>} found
 * @param {View} view
 */
function approve(found, view) {
  const changes = only(found, (change) => mayDecide(change, view));
  return finish(
    offerApprovals(changes, (change) => [...stepsLeftOut(change).keys()]),
    changes,
    view,
  );
}

/**
 * @param {Change[] | Promise<Change[] | Problem>} found
 * @param {(change: Change) => boolean} keeps
 */
async function only(found, keeps) {
  const changes = await found;
  return changes instanceof Problem ? changes : changes.filter(keeps);
}

/**
 * @param {Promise<boolean>} wasSent
 * @param {Promise<Change[] | Problem>} found
 * @param {View} view
 */
async function finish(wasSent, found, view) {
  if (!(await wasSent)) return;
  const changes = await found;
  await view.refresh(changes instanceof Problem ? [] : changes.map((change) => change.changeId));
}
