// The dialog that shows what an action would do, asks for a confirmation, and explains a refusal.

import { byId, element, fill, isBusy, setBusy } from "./dom.js";
import { showOutcome } from "./outcomes.js";

/** @import { Child } from "./dom.js" */

/**
 * What the dialog shows next. With `outcome` it closes, and the page shows that.
 * @typedef {object} Stage
 * @property {HTMLElement} [outcome]
 * @property {Child[]} [message]
 * @property {Child} [preview]
 * @property {{ label: string, busy: string, run: () => Promise<Stage> }} [confirm]
 */

const dialog = byId("dialog", HTMLDialogElement);
const message = byId("dialog-message", HTMLElement);
const preview = byId("dialog-preview", HTMLElement);
const close = byId("dialog-close", HTMLButtonElement);
const confirm = byId("dialog-confirm", HTMLButtonElement);

close.addEventListener("click", () => dialog.close());
message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
  event.preventDefault();
  confirm.click();
});

/**
 * @param {{ title: string, subject: string, dismiss?: string }} heading
 * @param {Stage | Promise<Stage>} first
 * @returns {Promise<boolean>} Once the dialog is closed and all is answered: whether it was confirmed.
 */
export async function ask({ title, subject, dismiss = "Cancel" }, first) {
  const opening = new AbortController();
  const { signal } = opening;
  /** @type {Stage} */
  let stage = { message: [element("p", {}, "Checking…")] };
  /** @type {Promise<void> | undefined} */
  let running;

  function enter(/** @type {Stage} */ next) {
    stage = next;
    if (signal.aborted) {
      // An answer that comes after the dialog was closed must not be lost.
      const late = () =>
        element(
          "div",
          { class: "late" },
          element("p", { class: "quiet" }, subject),
          ...(next.message ?? []).filter(isNotice),
        );
      if (running) showOutcome(next.outcome ?? late());
    } else if (next.outcome) {
      dialog.close();
      showOutcome(next.outcome);
    } else show(next);
  }

  function confirmed() {
    if (isBusy(confirm) || !stage.confirm) return;
    confirm.textContent = stage.confirm.busy;
    setBusy(confirm, true);
    // Closing no longer stops it.
    close.textContent = "Close";
    running = stage.confirm.run().then(enter);
  }

  byId("dialog-title", HTMLElement).textContent = title;
  byId("dialog-subject", HTMLElement).textContent = subject;
  show(stage);
  close.textContent = dismiss;
  dialog.showModal();
  confirm.addEventListener("click", confirmed, { signal });
  dialog.ariaBusy = "true";
  Promise.resolve(first).then((next) => {
    if (signal.aborted) return;
    if (!next.confirm) close.textContent = "Close";
    enter(next);
  });
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  opening.abort();
  await running;
  return running !== undefined;
}

/** @param {Stage} stage */
function show(stage) {
  dialog.ariaBusy = "false";
  fill(message, ...(stage.message ?? []));
  fill(preview, stage.preview);
  if (!stage.confirm && document.activeElement === confirm) close.focus();
  confirm.hidden = !stage.confirm;
  confirm.textContent = stage.confirm?.label ?? "";
  setBusy(confirm, false);
  message.querySelector("input")?.focus();
}

/** @param {Child} part */
function isNotice(part) {
  return part instanceof Element && part.matches(".notice");
}
