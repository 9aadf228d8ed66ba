// The steps of a large change, folded by kind of edit, so that the odd one stands out.

import { stepAction } from "./actions.js";
import { Problem, getChange } from "./api.js";
import { element } from "./dom.js";
import { paged } from "./pager.js";
import { stepView } from "./step.js";
import { countsView, errorView, kindLabel, kindsOf, skippedView } from "./summary.js";
import { amount, isBatch } from "./wording.js";

/** @import { View } from "./actions.js" */
/** @import { Child } from "./dom.js" */
/** @import { Change, Report, ReportQuery, Step } from "./shapes.js" */

/** A change this small is unfolded at first, and so is a kind this small that stands out. */
const FEW_STEPS = 3;
const STEPS_IN_A_PAGE = 20;

/** @type {Map<string, { open: boolean, list: Element }>} What was unfolded, for when an entry is made again. */
const folds = new Map();

/**
 * @param {Change} change
 * @param {Report} report
 * @param {View} view
 */
export async function groupsView(change, report, view) {
  const { changeId } = change;
  const { counts, errors, skipped } = report;
  const show = (/** @type {Step} */ step) =>
    stepView(step, change, (titleId) => stepAction(step, change, view, titleId));
  const kinds = isBatch(change) ? await kindsWithSteps(changeId, report) : [];
  const isAlone = view.filters.change !== undefined;

  const groups = await Promise.all([
    isBatch(change) && matchingSteps(change, view, show),
    ...kinds.map((kind) => {
      const open = kind.standsOut
        ? kind.count <= FEW_STEPS
        : report.stepCount <= (isAlone ? STEPS_IN_A_PAGE : FEW_STEPS);
      return fold({ changeId, group: kind.group }, kindLabel(kind), open, (page) =>
        page.steps.map(show),
      );
    }),
    errors.length > 0 &&
      fold(
        { changeId, list: "errors" },
        [
          element(
            "span",
            { class: "failed" },
            amount(Math.max(counts.failed, errors.length), "error"),
          ),
        ],
        isAlone,
        (page) => page.errors.map(errorView),
      ),
    skipped.length > 0 &&
      fold({ changeId, list: "skipped" }, ["What was skipped, and why"], false, (page) =>
        page.skipped.map(skippedView),
      ),
  ]);
  const hasCounts = isBatch(change) && change.status !== "pending";
  return element("div", {}, ...groups, hasCounts && countsView(report));
}

/**
 * A step that was refused before it was sent is counted, but is only among the errors.
 * @param {string} changeId
 * @param {Report} report
 */
async function kindsWithSteps(changeId, { edits, stepCount, counts }) {
  const kinds = kindsOf(edits, stepCount);
  const last = kinds.at(-1);
  if (last?.group !== 0 || last.count > counts.failed) return kinds;
  const others = await getChange({ changeId, group: 0, limit: 1 });
  return others instanceof Problem || others.steps.length > 0 ? kinds : kinds.slice(0, -1);
}

/**
 * Loads nothing until it is unfolded, and then a page at a time.
 * @param {ReportQuery} query
 * @param {Child[]} label
 * @param {boolean} openAtFirst
 * @param {(page: Report) => (HTMLElement | Promise<HTMLElement>)[]} partsOf
 */
async function fold(query, label, openAtFirst, partsOf) {
  const key = JSON.stringify(query);
  const before = folds.get(key);
  const list = element("ul", { class: "steps" });
  const details = element("details", {}, element("summary", {}, ...label));
  /** @type {string | undefined} */
  let cursor;
  /** @type {Promise<void> | undefined} */
  let loading;

  async function nextPage() {
    const page = await getChange({ ...query, cursor });
    if (page instanceof Problem) return page;
    cursor = page.nextCursor;
    const parts = await Promise.all(partsOf(page));
    if (!cursor && parts.length + list.childElementCount === 0)
      parts.push(
        element("li", { class: "remark quiet" }, "These are about items that you may not open."),
      );
    return { parts, more: cursor && "Show more" };
  }

  const load = () =>
    (loading ??= paged(list, nextPage, before?.list.childElementCount).then((all) =>
      details.append(all),
    ));
  details.addEventListener("toggle", () => {
    folds.set(key, { open: details.open, list });
    if (details.open) load();
  });
  details.open = before?.open ?? openAtFirst;
  if (details.open) await load();
  return details;
}

/**
 * With a filter on one item, its steps need not be looked for among thousands.
 * @param {Change} change
 * @param {View} view
 * @param {(step: Step) => Promise<HTMLElement>} show
 */
async function matchingSteps({ steps }, { filters }, show) {
  const item = filters.item?.toLowerCase();
  const found = steps.filter(
    ({ contentId, path }) => String(contentId) === item || path.toLowerCase() === item,
  );
  if (found.length === 0) return undefined;
  const views = await Promise.all(found.map(show));
  // The same steps are also in their groups, which keep the ids.
  for (const step of views) step.removeAttribute("id");
  return element("ul", { class: "steps" }, ...views);
}
