// The list of changes, under a heading for each day, a page at a time.

import { Problem, listChanges } from "./api.js";
import { changeView } from "./change.js";
import { byId, element, fill, isBusy, setBusy } from "./dom.js";
import { problemNotice } from "./notices.js";
import { day } from "./wording.js";

/** @import { View } from "./actions.js" */
/** @import { Listing } from "./listing.js" */
/** @import { Change, ChangeQuery } from "./shapes.js" */

/** @typedef {{ change: Change, card: HTMLElement }} Entry */

const timeline = byId("timeline", HTMLElement);
const older = byId("older", HTMLButtonElement);
const olderFailure = byId("older-failure", HTMLElement);

/** @type {{ query: ChangeQuery, view: View, entries: Entry[], cursor?: string } | undefined} */
let shown;

export function clearTimeline() {
  shown = undefined;
  draw();
}

export function oldestShown() {
  return shown?.entries.at(-1)?.change.changeId;
}

/**
 * Makes all entries first and then shows them at once, so that nothing moves under the reader.
 * @param {Listing} listing
 * @param {View} view
 * @param {{ inPlace: boolean, touched?: string[], isLatest: () => boolean, showFrame: () => void }} how
 */
export async function showTimeline(
  { query, page },
  view,
  { inPlace, touched, isLatest, showFrame },
) {
  const untouched = shown?.entries.filter(
    ({ change }) => touched && !touched.includes(change.changeId),
  );
  const kept = new Map(untouched?.map((entry) => [JSON.stringify(entry.change), entry]));
  const entries = await Promise.all(
    page.items.map((change) => kept.get(JSON.stringify(change)) ?? entryOf(change, view)),
  );
  if (!isLatest()) return;

  const returnToPlace = inPlace && rememberPlace();
  shown = { query, view, entries, cursor: page.nextCursor };
  showFrame();
  draw();
  if (returnToPlace) returnToPlace();
}

/**
 * @param {Change} change
 * @param {View} view
 */
async function entryOf(change, view) {
  return { change, card: await changeView(change, view) };
}

function draw() {
  const days = shown?.entries.map(({ change }) => day(change.at)) ?? [];
  const parts = shown?.entries.flatMap(({ card }, index) =>
    days[index] === days[index - 1] ? [card] : [element("h2", { class: "day" }, days[index]), card],
  );
  fill(timeline, ...(parts ?? []));
  fill(olderFailure);
  older.hidden = shown?.cursor === undefined;
  setBusy(older, false);
}

/** Gives a function that puts the focus and the scroll position back, once the list is redrawn. */
function rememberPlace() {
  const focused = document.activeElement;
  // The step and the entry that hold the focus, which keep their ids when they are made again.
  const holders = [focused?.closest("#timeline li[id]"), focused?.closest("#timeline article")];
  const isInSight = (/** @type {Element} */ part) => {
    const { top, bottom } = part.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const parts = [...holders, ...timeline.querySelectorAll("article")].flatMap((part) => part ?? []);
  const anchors = scrollY > 0 ? parts.filter(isInSight) : [];
  const tops = anchors.map((part) => ({ id: part.id, top: part.getBoundingClientRect().top }));

  return () => {
    const anchor = tops.find(({ id }) => document.getElementById(id));
    if (anchor) scrollBy(0, byId(anchor.id, HTMLElement).getBoundingClientRect().top - anchor.top);
    if (focused === document.body || document.activeElement !== document.body) return;
    const heirs = [focused, ...holders.map((part) => part && document.getElementById(part.id))];
    const heir = heirs.find((part) => part?.isConnected) ?? byId("title", HTMLElement);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  };
}

older.addEventListener("click", async () => {
  const list = shown;
  if (!list || isBusy(older)) return;
  setBusy(older, true);
  const page = await listChanges({ ...list.query, cursor: list.cursor });
  const changes = page instanceof Problem ? [] : page.items;
  const entries = await Promise.all(changes.map((change) => entryOf(change, list.view)));
  if (list !== shown) return;
  setBusy(older, false);
  if (page instanceof Problem) return fill(olderFailure, problemNotice(page));

  list.entries.push(...entries);
  list.cursor = page.nextCursor;
  draw();
  // A page is empty where the caller may see none of its changes.
  (entries[0]?.card ?? (older.hidden ? list.entries.at(-1)?.card : older))?.focus();
});
