// What the page calls tools, statuses, amounts and times.

/** @import { Change, Status, Step } from "./api.js" */
/** @import { IconName } from "./icons.js" */

/** @typedef {{ done: string, undone: string, icon: IconName }} Action */

/** @type {Record<string, Action | undefined>} */
const ACTIONS = {
  create_content: { done: "Created", undone: "creating", icon: "add" },
  update_content: { done: "Edited", undone: "an edit of", icon: "edit" },
  write_file: { done: "Wrote", undone: "writing", icon: "file" },
  move_content: { done: "Moved", undone: "moving", icon: "move" },
  copy_content: { done: "Made the copy", undone: "the copy", icon: "copy" },
  delete_content: { done: "Deleted", undone: "deleting", icon: "trash" },
  restore_content: { done: "Restored", undone: "restoring", icon: "undo" },
  restore_version: {
    done: "Restored a version of",
    undone: "restoring a version of",
    icon: "undo",
  },
  change_state: { done: "Changed the state of", undone: "a change of state of", icon: "check" },
  create_user: { done: "Created the user", undone: "creating the user", icon: "person" },
  update_user: { done: "Edited the user", undone: "an edit of the user", icon: "person" },
  create_group: { done: "Created the group", undone: "creating the group", icon: "person" },
  update_group: { done: "Edited the group", undone: "an edit of the group", icon: "person" },
  publish_pack: { done: "Published", undone: "publishing", icon: "add" },
  set_permissions: { done: "Set permissions on", undone: "setting permissions on", icon: "lock" },
};

/** @type {Action} */
const OTHER_ACTION = { done: "Changed", undone: "a change of", icon: "edit" };

/** @type {Record<Status, { label: string, meaning?: string }>} */
export const STATUSES = {
  applied: { label: "Applied" },
  undone: { label: "Undone" },
  pending: {
    label: "Under way",
    meaning: "It is still being written. Refresh to see how it ends.",
  },
  rolled_back: {
    label: "Rolled back",
    meaning: "It could not be finished, and nothing of it stands.",
  },
  partial: {
    label: "Partly applied",
    meaning: "It could not be finished, and a part of it stands.",
  },
  unknown: {
    label: "Outcome unknown",
    meaning: "It was sent, and the CMS gave no answer. Look at the item to see whether it stands.",
  },
};

/** @param {Change} change */
export function isBatch(change) {
  return change.stepCount > 1;
}

/**
 * @param {Change} change
 * @returns {{ verb: string, subject: string, icon: IconName }}
 */
export function changeTitle(change) {
  if (!isBatch(change)) return stepTitle(change.steps[0], change);
  const subject = amount(change.stepCount, "step");
  return change.undoes
    ? { verb: "Undid a batch of", subject, icon: "undo" }
    : { verb: "Batch of", subject, icon: "batch" };
}

/**
 * @param {Step} step
 * @param {Change} change
 * @returns {{ verb: string, subject: string, icon: IconName }}
 */
export function stepTitle(step, change) {
  const action = ACTIONS[step.tool] ?? OTHER_ACTION;
  const subject = itemName(step.path);
  return change.undoes
    ? { verb: `Undid ${action.undone}`, subject, icon: "undo" }
    : { verb: action.done, subject, icon: action.icon };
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
    const paths = steps.filter((step) => step.leftToDo === task).map((step) => step.path);
    return `${[...new Set(paths)].join(", ")}: ${task}`;
  });
}
