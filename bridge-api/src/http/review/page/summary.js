// The parts of a summary: kinds of edit, counts, errors, and what is skipped.

import { element } from "./dom.js";
import { changeLink } from "./filters.js";
import { notice } from "./notices.js";
import { amount } from "./wording.js";

/** @import { Edit, ItemError, Skipped, Summary } from "./shapes.js" */

/** @typedef {Edit & { standsOut: boolean }} Kind Group 0 is all steps that no other kind has. */

/** A kind stands out beside one that is this many times as common. */
const RARITY = 5;

/**
 * @param {Edit[]} edits
 * @param {number} stepCount
 * @returns {Kind[]}
 */
export function kindsOf(edits, stepCount) {
  const others = edits.reduce((left, { count }) => left - count, stepCount);
  const rest = {
    group: 0,
    edit: `${edits.length > 0 ? "other" : "step"}${others === 1 ? "" : "s"}`,
    count: others,
  };
  const commonest = Math.max(0, ...edits.map(({ count }) => count));
  return [...edits, ...(others > 0 ? [rest] : [])].map((edit) => ({
    ...edit,
    standsOut: edit.count * RARITY <= commonest,
  }));
}

/** @param {Kind} kind */
export function kindLabel({ group, count, edit, standsOut }) {
  const words = edit.replace(/ in Binary(?=;|$)/g, " in the file") || "no change";
  return [
    element("span", { class: "times" }, `${count.toLocaleString()} ${group === 0 ? "" : "× "}`),
    element("span", { class: "edit" }, words),
    standsOut && element("span", { class: "badge odd" }, "Stands out"),
  ];
}

/**
 * @param {Edit[]} edits
 * @param {number} stepCount
 */
export function kindsView(edits, stepCount) {
  return element(
    "ul",
    { class: "kinds" },
    ...kindsOf(edits, stepCount).map((kind) => element("li", {}, ...kindLabel(kind))),
  );
}

/**
 * Nothing where the title says as much.
 * @param {Summary} summary
 */
export function countsView({ status, counts }) {
  if (status === "rejected" || status === "expired") return undefined;
  const isPlan = !["applied", "undone", "partial", "cancelled", "unknown", "rolled_back"].includes(
    status,
  );
  /** @type {[number | undefined, string][]} */
  const all = [
    [counts.unchanged, "needed no change"],
    [counts.failed, isPlan ? "cannot be changed" : "failed"],
    [counts.skipped, "skipped or left out"],
    [counts.remaining, "not written"],
    [counts.unknown, "with an unknown outcome"],
    [status === "undone" ? 0 : counts.undone, "undone since"],
  ];
  const parts = all.flatMap(([count, what]) => (count ? `${count.toLocaleString()} ${what}` : []));
  const changed = `${counts.changed.toLocaleString()} ${isPlan ? "to change" : "changed"}`;
  return parts.length > 0
    ? element("p", { class: "counts" }, [changed, ...parts].join(" · "))
    : undefined;
}

/** @param {ItemError} error */
export function errorView({ path, detail, laterChange }) {
  const later =
    laterChange &&
    changeLink(laterChange.changeId, `See the later change by ${laterChange.caller}`);
  return element(
    "li",
    { class: "remark" },
    !detail.includes(path) && element("strong", {}, path),
    element("p", {}, detail, " ", later),
  );
}

/** @param {Skipped} skipped */
export function skippedView({ path, reason }) {
  return errorView({ path, detail: reason });
}

/**
 * @param {string} title
 * @param {HTMLElement[]} views The first few.
 * @param {number} count
 * @param {string} [lead]
 */
export function listNotice(title, views, count, lead) {
  const view = notice("warning", title, lead);
  view.append(element("ul", {}, ...views));
  if (count > views.length)
    view.append(element("p", {}, `And ${amount(count - views.length, "other")}.`));
  return view;
}
