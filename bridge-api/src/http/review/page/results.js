// Puts the answer to an undo or an approval into words.

import { Problem, getChange } from "./api.js";
import { changeLink } from "./filters.js";
import { notice } from "./notices.js";
import { showOutcome } from "./outcomes.js";
import { progressView } from "./progress.js";
import { errorView, listNotice } from "./summary.js";
import { STATUSES, amount, leftToDo } from "./wording.js";

/** @import { Stage } from "./dialog.js" */
/** @import { Status } from "./shapes.js" */

/** After these, the write may or may not stand. */
const UNCERTAIN = ["no_answer", "outcome_unknown"];
/** These may pass. */
const WORTH_RETRYING = ["no_answer", "cms_unavailable", "rate_limited"];

/**
 * Looks at the change itself, since only its steps say whether visitors get it.
 * @param {{ changeId?: string, status?: Status }} result
 * @param {{ noun: string, done: string }} words
 * @returns {Promise<{ outcome: HTMLElement }>}
 */
export async function success({ changeId, status = "applied" }, { noun, done }) {
  if (changeId === undefined) return { outcome: notice("info", "There was nothing to write") };
  const link = changeLink(changeId, `Show the ${noun}`);
  if (status === "proposed")
    return {
      outcome: notice("info", `The ${noun} waits for an approver`, STATUSES.proposed.meaning, link),
    };
  if (status === "cancelled") return { outcome: notice("info", `The ${noun} was cancelled`, link) };

  const report = await getChange({ changeId, limit: status === "pending" ? 1 : 200 });
  if (status === "pending") {
    const ended = async (/** @type {Status} */ end) => {
      showOutcome((await success({ changeId, status: end }, { noun, done })).outcome);
      dispatchEvent(new Event("change-ended"));
    };
    const progress = !(report instanceof Problem) && progressView({ ...report, changeId }, ended);
    return { outcome: notice("info", `The ${noun} is being written`, progress, link) };
  }
  const steps = report instanceof Problem ? [] : report.steps;
  const failed = report instanceof Problem ? 0 : report.counts.failed;
  const tasks = leftToDo(steps);
  if (tasks.length > 0)
    return {
      outcome: notice(
        "warning",
        `The ${noun} is saved, but visitors do not get it yet`,
        ...tasks,
        link,
      ),
    };
  if (status !== "applied") {
    const errors = failed > 0 && `${amount(failed, "step")} failed.`;
    return { outcome: notice("warning", `Not all of the ${noun} was written`, errors, link) };
  }
  const hasDrafts = steps.some((step) => step.visibleToReaders === false);
  return {
    outcome: notice(
      "success",
      done,
      hasDrafts && "What is in a draft reaches visitors only once it is published.",
      link,
    ),
  };
}

/**
 * @param {Problem} problem
 * @param {string} noun What was asked for, such as "undo".
 * @param {Stage["confirm"]} [retry] For a write that was sent, and is safe to send again.
 * @returns {Stage}
 */
export function failure(problem, noun, retry) {
  const { code, errors, message } = problem;
  const canRetry = retry !== undefined && WORTH_RETRYING.includes(code);
  let title = `The ${noun} was refused`;
  if (WORTH_RETRYING.includes(code)) title = `The ${noun} cannot be made just now`;
  if (code === "partially_applied") title = `Only a part of the ${noun} was written`;
  if (retry && UNCERTAIN.includes(code)) title = `It is not known whether the ${noun} went through`;
  const view =
    errors.length > 0
      ? listNotice(
          title,
          errors.map(errorView),
          problem.failed,
          `Nothing was written. In the way ${problem.failed === 1 ? "is" : "are"} ${amount(problem.failed, "step")}:`,
        )
      : notice(
          "warning",
          title,
          message,
          canRetry && "Trying again is safe: nothing is written twice.",
        );
  return { message: [view], confirm: canRetry ? { ...retry, label: "Try again" } : undefined };
}
