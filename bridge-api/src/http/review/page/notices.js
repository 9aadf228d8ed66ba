// What the page says in place of changes, or above them.

import { element } from "./dom.js";
import { filterLink } from "./filters.js";
import { icon } from "./icons.js";
import { amount } from "./wording.js";

/** @import { Problem } from "./api.js" */
/** @import { ServerInfo } from "./shapes.js" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, string | undefined>} */
const PROBLEM_TITLES = {
  cms_error: "The CMS gave an error",
  cms_unavailable: "The CMS cannot be reached",
  forbidden: "You may not see these changes",
  invalid_arguments: "That filter cannot be used",
  no_answer: "The bridge did not answer",
  rate_limited: "Too many calls",
  unauthenticated: "Your token is no longer accepted",
  unknown_tool: "The changes toolset is off",
};

/**
 * @param {"success" | "info" | "warning"} tone
 * @param {string} title
 * @param {Child[]} sentences
 */
export function notice(tone, title, ...sentences) {
  const paragraphs = sentences.map((sentence) => sentence && element("p", {}, sentence));
  return element("div", { class: `notice ${tone}` }, element("strong", {}, title), ...paragraphs);
}

/** @param {Problem} problem */
export function problemNotice(problem) {
  return notice(
    "warning",
    PROBLEM_TITLES[problem.code] ?? "The changes cannot be shown",
    problem.message,
  );
}

export function readerNotice() {
  const advice =
    "Reviewing and undoing changes takes the editor or the admin role, and yours is reader.";
  return notice("info", "The reader role has no changes to review", advice);
}

export function readOnlyNotice() {
  return notice(
    "info",
    "The bridge is in read-only mode",
    "You can look at changes, but not approve or undo them.",
  );
}

/** @param {number} count */
export function waitingNotice(count) {
  const title = `${amount(count, "proposal")} ${count === 1 ? "waits" : "wait"} for a decision`;
  const link = filterLink({ status: "proposed" }, "Show only proposals", "Show what waits");
  return element("div", { class: "notice info waiting" }, element("strong", {}, title), link);
}

export function noMatches() {
  return emptyState(
    "No changes match",
    "They may be another caller's, or older than the journal keeps.",
  );
}

/**
 * @param {ServerInfo | undefined} info
 * @param {boolean} needsToken
 */
export function noChangesYet(info, needsToken) {
  const input = JSON.stringify({
    parent: info?.roots[0] ?? "/Root/Content",
    type: "Folder",
    name: "Hello",
  });
  const command = [
    `curl ${new URL("mcp/tools/create_content", document.baseURI)}`,
    needsToken && '-H "Authorization: Bearer $TOKEN"',
    `-d '${input.replaceAll("'", "'\\''")}'`,
  ];
  const lead =
    "What is written through the bridge shows up here, with its diff and a way to undo it.";
  if (info?.readOnly) return emptyState("No changes yet", lead);
  const example = element("pre", {}, command.filter(Boolean).join(" \\\n  "));
  return emptyState("No changes yet", `${lead} Make a folder to try it, then refresh:`, example);
}

/**
 * @param {string} title
 * @param {string} lead
 * @param {Child} [example]
 */
function emptyState(title, lead, example) {
  const emblem = element("span", { class: "emblem" }, icon("batch"));
  return element(
    "div",
    { class: "card empty" },
    emblem,
    element("h2", {}, title),
    element("p", { class: "quiet" }, lead),
    example,
  );
}
