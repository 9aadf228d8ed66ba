// Shows the plans of several proposals, and approves just those plans, oldest first.

import { Problem, decide, getChange } from "./api.js";
import { contentType } from "./content-types.js";
import { ask } from "./dialog.js";
import { element } from "./dom.js";
import { changeLink } from "./filters.js";
import { notice } from "./notices.js";
import { paged, pagesOf } from "./pager.js";
import { failure } from "./results.js";
import { askForKey, lacksKey } from "./review-key.js";
import { stepBody } from "./step.js";
import { kindsView, listNotice } from "./summary.js";
import { valueText } from "./values.js";
import { STATUSES, amount, describe, isBatch } from "./wording.js";

/** @import { Stage } from "./dialog.js" */
/** @import { Change, Edit, Report, Step } from "./shapes.js" */

/** @typedef {{ change: Change, plan: Report, without: number[] }} Proposal */

const READS_AT_ONCE = 4;
const MOST_KINDS = 20;
const LONGEST_VALUE = 40;

/**
 * @param {Promise<Change[] | Problem>} found
 * @param {(change: Change) => number[]} leftOut
 */
export function offerApprovals(found, leftOut) {
  const subject =
    "Each is approved by itself, oldest first. A proposal that comes in meanwhile is not.";
  return ask({ title: "Approve these proposals?", subject }, preview(found, leftOut));
}

/**
 * @param {Promise<Change[] | Problem>} found
 * @param {(change: Change) => number[]} leftOut
 * @returns {Promise<Stage>}
 */
async function preview(found, leftOut) {
  const changes = await found;
  if (changes instanceof Problem) return failure(changes, "approval");
  const unread = [...changes].sort((a, b) => (a.changeId < b.changeId ? -1 : 1));
  /** @type {Proposal[]} */
  const proposals = [];
  while (unread.length > 0) {
    const some = unread.splice(0, READS_AT_ONCE);
    const plans = await Promise.all(some.map(({ changeId }) => getChange({ changeId, limit: 1 })));
    for (const [index, plan] of plans.entries()) {
      if (plan instanceof Problem) return failure(plan, "approval");
      if (plan.status === "proposed")
        proposals.push({ change: some[index], plan, without: leftOut(some[index]) });
    }
  }
  if (proposals.length === 0)
    return { message: [notice("info", "None of them waits for your decision")] };

  const stepCount = proposals.reduce((sum, { plan }) => sum + plan.stepCount, 0);
  const lasting = proposals.filter(({ plan }) => !plan.undoable);
  const reasons = lasting.map(({ change, plan }) => remark(change, plan.whyNotUndoable));
  const each = await paged(element("ul", { class: "steps" }), pagesOf(proposals, proposalView));
  return {
    message: [
      lasting.length > 0 && listNotice("Some cannot be undone", reasons, 0),
      element("p", {}, "Together, they will write this:"),
    ],
    preview: element(
      "div",
      {},
      kindsView(await commonEdits(proposals), stepCount),
      element("h3", { class: "counts" }, "One by one"),
      each,
    ),
    confirm: approvals(proposals),
  };
}

/** @param {Proposal[]} proposals */
async function commonEdits(proposals) {
  const all = await Promise.all(
    proposals.map(({ change, plan }) => (isBatch(change) ? plan.edits : loneEdit(change.steps[0]))),
  );
  /** @type {Map<string, Edit>} */
  const kinds = new Map();
  for (const edit of all.flat())
    kinds.set(edit.edit, { ...edit, count: edit.count + (kinds.get(edit.edit)?.count ?? 0) });
  return [...kinds.values()].sort((a, b) => b.count - a.count).slice(0, MOST_KINDS);
}

/**
 * The bridge names the kind of edit only where a change has several steps.
 * @param {Step} step
 * @returns {Promise<Edit>}
 */
async function loneEdit({ action, type, diff }) {
  const fields = (await contentType(type))?.fields;
  const edits = diff.map(({ field, after, patch }) => {
    const text = valueText(
      after,
      fields?.find(({ name }) => name === field),
    );
    if (patch !== undefined || text.length > LONGEST_VALUE)
      return `${field === "Binary" ? "file" : field} edited`;
    return text === "" ? `${field} cleared` : `${field} set to ${text}`;
  });
  const isEdit = ["update", "change_state", "set_permissions"].includes(action);
  return { group: 1, count: 1, edit: isEdit ? edits.join("; ") : `${action} ${type}` };
}

/** @param {Proposal} proposal */
async function proposalView({ change, plan, without }) {
  return element(
    "li",
    {},
    element("div", { class: "step-head" }, changeLink(change.changeId, describe(change))),
    isBatch(change)
      ? kindsView(plan.edits, plan.stepCount)
      : await stepBody(change.steps[0], change.changeId, false),
    without.length > 0 &&
      element(
        "p",
        { class: "remarks to-do" },
        `Without the ${amount(without.length, "step")} that you left out.`,
      ),
  );
}

/**
 * @param {Change} change
 * @param {string} [text]
 */
function remark(change, text) {
  return element(
    "li",
    { class: "remark" },
    changeLink(change.changeId, describe(change)),
    element("p", {}, text),
  );
}

/** @param {Proposal[]} proposals */
function approvals(proposals) {
  const confirm = {
    label: `Approve ${amount(proposals.length, "proposal")}`,
    busy: "Approving…",
    /** @returns {Promise<Stage>} */
    async run() {
      const troubles = [];
      for (const { change, plan, without } of proposals) {
        const result = await decide(change.changeId, "approve", {
          planHash: plan.planHash,
          without,
        });
        if (result instanceof Problem && lacksKey(result)) return askForKey(confirm);
        if (result instanceof Problem)
          troubles.push(remark(change, result.errors[0]?.detail ?? result.message));
        else if (result.status !== "applied" && result.status !== "pending")
          troubles.push(remark(change, STATUSES[result.status].meaning));
      }
      const all = amount(proposals.length, "proposal");
      if (troubles.length === 0) return { outcome: notice("success", `Approved ${all}`) };
      const title = `${proposals.length - troubles.length} of ${all} went through`;
      return { message: [listNotice(title, troubles, 0, "These did not:")] };
    },
  };
  return confirm;
}
