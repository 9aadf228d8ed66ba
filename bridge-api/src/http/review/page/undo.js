// Previews an undo of a step, a change or several changes, and sends it.

import { Problem, undoChange, undoChanges } from "./api.js";
import { ask } from "./dialog.js";
import { diffView } from "./diff.js";
import { element } from "./dom.js";
import { notice } from "./notices.js";
import { paged, pagesOf } from "./pager.js";
import { failure, success } from "./results.js";
import { errorView, kindsView, listNotice, skippedView } from "./summary.js";
import { amount, describe, leftToDo, stepTitle } from "./wording.js";

/** @import { UndoOptions } from "./api.js" */
/** @import { Stage } from "./dialog.js" */
/** @import { BatchResult, Change, Step, Summary, Write } from "./shapes.js" */

/**
 * @typedef {object} Undo
 * @property {(options: UndoOptions, planHash?: string) => Promise<BatchResult | Summary | Problem>} send
 * @property {number} stepCount
 * @property {string} label
 * @property {string} done
 */

/**
 * @param {Change} change
 * @param {Step} [step] Only this one.
 */
export function offerUndo(change, step) {
  const what = step ? "step" : "change";
  const subject = step ? `${stepTitle(step).verb} ${stepTitle(step).subject}` : describe(change);
  const plan = preview({
    send: (options) =>
      undoChange({ changeId: change.changeId, steps: step && [step.step], ...options }),
    stepCount: step ? 1 : change.stepCount,
    label: `Undo ${what}`,
    done: `The ${what} was undone`,
  });
  return ask({ title: `Undo this ${what}?`, subject }, plan);
}

/** @param {Promise<Change[] | Problem>} found */
export function offerUndoMany(found) {
  const plan = found.then((changes) => {
    if (changes instanceof Problem) return failure(changes, "undo");
    if (!changes.some((change) => change.undoable))
      return { message: [notice("info", "None of them can be undone")] };
    const changeIds = changes.map((change) => change.changeId);
    return preview({
      send: (options, expectedPlan) => undoChanges({ changeIds, expectedPlan, ...options }),
      stepCount: changes.reduce((sum, change) => sum + change.stepCount, 0),
      label: `Undo ${amount(changes.length, "change")}`,
      done: "The changes were undone",
    });
  });
  const subject = "Each is undone as a whole, newest first. Together they make one new change.";
  return ask({ title: "Undo these changes?", subject }, plan);
}

/**
 * @param {Undo} undo
 * @returns {Promise<Stage>}
 */
async function preview(undo) {
  const plan = await undo.send({ dryRun: true });
  if (!(plan instanceof Problem)) return planStage(undo, plan, []);
  if (plan.errors.length === 0 || plan.failed >= undo.stepCount) return failure(plan, "undo");
  const rest = await undo.send({ dryRun: true, skipErrors: true });
  return rest instanceof Problem ? failure(plan, "undo") : planStage(undo, rest, plan.errors);
}

/**
 * @param {Undo} undo
 * @param {BatchResult | Summary} plan
 * @param {Summary["errors"]} refusals What stood in the way of the whole undo.
 * @returns {Promise<Stage>}
 */
async function planStage(undo, plan, refusals) {
  const isSet = "counts" in plan;
  const writes = isSet ? [] : plan.results.filter((result) => "item" in result);
  const [count, failed] = isSet
    ? [plan.counts.changed, plan.counts.failed]
    : [writes.length, plan.results.length - writes.length];
  // A refusal names the first few, with their later changes. The plan has all of them.
  const unnamed = isSet
    ? []
    : plan.results.flatMap((result) =>
        "error" in result ? { path: "", detail: result.error.detail } : [],
      );
  const errors = isSet
    ? plan.errors
    : [
        ...refusals,
        ...unnamed.filter(({ detail }) => !refusals.some((named) => detail.includes(named.detail))),
      ];
  // Changes that were undone already are skipped too, under "change ID", and are no cause for alarm.
  const skipped = (plan.skipped ?? []).filter(({ path }) => !path.startsWith("change "));
  const skippedCount = isSet ? plan.counts.skipped : 0;
  const warnings = [
    failed > 0 &&
      listNotice(`${amount(failed, "step")} cannot be undone now`, errors.map(errorView), failed),
    skipped.length > 0
      ? listNotice("Some of it stays as it is", skipped.map(skippedView), skippedCount)
      : skippedCount > 0 &&
        element(
          "p",
          {},
          `Skipped, with nothing that can be undone: ${skippedCount.toLocaleString()}.`,
        ),
  ];
  if (count === 0)
    return { message: [...warnings, element("p", {}, "There is nothing else to undo.")] };

  // One key for all tries, so that a try after a lost answer gets the first one's result.
  const options = { idempotencyKey: randomKey(), skipErrors: failed > 0 };
  const confirm = {
    label: failed > 0 ? `Undo the other ${amount(count, "step")}` : undo.label,
    busy: "Undoing…",
    /** @returns {Promise<Stage>} */
    async run() {
      const result = await undo.send(options, isSet ? plan.planHash : undefined);
      if (result instanceof Problem) return failure(result, "undo", confirm);
      if (failed === 0) return success(result, { noun: "undo", done: undo.done });
      return success(result, {
        noun: "undo",
        done: `Undone, except for ${amount(failed, "step")}`,
      });
    },
  };
  const tasks = leftToDo(writes.map((write) => ({ ...write, path: write.item.path })));
  return {
    message: [
      ...warnings,
      tasks.length > 0 && notice("warning", "The undo will not reach visitors yet", ...tasks),
      !plan.undoable && notice("warning", "This undo cannot itself be undone"),
      element("p", {}, "Nothing has changed yet. This is what the undo will write:"),
    ],
    preview: isSet
      ? kindsView(plan.edits, count)
      : await paged(element("ul", { class: "steps" }), pagesOf(writes, writeView)),
    confirm,
  };
}

/** @param {Write} write */
async function writeView({ item, diff }) {
  const head = element(
    "div",
    {},
    element("h4", {}, element("strong", {}, item.displayName)),
    element("p", { class: "path" }, item.path),
  );
  return element(
    "li",
    {},
    element("div", { class: "step-head" }, head),
    await diffView({ ...item, diff }),
  );
}

/** `crypto.randomUUID` is missing where a page is served over plain HTTP. */
function randomKey() {
  return `review-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
}
