// What the page calls actions, statuses, amounts and times.

/** @import { IconName } from "./icons.js" */
/** @import { Action, Change, Status, Step } from "./shapes.js" */

/** @typedef {{ verb: string, subject: string, icon: IconName }} Title */

/** @type {Record<Action, { kind: string, planned: string, done: string, icon: IconName }>} */
export const ACTIONS = {
  update: { kind: "Edits", planned: "Edit", done: "Edited", icon: "edit" },
  create: { kind: "New items", planned: "Create", done: "Created", icon: "add" },
  delete: { kind: "Deletions", planned: "Delete", done: "Deleted", icon: "trash" },
  move: { kind: "Moves", planned: "Move", done: "Moved", icon: "move" },
  copy: { kind: "Copies", planned: "Copy", done: "Copied", icon: "copy" },
  restore: { kind: "Restores", planned: "Restore", done: "Restored", icon: "undo" },
  change_state: {
    kind: "Publishing",
    planned: "Change the state of",
    done: "Changed the state of",
    icon: "check",
  },
  set_permissions: {
    kind: "Permissions",
    planned: "Set permissions on",
    done: "Set permissions on",
    icon: "lock",
  },
};

/** @type {Record<Status, { label: string, meaning?: string }>} */
export const STATUSES = {
  proposed: { label: "Proposed", meaning: "Nothing is written until it is approved." },
  pending: { label: "Under way", meaning: "It is still being written." },
  applied: { label: "Applied" },
  undone: { label: "Undone" },
  rejected: { label: "Rejected" },
  cancelled: { label: "Cancelled" },
  expired: { label: "Expired", meaning: "Nobody decided in time, so nothing was written." },
  partial: { label: "Partly applied", meaning: "Only a part of it stands." },
  rolled_back: {
    label: "Rolled back",
    meaning: "It could not be finished, and nothing of it stands.",
  },
  unknown: {
    label: "Outcome unknown",
    meaning: "It was sent, and the CMS gave no answer. Look at the item to see whether it stands.",
  },
};

/** The outcomes of a step that was written. */
const WRITTEN = ["applied", "permanent", "undone"];
/** The set writes whose steps all do the same. */
const UNIFORM_TOOLS = ["change_many", "replace_text"];
const NAMED_ITEMS = 3;

/** @param {Change} change */
export function isBatch(change) {
  return change.stepCount > 1;
}

/**
 * @param {Change} change
 * @returns {Title}
 */
export function changeTitle(change) {
  const { tool, steps, stepCount, counts, status } = change;
  if (!isBatch(change)) return stepTitle(steps[0]);
  if (tool === "undo_change" || tool === "undo_changes")
    return { verb: "Undo of", subject: amount(stepCount, "step"), icon: "undo" };
  if (tool === "import_rows")
    return { verb: "Import of", subject: amount(stepCount, "row"), icon: "batch" };
  if (!UNIFORM_TOOLS.includes(tool) || !counts)
    return { verb: "Batch of", subject: amount(stepCount, "step"), icon: "batch" };
  const { planned, done } = ACTIONS[steps[0].action];
  return status === "applied" || status === "undone"
    ? { verb: done, subject: amount(counts.changed, "item"), icon: "batch" }
    : { verb: planned, subject: amount(stepCount, "item"), icon: "batch" };
}

/**
 * What the step does to its item, also in an undo. Only what was written is in the past tense.
 * @param {Step} step
 * @returns {Title}
 */
export function stepTitle({ action, outcome, displayName, path }) {
  const { planned, done, icon } = ACTIONS[action];
  return {
    verb: WRITTEN.includes(outcome) ? done : planned,
    subject: displayName || itemName(path),
    icon,
  };
}

/** @param {Change} change */
export function describe(change) {
  const { verb, subject } = changeTitle(change);
  return `${verb} ${subject}, by ${change.caller} at ${timeOfDay(change.at)}`;
}

/** @param {string} path */
export function itemName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function amount(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} at */
export function day(at) {
  return new Date(at).toLocaleDateString(undefined, { dateStyle: "full" });
}

/** @param {string} at */
export function timeOfDay(at) {
  return new Date(at).toLocaleTimeString(undefined, { timeStyle: "short" });
}

/**
 * What an undo still needs, as one sentence for each thing to do.
 * @param {{ path: string, leftToDo?: string | undefined }[]} steps
 */
export function leftToDo(steps) {
  const tasks = new Set(steps.flatMap((step) => step.leftToDo ?? []));
  return [...tasks].map((task) => {
    const paths = [
      ...new Set(steps.filter((step) => step.leftToDo === task).map((step) => step.path)),
    ];
    const others =
      paths.length > NAMED_ITEMS ? ` and ${amount(paths.length - NAMED_ITEMS, "other")}` : "";
    return `${paths.slice(0, NAMED_ITEMS).join(", ")}${others}: ${task}`;
  });
}
