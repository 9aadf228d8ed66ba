// The filters. They live in the URL, so a view can be bookmarked, and Back works.

import { byId, element } from "./dom.js";

/** @typedef {{ caller?: string, item?: string, change?: string }} Filters */

const form = byId("filters", HTMLFormElement);
const caller = byId("filter-caller", HTMLInputElement);
const item = byId("filter-item", HTMLInputElement);
const clear = byId("clear-filters", HTMLAnchorElement);

/** @returns {Filters} */
export function currentFilters() {
  const query = new URLSearchParams(location.search);
  const read = (/** @type {string} */ name) => query.get(name)?.trim() || undefined;
  return { caller: read("caller"), item: read("item"), change: read("change") };
}

/** @param {Filters} filters */
export function isFiltered(filters) {
  return Object.values(filters).some(Boolean);
}

/** @param {Filters} filters */
export function showFilters(filters) {
  caller.value = filters.caller ?? "";
  item.value = filters.item ?? "";
  clear.hidden = !isFiltered(filters);
}

/**
 * @param {Filters} filters
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
export function filterLink(filters, title, ...children) {
  return element("a", { href: address(filters), title, "data-filter": "" }, ...children);
}

/** @param {(how: { byLink: boolean }) => void} changed */
export function watchFilters(changed) {
  addEventListener("popstate", () => changed({ byLink: false }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    visit(address({ caller: caller.value.trim(), item: item.value.trim() }));
    changed({ byLink: false });
  });
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[data-filter]");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!(link instanceof HTMLAnchorElement) || opensElsewhere) return;
    event.preventDefault();
    visit(link.href);
    changed({ byLink: true });
  });
}

/** @param {string} url */
function visit(url) {
  if (url !== location.href) history.pushState(null, "", url);
}

/** @param {Filters} filters */
function address(filters) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
  const url = new URL(document.baseURI);
  // Slashes are allowed in a query, and a path reads better with them.
  url.search = query.toString().replaceAll("%2F", "/");
  return url.href;
}
