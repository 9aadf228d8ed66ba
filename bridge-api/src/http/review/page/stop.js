// Ends a change early: rejects or withdraws a proposal, or cancels a set write.

import { Problem, cancelChange, decide } from "./api.js";
import { ask } from "./dialog.js";
import { element } from "./dom.js";
import { notice } from "./notices.js";
import { failure } from "./results.js";
import { askForKey, lacksKey } from "./review-key.js";
import { amount, describe } from "./wording.js";

/** @import { Stage } from "./dialog.js" */
/** @import { Change } from "./shapes.js" */

/** @param {Change} change */
export function offerRejection(change) {
  const comment = element("input", { autocomplete: "off" });
  const confirm = {
    label: "Reject",
    busy: "Rejecting…",
    /** @returns {Promise<Stage>} */
    async run() {
      const result = await decide(change.changeId, "reject", {
        comment: comment.value.trim() || undefined,
      });
      if (!(result instanceof Problem))
        return { outcome: notice("success", "The proposal was rejected") };
      return lacksKey(result) ? askForKey(confirm) : failure(result, "rejection", confirm);
    },
  };
  const message = [
    element("p", {}, "Nothing of it will be written."),
    element("label", {}, `Comment for ${change.caller} (optional)`, comment),
  ];
  return ask({ title: "Reject this proposal?", subject: describe(change) }, { message, confirm });
}

/** @param {Change} change */
export function offerCancel(change) {
  const isProposal = change.status === "proposed";
  const confirm = {
    label: isProposal ? "Withdraw" : "Stop writing",
    busy: "Stopping…",
    /** @returns {Promise<Stage>} */
    async run() {
      const result = await cancelChange(change.changeId);
      if (result instanceof Problem) return failure(result, "cancellation", confirm);
      const { changed } = result.counts;
      const stays =
        changed > 0 && `It had changed ${amount(changed, "item")}. Undo puts that back.`;
      return {
        outcome: notice(
          "success",
          isProposal ? "The proposal was withdrawn" : "The change was cancelled",
          stays,
        ),
      };
    },
  };
  const [title, dismiss, lead] = isProposal
    ? ["Withdraw this proposal?", "Keep it", "Nothing of it will be written."]
    : ["Cancel this change?", "Let it run", "What is written by then stays, and can be undone."];
  return ask(
    { title, subject: describe(change), dismiss },
    { message: [element("p", {}, lead)], confirm },
  );
}
