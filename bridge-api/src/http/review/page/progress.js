// How far a change that is under way has come.

import { Problem, getChange } from "./api.js";
import { element } from "./dom.js";

/** @import { Change, Counts, Status } from "./shapes.js" */

const PAUSE_MS = 1000;

/**
 * Asks again for as long as it is on the page.
 * @param {Pick<Change, "changeId" | "stepCount" | "counts">} change
 * @param {(status: Status) => void} ended
 */
export function progressView({ changeId, stepCount, counts }, ended) {
  const bar = element("progress", { max: String(stepCount), "aria-label": "Steps done" });
  const text = element("span", {});
  const view = element("span", { class: "progress" }, bar, text);

  function show(/** @type {Counts} */ { remaining = 0, failed }) {
    bar.value = stepCount - remaining;
    const done = `${bar.value.toLocaleString()} of ${stepCount.toLocaleString()} done`;
    text.textContent = failed > 0 ? `${done}, ${failed.toLocaleString()} failed` : done;
  }

  let wasShown = false;
  async function poll() {
    // An entry is made before it is shown, and one from an overtaken load never is.
    const isAwaited = !wasShown && document.querySelector('[aria-busy="true"]') !== null;
    if (!view.isConnected && !isAwaited) return;
    wasShown = view.isConnected;
    const report = await getChange({ changeId, limit: 1 });
    if (report instanceof Problem)
      text.textContent = `The progress is not known. ${report.message}`;
    else if (report.status === "pending") show(report.counts);
    else if (view.isConnected) return ended(report.status);
    setTimeout(poll, PAUSE_MS);
  }

  if (counts) show(counts);
  setTimeout(poll, PAUSE_MS);
  return view;
}
