// The tools and routes that the page calls.

import { reviewKey, token } from "./secrets.js";

/** @import { BatchResult, ChangePage, ChangeQuery, Counts, Field, ItemError, Report, ReportQuery, ServerInfo, Summary } from "./shapes.js" */

/** A large write then answers `pending`, and its entry shows the progress. */
const WAIT_SECONDS = 2;

/** A call that failed. Its code is the bridge's, or `no_answer`. */
export class Problem extends Error {
  /** @param {{ code: string, detail: string, errors?: ItemError[], counts?: Counts, refusedSteps?: number[] }} body */
  constructor({ code, detail, errors = [], counts, refusedSteps = [] }) {
    super(detail);
    this.code = code;
    /** The first of the steps that are in the way. */
    this.errors = errors;
    /** In an approval, the positions of all of them. */
    this.refusedSteps = refusedSteps;
    /** How many are. */
    this.failed = Math.max(counts?.failed ?? 0, errors.length);
  }
}

/** @returns {Promise<ServerInfo | Problem>} */
export function serverInfo() {
  return callTool("server_info", {});
}

/**
 * @param {string} type
 * @returns {Promise<{ displayName?: string, fields: Field[] } | Problem>}
 */
export function getContentType(type) {
  return callTool("get_content_type", { type });
}

/**
 * @typedef {object} SignIn
 * @property {string} issuer
 * @property {string} clientId
 * @property {string} authorizationEndpoint
 * @property {string} tokenEndpoint
 * @property {string} scope
 * @property {string} [resource]
 */

/** @returns {Promise<SignIn | Problem>} */
export function getSignIn() {
  return send("review/sign-in");
}

/** @returns {Promise<{ callers: string[] } | Problem>} */
export function listCallers() {
  return send("changes/callers");
}

/**
 * @param {ChangeQuery} query
 * @returns {Promise<ChangePage | Problem>}
 */
export function listChanges(query) {
  return callTool("list_changes", query);
}

/**
 * @param {ReportQuery} query
 * @returns {Promise<Report | Problem>}
 */
export function getChange(query) {
  return callTool("get_change", query);
}

/** @typedef {{ dryRun?: boolean, idempotencyKey?: string, skipErrors?: boolean }} UndoOptions */

/**
 * @param {{ changeId: string, steps?: number[] } & UndoOptions} undo
 * @returns {Promise<BatchResult | Summary | Problem>}
 */
export function undoChange(undo) {
  return callTool("undo_change", { ...undo, waitSeconds: WAIT_SECONDS });
}

/**
 * @param {{ changeIds: string[], expectedPlan?: string } & UndoOptions} undo
 * @returns {Promise<Summary | Problem>}
 */
export function undoChanges(undo) {
  return callTool("undo_changes", { ...undo, waitSeconds: WAIT_SECONDS });
}

/**
 * @param {string} changeId
 * @returns {Promise<Summary | Problem>}
 */
export function cancelChange(changeId) {
  return callTool("cancel_change", { changeId });
}

/**
 * @param {string} changeId
 * @param {"approve" | "reject"} verdict
 * @param {{ planHash?: string, without?: number[], comment?: string }} input
 * @returns {Promise<Summary | Problem>}
 */
export function decide(changeId, verdict, input) {
  const key = reviewKey.get();
  const route = `changes/${encodeURIComponent(changeId)}/${verdict}`;
  const body = verdict === "approve" ? { ...input, waitSeconds: WAIT_SECONDS } : input;
  return send(route, body, key ? { "X-Review-Key": key } : {});
}

/**
 * @param {string} tool
 * @param {object} input
 */
function callTool(tool, input) {
  return send(`mcp/tools/${tool}`, input);
}

/**
 * A problem is returned, not thrown, so that the type checker makes each caller deal with it.
 * @param {string} route
 * @param {object} [input] With none, the request is a GET.
 * @param {Record<string, string>} [ownHeaders]
 */
async function send(route, input, ownHeaders) {
  const headers = new Headers({ "Content-Type": "application/json", ...ownHeaders });
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  const request = { method: input ? "POST" : "GET", headers, body: JSON.stringify(input) };

  const response = await fetch(route, request).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  if (response?.ok && body) return body;
  if (body?.code && body.detail) return new Problem(body);
  const detail = response
    ? `What came back (HTTP ${response.status}) is not the bridge's answer. A proxy may have sent it.`
    : "Check your connection, and that the bridge is running.";
  return new Problem({ code: "no_answer", detail });
}
