// The list of changes, under a heading for each day, a page at a time.

import { Problem, listChanges } from "./api.js";
import { changeView, entryId } from "./change.js";
import { byId, element, fill, isBusy, setBusy } from "./dom.js";
import { problemNotice } from "./notices.js";
import { day } from "./wording.js";

/** @import { ChangePage } from "./api.js" */
/** @import { EntryOptions } from "./change.js" */

const timeline = byId("timeline", HTMLElement);
const older = byId("older", HTMLButtonElement);
const olderFailure = byId("older-failure", HTMLElement);

/** @typedef {{ query: Parameters<typeof listChanges>[0], options: EntryOptions, cursor?: string, lastDay?: string }} Listing */

/** @type {Listing | undefined} */
let shown;

export function clearTimeline() {
  shown = undefined;
  fill(timeline);
  fill(olderFailure);
  older.hidden = true;
  setBusy(older, false);
}

/**
 * @param {ChangePage} firstPage
 * @param {Listing["query"]} query
 * @param {EntryOptions} options
 */
export function showTimeline(firstPage, query, options) {
  clearTimeline();
  shown = { query, options };
  append(shown, firstPage);
}

/** @param {string | undefined} changeId */
export function findEntry(changeId) {
  return changeId ? document.getElementById(entryId(changeId)) : null;
}

/**
 * @param {Listing} listing
 * @param {ChangePage} page
 */
function append(listing, page) {
  for (const change of page.items) {
    const itsDay = day(change.at);
    if (itsDay !== listing.lastDay) timeline.append(element("h2", { class: "day" }, itsDay));
    listing.lastDay = itsDay;
    timeline.append(changeView(change, listing.options));
  }
  listing.cursor = page.nextCursor;
  older.hidden = page.nextCursor === undefined;
}

older.addEventListener("click", async () => {
  const listing = shown;
  if (!listing || isBusy(older)) return;
  setBusy(older, true);
  const page = await listChanges({ ...listing.query, cursor: listing.cursor });
  if (listing !== shown) return;
  setBusy(older, false);
  if (page instanceof Problem) return fill(olderFailure, problemNotice(page));

  fill(olderFailure);
  append(listing, page);
  // A page is empty where the caller may see none of its changes.
  const next =
    findEntry(page.items[0]?.changeId) ?? (older.hidden ? timeline.lastElementChild : older);
  if (next instanceof HTMLElement) next.focus();
});
