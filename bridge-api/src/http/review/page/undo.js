// The dialog that previews an undo, asks for a confirmation, and explains a refusal.

import { Problem, undoChange } from "./api.js";
import { diffView } from "./diff.js";
import { byId, element, fill, isBusy, setBusy } from "./dom.js";
import { notice } from "./notices.js";
import { changeTitle, leftToDo, timeOfDay } from "./wording.js";

/** @import { Change, UndoResult, Write } from "./api.js" */

const dialog = byId("undo", HTMLDialogElement);
const subject = byId("undo-subject", HTMLElement);
const message = byId("undo-message", HTMLElement);
const preview = byId("undo-preview", HTMLElement);
const close = byId("undo-close", HTMLButtonElement);
const confirm = byId("undo-confirm", HTMLButtonElement);

/** After these, the undo may or may not stand. */
const UNCERTAIN = ["no_answer", "outcome_unknown"];
/** These may pass. */
const WORTH_RETRYING = ["no_answer", "cms_unavailable", "rate_limited"];

close.addEventListener("click", () => dialog.close());

/**
 * @param {Change} change
 * @returns {Promise<UndoResult | Problem | undefined>} Once the dialog is closed and the undo has
 *   been answered: that answer, if one was sent.
 */
export async function offerUndo(change) {
  const { changeId } = change;
  // One key for all tries, so that a try after a lost answer gets the first one's result.
  const idempotencyKey = randomKey();
  const opening = new AbortController();
  const { signal } = opening;
  /** @type {Promise<UndoResult | Problem> | undefined} */
  let sent;

  async function send() {
    if (isBusy(confirm)) return;
    offer("Undoing…", { busy: true });
    // Closing no longer stops it.
    close.textContent = "Close";
    sent = undoChange({ changeId, idempotencyKey });
    const result = await sent;
    if (signal.aborted) return;
    if (!(result instanceof Problem)) return dialog.close();
    showFailure(result, { wasSent: true });
  }

  open(change);
  confirm.addEventListener("click", send, { signal });
  undoChange({ changeId, dryRun: true }).then((plan) => {
    if (signal.aborted) return;
    if (plan instanceof Problem) showFailure(plan, { wasSent: false });
    else showPlan(plan);
  });
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  opening.abort();
  return sent;
}

/** @param {Change} change */
function open(change) {
  const title = changeTitle(change);
  subject.textContent = `${title.verb} ${title.subject}, by ${change.caller} at ${timeOfDay(change.at)}`;
  fill(message, element("p", {}, "Checking what an undo would do…"));
  preview.hidden = true;
  close.textContent = "Cancel";
  offer("Undo change", { busy: true });
  dialog.showModal();
}

/** @param {UndoResult} plan */
function showPlan(plan) {
  const lead = element("p", {}, "Nothing has changed yet. This is what the undo will write:");
  const tasks = leftToDo(plan.results.map((write) => ({ ...write, path: write.item.path })));
  const skipped = (plan.skipped ?? []).map((step) => `${step.path} stays, since ${step.reason}.`);
  fill(
    message,
    lead,
    skipped.length > 0 && notice("warning", "Some steps cannot be undone", ...skipped),
    tasks.length > 0 && notice("warning", "The undo will not reach readers yet", ...tasks),
    !plan.undoable && notice("warning", "This undo cannot itself be undone"),
  );
  fill(preview, element("ul", { class: "steps" }, ...plan.results.map(writeView)));
  preview.hidden = false;
  offer("Undo change", { busy: false });
}

/** @param {Write} write */
function writeView({ item, diff }) {
  return element(
    "li",
    {},
    element("div", { class: "step-head" }, element("p", { class: "path" }, item.path)),
    diffView(diff),
  );
}

/**
 * @param {Problem} problem
 * @param {{ wasSent: boolean }} attempt
 */
function showFailure(problem, { wasSent }) {
  const canRetry = wasSent && WORTH_RETRYING.includes(problem.code);
  const advice = canRetry && "Trying again is safe: the undo is never applied twice.";
  fill(message, notice("warning", failureTitle(problem, wasSent), problem.message, advice));
  close.textContent = "Close";
  if (canRetry) return offer("Try again", { busy: false });
  preview.hidden = true;
  close.focus();
  confirm.hidden = true;
}

/**
 * @param {Problem} problem
 * @param {boolean} wasSent
 */
function failureTitle({ code }, wasSent) {
  if (wasSent && UNCERTAIN.includes(code)) return "It is not known whether the change was undone";
  if (code === "partially_applied") return "Only a part of the change was undone";
  if (WORTH_RETRYING.includes(code)) return "The change cannot be undone just now";
  return "The undo was refused";
}

/**
 * @param {string} label
 * @param {{ busy: boolean }} state
 */
function offer(label, { busy }) {
  confirm.textContent = label;
  confirm.hidden = false;
  setBusy(confirm, busy);
}

/** `crypto.randomUUID` is missing where a page is served over plain HTTP. */
function randomKey() {
  return `review-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
}
