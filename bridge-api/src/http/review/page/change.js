// One change, as an entry of the timeline.

import { changeActions } from "./actions.js";
import { Problem, getChange } from "./api.js";
import { element } from "./dom.js";
import { changeLink, filterLink } from "./filters.js";
import { groupsView } from "./groups.js";
import { icon } from "./icons.js";
import { problemNotice } from "./notices.js";
import { progressView } from "./progress.js";
import { tickBox } from "./selection.js";
import { itemLine, reachBadge, stepBody } from "./step.js";
import { STATUSES, changeTitle, day, isBatch, leftToDo, timeOfDay } from "./wording.js";

/** @import { View } from "./actions.js" */
/** @import { Change, Report } from "./shapes.js" */

/**
 * @param {Change} change
 * @param {View} view
 */
export async function changeView(change, view) {
  const { changeId, status, steps } = change;
  const id = `change-${changeId}`;
  const needsReport = isBatch(change) || change.counts || ["proposed", "rejected"].includes(status);
  const [answer, undo] = await Promise.all([
    needsReport ? getChange({ changeId, limit: 1 }) : undefined,
    change.undoneBy && getChange({ changeId: change.undoneBy.changeId }),
  ]);
  const report = answer instanceof Problem ? undefined : answer;
  const body = [
    status === "pending" && progressView(change, () => view.refresh([changeId])),
    answer instanceof Problem && problemNotice(answer),
    !isBatch(change) && (await stepBody(steps[0], changeId, view.filters.change !== undefined)),
    report && (await groupsView(change, report, view)),
  ];
  const tasks = leftToDo([...steps, ...(undo instanceof Problem ? [] : (undo?.steps ?? []))]);
  return element(
    "article",
    { id, class: `card change ${status}`, tabindex: "-1", "aria-labelledby": `${id}-title` },
    await header(change, view, `${id}-title`),
    change.note !== undefined &&
      element("p", { class: "note" }, element("strong", {}, "Note: "), change.note),
    ...body,
    tasks.length > 0 &&
      element(
        "p",
        { class: "remarks to-do" },
        element("strong", {}, "Visitors do not get the undo yet. "),
        tasks.join(" "),
      ),
    remarks(change, report),
  );
}

/**
 * @param {Change} change
 * @param {View} view
 * @param {string} titleId
 */
async function header(change, view, titleId) {
  const title = changeTitle(change);
  const time = element("time", { datetime: change.at }, timeOfDay(change.at));
  const caller = filterLink(
    { caller: change.caller },
    "Show this caller's changes",
    icon("person"),
    change.caller,
  );
  return element(
    "header",
    {},
    element("span", { class: "tick-place" }, tickBox(change, view, titleId)),
    element("span", { class: "emblem" }, icon(title.icon)),
    element(
      "div",
      { class: "title" },
      element("h3", { id: titleId }, `${title.verb} `, element("strong", {}, title.subject)),
      element("span", { class: `badge ${change.status}` }, STATUSES[change.status].label),
      reachBadge(change.steps, change),
    ),
    element(
      "div",
      { class: "byline" },
      element("p", { class: "caller" }, caller),
      element("p", {}, filterLink({ change: change.changeId }, "Show only this change", time)),
      !isBatch(change) && (await itemLine(change.steps[0])),
      change.undoes !== undefined &&
        element("p", { class: "undoes" }, changeLink(change.undoes, "Undoes an earlier change")),
    ),
    element("div", { class: "actions" }, ...changeActions(change, view, titleId)),
  );
}

/**
 * @param {Change} change
 * @param {Report | undefined} report
 */
function remarks({ status, whyNotUndoable, steps, decidedBy, cancelledBy, undoneBy }, report) {
  // For the other statuses, the reason only repeats the status.
  const needsReason =
    whyNotUndoable !== undefined && ["applied", "partial", "unknown"].includes(status);
  const isWithdrawn = status === "cancelled" && cancelledBy === undefined;
  const decision = status === "rejected" || isWithdrawn ? STATUSES[status].label : "Approved";
  const undone = status === "undone" ? "Undone" : "Partly undone";
  const sentences = [
    STATUSES[status].meaning,
    report?.expiresAt !== undefined && `It expires on ${day(report.expiresAt)}.`,
    decidedBy !== undefined &&
      `${decision} by ${decidedBy}${report?.comment ? `: “${report.comment}”` : "."}`,
    cancelledBy !== undefined && `Cancelled by ${cancelledBy}.`,
    undoneBy && changeLink(undoneBy.changeId, `${undone} by ${undoneBy.caller}.`),
    needsReason && `It cannot be undone: ${whyNotUndoable}.`,
    status === "proposed" &&
      report?.whyNotUndoable !== undefined &&
      `Once approved, it cannot be undone: ${report.whyNotUndoable}.`,
    ...steps.map(
      ({ path, versionBetween }) =>
        versionBetween !== undefined &&
        `Someone saved version ${versionBetween} of ${path} in the CMS just before this write.`,
    ),
  ].filter(Boolean);
  return (
    sentences.length > 0 &&
    element("p", { class: "remarks" }, ...sentences.flatMap((sentence) => [sentence, " "]))
  );
}
