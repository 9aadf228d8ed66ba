// The filters. They live in the URL, so a view can be bookmarked, and Back works.

import { Problem, listCallers } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { ACTIONS, STATUSES } from "./wording.js";

const NAMES = /** @type {const} */ ([
  "caller",
  "item",
  "status",
  "action",
  "since",
  "until",
  "change",
]);

/** @typedef {Partial<Record<(typeof NAMES)[number], string>>} Filters */

const form = byId("filters", HTMLFormElement);
const caller = byId("filter-caller", HTMLInputElement);
const item = byId("filter-item", HTMLInputElement);
const status = byId("filter-status", HTMLSelectElement);
const action = byId("filter-action", HTMLSelectElement);
const time = byId("filter-time", HTMLSelectElement);
const between = byId("between", HTMLElement);
const since = byId("filter-since", HTMLInputElement);
const until = byId("filter-until", HTMLInputElement);
const clear = byId("clear-filters", HTMLAnchorElement);

status.append(...Object.entries(STATUSES).map(([value, { label }]) => new Option(label, value)));
action.append(...Object.entries(ACTIONS).map(([value, { kind }]) => new Option(kind, value)));

/** @returns {Filters} */
export function currentFilters() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name)?.trim() || undefined]));
}

/** @param {Filters} filters */
export function isFiltered(filters) {
  return Object.values(filters).some(Boolean);
}

/** @param {Filters} filters */
export function showFilters(filters) {
  caller.value = filters.caller ?? "";
  item.value = filters.item ?? "";
  status.value = filters.status ?? "";
  action.value = filters.action ?? "";
  time.value = filters.since ?? "";
  between.hidden = time.selectedIndex >= 0 && filters.until === undefined;
  if (!between.hidden) time.value = "between";
  since.value = between.hidden ? "" : localTime(filters.since);
  until.value = localTime(filters.until);
  clear.hidden = !isFiltered(filters);
}

export async function suggestCallers() {
  const known = await listCallers();
  if (known instanceof Problem) return;
  fill(byId("callers", HTMLDataListElement), ...known.callers.map((name) => new Option(name)));
}

/**
 * @param {Filters} filters
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
export function filterLink(filters, title, ...children) {
  return element("a", { href: address(filters), title, "data-filter": "" }, ...children);
}

/**
 * @param {string} changeId
 * @param {import("./dom.js").Child} text
 */
export function changeLink(changeId, text) {
  return filterLink({ change: changeId }, "Show only that change", text);
}

/** @param {(how: { byLink: boolean }) => void} changed */
export function watchFilters(changed) {
  addEventListener("popstate", () => changed({ byLink: false }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    visit(address(typedFilters()));
    changed({ byLink: false });
  });
  form.addEventListener("change", ({ target }) => {
    if (target === time && time.value === "between") between.hidden = false;
    else if (target instanceof HTMLSelectElement) form.requestSubmit();
  });
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[data-filter]");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!(link instanceof HTMLAnchorElement) || opensElsewhere) return;
    event.preventDefault();
    link.closest("dialog")?.close();
    visit(link.href);
    changed({ byLink: true });
  });
}

/** @returns {Filters} */
function typedFilters() {
  const utc = (/** @type {string} */ local) => local && new Date(local).toISOString();
  const span =
    time.value === "between"
      ? { since: utc(since.value), until: utc(until.value) }
      : { since: time.value };
  return {
    caller: caller.value.trim(),
    item: item.value.trim(),
    status: status.value,
    action: action.value,
    ...span,
  };
}

/**
 * A time as a `datetime-local` input takes it, or nothing if `text` is no time.
 * @param {string} [text]
 */
function localTime(text = "") {
  const date = new Date(/^\d{4}-/.test(text) ? text : NaN);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 16) ?? "";
}

/** @param {string} url */
function visit(url) {
  if (url !== location.href) history.pushState(null, "", url);
}

/** @param {Filters} filters */
function address(filters) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
  const url = new URL(document.baseURI);
  // Slashes and colons are allowed in a query, and paths and times read better with them.
  url.search = query.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  return url.href;
}
