// One step of a change: its item, what became of it, and its diff.

import { Problem, getChange } from "./api.js";
import { contentType } from "./content-types.js";
import { diffView } from "./diff.js";
import { button, element, fill, setBusy } from "./dom.js";
import { changeLink, filterLink } from "./filters.js";
import { problemNotice } from "./notices.js";
import { hiddenLength } from "./patch.js";
import { amount, stepTitle } from "./wording.js";

/** @import { Child } from "./dom.js" */
/** @import { Change, Contents, Step } from "./shapes.js" */

/** @type {Record<string, string | undefined>} */
const OUTCOMES = {
  left_out: "Left out",
  unchanged: "No change",
  unanswered: "Outcome unknown",
  unclear: "Outcome unknown",
  partial: "Partly applied",
  undone: "Undone",
  failed: "Not written",
};

/** A diff with up to this many more characters is loaded whole without a press. */
const CHEAP_LENGTH = 50_000;

let titles = 0;

/**
 * @param {Step} step
 * @param {Change} change
 * @param {(titleId: string) => Child} action
 */
export async function stepView(step, change, action) {
  const { verb, subject } = stepTitle(step);
  const title = element(
    "h4",
    { id: `step-title-${++titles}` },
    `${verb} `,
    element("strong", {}, subject),
  );
  const isStopped = step.outcome === "waiting" && change.status === "cancelled";
  const outcome = isStopped ? OUTCOMES.failed : OUTCOMES[step.outcome];
  const head = element(
    "div",
    {},
    title,
    outcome !== undefined && element("span", { class: `badge ${step.outcome}` }, outcome),
    reachBadge([step], { ...change, stepCount: 1 }),
    await itemLine(step),
    step.undoneBy &&
      element(
        "p",
        { class: "undoes" },
        changeLink(step.undoneBy.changeId, `Undone by ${step.undoneBy.caller}`),
      ),
  );
  return element(
    "li",
    { id: `change-${change.changeId}-${step.step}`, tabindex: "-1" },
    element("div", { class: "step-head" }, head, action(title.id)),
    await stepBody(step, change.changeId, false),
    step.leftToDo !== undefined && element("p", { class: "remarks to-do" }, step.leftToDo),
  );
}

/**
 * Whether visitors get these steps. It calls a change live only if it has seen every step.
 * @param {Step[]} steps
 * @param {Pick<Change, "status" | "stepCount">} change
 */
export function reachBadge(steps, { status, stepCount }) {
  const isProposed = status === "proposed";
  const known = steps.filter(
    (step) => step.visibleToReaders !== undefined && (isProposed || step.outcome !== "waiting"),
  );
  const drafts = known.filter((step) => !step.visibleToReaders).length;
  const isWhole = steps.length === stepCount;
  if (drafts > 0) {
    const label =
      isWhole && drafts === known.length ? (isProposed ? "Stays a draft" : "Draft") : "Has drafts";
    return element("span", { class: "badge draft", title: "Visitors do not get a draft" }, label);
  }
  const label = isProposed ? "Goes live" : "Live";
  return (
    known.length > 0 &&
    isWhole &&
    element("span", { class: "badge live", title: "Visitors get it" }, label)
  );
}

/**
 * The id follows an item through moves. One that was never made has only its path.
 * @param {Step} step
 */
export async function itemLine({ contentId, path, type }) {
  const link = filterLink(
    { item: contentId > 0 ? String(contentId) : path },
    "Show the changes to this item",
    path,
  );
  return element(
    "p",
    { class: "path" },
    `${(await contentType(type))?.displayName ?? type} · `,
    link,
  );
}

/**
 * A list gives patches abridged, and does not say what a folder held or what a publish makes live.
 * So the step is asked for by itself: at once if that is cheap or `inFull`, and otherwise on a press.
 * @param {Step} step
 * @param {string} changeId
 * @param {boolean} inFull
 */
export async function stepBody(step, changeId, inFull) {
  const body = element("div", { tabindex: "-1" });
  const error = step.error && element("p", { class: "remarks to-do" }, step.error.detail);
  const isShortened = step.diff.some((difference) => difference.shortened);
  const showAll = button(
    { class: "more" },
    async () => {
      setBusy(showAll, true);
      await showWhole();
      setBusy(showAll, false);
      body.focus({ preventScroll: true });
    },
    "Show the whole diff",
  );

  async function showWhole() {
    const report = await getChange({ changeId, step: step.step });
    if (report instanceof Problem)
      return fill(body, await diffView(step), error, problemNotice(report), showAll);
    const held = report.contents && contentsView(report.contents);
    const draft = report.unpublished?.length
      ? [
          element("p", { class: "remarks" }, "Its draft differs from what visitors get:"),
          await diffView({ ...step, diff: report.unpublished }, { isWhole: true }),
        ]
      : [];
    fill(body, await diffView(report.steps[0], { isWhole: true }), held, ...draft, error);
  }

  const hasMore =
    step.action === "delete" ||
    (step.action === "change_state" && step.outcome === "waiting") ||
    step.diff.some(({ patch }) => patch !== undefined);
  const isCheap = step.diff.every((difference) => hiddenLength(difference) <= CHEAP_LENGTH);
  if ((hasMore || isShortened) && (isCheap || inFull)) await showWhole();
  else fill(body, await diffView(step), error, isShortened && showAll);
  return body;
}

/** @param {Contents} contents */
function contentsView({ count, paths }) {
  if (count === 0) return undefined;
  if (count === undefined)
    return element(
      "p",
      { class: "remarks to-do" },
      "All that is in it goes with it: too many items to list.",
    );
  const rest = count > paths.length ? `, and ${amount(count - paths.length, "other")}` : "";
  return element(
    "p",
    { class: "contents" },
    element("strong", {}, `With the ${amount(count, "item")} in it: `),
    paths.join(", ") + rest,
  );
}
