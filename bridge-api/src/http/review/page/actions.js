// What the person may do with a change or a step, as buttons.

import { offerApproval } from "./approve.js";
import { offerCancel, offerRejection } from "./stop.js";
import { button, element } from "./dom.js";
import { icon } from "./icons.js";
import { token } from "./secrets.js";
import { offerUndo } from "./undo.js";

/** @import { Filters } from "./filters.js" */
/** @import { Change, ServerInfo, Step } from "./shapes.js" */

/**
 * What every entry of a list shares.
 * @typedef {object} View
 * @property {ServerInfo | undefined} info
 * @property {Filters} filters
 * @property {(changeIds: string[]) => Promise<void>} refresh After these changes were acted on.
 */

/** @type {Map<string, Map<number, Step>>} For each proposal, the steps to leave out. */
const leftOut = new Map();

/** @param {Change} change */
export function stepsLeftOut({ changeId }) {
  const steps = leftOut.get(changeId) ?? new Map();
  leftOut.set(changeId, steps);
  return steps;
}

/**
 * The bridge has the last word. This only keeps buttons away that it is sure to refuse.
 * @param {Change} change
 * @param {View} view
 */
export function mayDecide(change, { info }) {
  if (change.status !== "proposed" || info?.readOnly) return false;
  // With no callers set, whoever has the review key decides.
  if (!info || !token.get()) return true;
  return info.approver && info.writes === "direct" && info.caller !== change.caller;
}

/**
 * @param {Change} change
 * @param {View} view
 */
export function mayUndo(change, { info }) {
  return change.undoable && !info?.readOnly;
}

/**
 * @param {Change} change
 * @param {View} view
 * @param {string} titleId
 */
export function changeActions(change, view, titleId) {
  const [about, run] = [{ "aria-describedby": titleId }, runner(change, view)];
  if (mayDecide(change, view)) {
    const approve = run(() => offerApproval(change, [...stepsLeftOut(change).values()]));
    return [
      button(
        about,
        run(() => offerRejection(change)),
        "Reject",
      ),
      button({ ...about, class: "primary" }, approve, icon("check"), "Approve"),
    ];
  }
  if (mayUndo(change, view))
    return [
      button(
        about,
        run(() => offerUndo(change)),
        icon("undo"),
        "Undo",
      ),
    ];
  if (view.info?.readOnly) return [];
  const cancel = run(() => offerCancel(change));
  if (change.status === "pending" && change.counts) return [button(about, cancel, "Cancel")];
  const isOwnProposal = change.status === "proposed" && change.caller === view.info?.caller;
  return isOwnProposal ? [button(about, cancel, "Withdraw")] : [];
}

/**
 * @param {Step} step
 * @param {Change} change
 * @param {View} view
 * @param {string} titleId
 */
export function stepAction(step, change, view, titleId) {
  const about = { "aria-describedby": titleId };
  if (mayDecide(change, view) && step.outcome === "waiting") {
    const [box, steps] = [element("input", { type: "checkbox", ...about }), stepsLeftOut(change)];
    box.checked = steps.has(step.step);
    box.addEventListener("change", () =>
      box.checked ? steps.set(step.step, step) : steps.delete(step.step),
    );
    return element("label", { class: "choice leave-out" }, box, "Leave out");
  }
  const stands = ["applied", "permanent", "partial"].includes(step.outcome);
  if (!stands || step.whyNotUndoable !== undefined || !mayUndo(change, view)) return undefined;
  const undo = runner(change, view)(() => offerUndo(change, step));
  return button({ ...about, class: "small" }, undo, "Undo step");
}

/**
 * @param {Change} change
 * @param {View} view
 */
function runner({ changeId, undoes }, view) {
  // Also after a failure, which may have left a part standing.
  return (/** @type {() => Promise<boolean>} */ offer) => async () => {
    if (await offer()) await view.refresh(undoes ? [changeId, undoes] : [changeId]);
  };
}
