// Shows a proposal's plan, and approves just that plan.

import { Problem, decide, getChange } from "./api.js";
import { ask } from "./dialog.js";
import { element } from "./dom.js";
import { notice } from "./notices.js";
import { failure, success } from "./results.js";
import { askForKey, lacksKey } from "./review-key.js";
import { stepBody } from "./step.js";
import { countsView, errorView, kindsView, listNotice } from "./summary.js";
import { STATUSES, amount, describe, isBatch, stepTitle } from "./wording.js";

/** @import { Stage } from "./dialog.js" */
/** @import { Change, Report, Step } from "./shapes.js" */

/**
 * @param {Change} change
 * @param {Step[]} leftOut
 */
export function offerApproval(change, leftOut) {
  return ask(
    { title: "Approve this proposal?", subject: describe(change) },
    preview(change, leftOut),
  );
}

/**
 * @param {Change} change
 * @param {Step[]} leftOut
 * @returns {Promise<Stage>}
 */
async function preview(change, leftOut) {
  const { changeId } = change;
  const plan = await getChange({ changeId, limit: 1 });
  if (plan instanceof Problem) return failure(plan, "approval");
  if (plan.status !== "proposed") {
    const status = `Its status is now: ${STATUSES[plan.status].label}. Refresh the list to see it.`;
    return { message: [notice("warning", "This proposal no longer waits", status)] };
  }
  const names = leftOut.map((step) => stepTitle(step).subject).join(", ");
  return {
    message: [
      !plan.undoable &&
        notice(
          "warning",
          "This cannot be undone",
          plan.whyNotUndoable && `That is because ${plan.whyNotUndoable}.`,
        ),
      element("p", {}, `This will be written in the name of ${change.caller}:`),
    ],
    preview: element(
      "div",
      {},
      isBatch(change)
        ? kindsView(plan.edits, plan.stepCount)
        : await stepBody(change.steps[0], changeId, true),
      leftOut.length > 0 &&
        element("p", { class: "remarks to-do" }, `Except for what you left out: ${names}.`),
      countsView(plan),
    ),
    confirm: approval(
      changeId,
      plan,
      leftOut.map(({ step }) => step),
    ),
  };
}

/**
 * @param {string} changeId
 * @param {Report} plan
 * @param {number[]} without
 */
function approval(changeId, plan, without) {
  const count = without.length;
  const confirm = {
    label: count > 0 ? `Approve without ${amount(count, "step")}` : "Approve",
    busy: "Approving…",
    /** @returns {Promise<Stage>} */
    async run() {
      const result = await decide(changeId, "approve", { planHash: plan.planHash, without });
      const done =
        count > 0
          ? `The proposal was approved, without ${amount(count, "step")}`
          : "The proposal was approved";
      if (!(result instanceof Problem)) return success(result, { noun: "change", done });
      if (lacksKey(result)) return askForKey(confirm);

      const stale = result.refusedSteps;
      if (result.code !== "stale_revision" || stale.length === 0)
        return failure(result, "approval", confirm);
      const rest = approval(changeId, plan, [...without, ...stale]);
      const hasRest = without.length + result.failed < plan.stepCount;
      const lead = `Nothing was written. ${hasRest ? "The other steps can go ahead without these:" : "Reject it, and ask for a new one."}`;
      const view = listNotice(
        "The content has changed since this was proposed",
        result.errors.map(errorView),
        result.failed,
        lead,
      );
      return { message: [view], confirm: hasRest ? rest : undefined };
    },
  };
  return confirm;
}
