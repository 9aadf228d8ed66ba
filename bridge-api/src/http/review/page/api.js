// The three tools that the page calls, and what they give.

import { currentToken } from "./token.js";

/**
 * @typedef {{ field: string, before?: unknown, after?: unknown, patch?: string }} Difference
 * @typedef {"pending" | "applied" | "undone" | "rolled_back" | "partial" | "unknown"} Status
 * @typedef {{ items: Change[], total: number, nextCursor?: string }} ChangePage
 * @typedef {{ item: { path: string }, diff: Difference[], leftToDo?: string }} Write
 * @typedef {{ path: string, reason: string }} Skipped
 * @typedef {{ changeId?: string, results: Write[], undoable: boolean, skipped?: Skipped[] }} UndoResult
 * @typedef {{ backend: string, caller: string, role: string, roots: string[], readOnly: boolean }} ServerInfo
 */

/**
 * @typedef {object} Step
 * @property {string} tool
 * @property {number} contentId
 * @property {string} path
 * @property {Difference[]} diff
 * @property {boolean} applied
 * @property {string} [leftToDo]
 * @property {string} [versionBetween]
 */

/**
 * @typedef {object} Change
 * @property {string} changeId
 * @property {string} caller
 * @property {string} tool
 * @property {string} at
 * @property {Status} status
 * @property {[Step, ...Step[]]} steps Only the first few, unless it was asked for by its id.
 * @property {number} stepCount
 * @property {boolean} undoable
 * @property {string} [whyNotUndoable]
 * @property {string} [undoes]
 */

/** A call that failed. Its code is the bridge's, or `no_answer`. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** @returns {Promise<ServerInfo | Problem>} */
export function serverInfo() {
  return call("server_info", {});
}

/**
 * @param {{ caller?: string, contentId?: string, changeId?: string, cursor?: string }} query
 * @returns {Promise<ChangePage | Problem>}
 */
export function listChanges(query) {
  return call("list_changes", query);
}

/**
 * @param {{ changeId: string, dryRun: true } | { changeId: string, idempotencyKey: string }} undo
 * @returns {Promise<UndoResult | Problem>}
 */
export function undoChange(undo) {
  return call("undo_change", undo);
}

/**
 * A problem is returned, not thrown, so that the type checker makes each caller deal with it.
 * @param {string} tool
 * @param {object} input
 */
async function call(tool, input) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const token = currentToken();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const request = { method: "POST", headers, body: JSON.stringify(input) };

  const response = await fetch(`mcp/tools/${tool}`, request).catch(() => undefined);
  if (!response)
    return new Problem("no_answer", "Check your connection, and that the bridge is running.");
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  if (body?.code && body.detail) return new Problem(body.code, body.detail);
  return new Problem(
    "no_answer",
    `What came back (HTTP ${response.status}) is not the bridge's answer. A proxy may have sent it.`,
  );
}
