// Decides what the page shows, and where the focus goes when that changes.

import { Problem, listChanges, serverInfo } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { currentFilters, isFiltered, showFilters, watchFilters } from "./filters.js";
import {
  noChangesYet,
  noMatches,
  notice,
  problemNotice,
  readOnlyNotice,
  readerNotice,
} from "./notices.js";
import { askForToken, showSignedIn, watchToken } from "./sign-in.js";
import { clearTimeline, findEntry, showTimeline } from "./timeline.js";
import { currentToken } from "./token.js";
import { offerUndo } from "./undo.js";
import { amount } from "./wording.js";

/** @import { Change, ServerInfo } from "./api.js" */

const review = byId("review", HTMLElement);
const identity = byId("identity", HTMLElement);
const title = byId("title", HTMLElement);
const count = byId("count", HTMLElement);
const filterForm = byId("filters", HTMLFormElement);
const notices = byId("notices", HTMLElement);

let latestLoad = 0;

async function load() {
  const thisLoad = ++latestLoad;
  const filters = currentFilters();
  const query = { caller: filters.caller, contentId: filters.item, changeId: filters.change };
  showFilters(filters);
  review.ariaBusy = "true";
  count.textContent = "Loading…";
  // With a CMS that hangs, the first answer may be long in coming.
  if (thisLoad === 1) review.hidden = false;

  const [about, page] = await Promise.all([serverInfo(), listChanges(query)]);
  if (thisLoad !== latestLoad) return;
  // server_info is in a toolset that may be off. The page can do without it.
  const info = about instanceof Problem ? undefined : about;
  review.ariaBusy = "false";
  count.textContent = "";
  showIdentity(info);
  clearTimeline();

  review.hidden = page instanceof Problem && page.code === "unauthenticated";
  if (review.hidden) return askForToken();
  showSignedIn();
  if (page instanceof Problem) {
    const isReader = page.code === "forbidden" && info?.role === "reader";
    filterForm.hidden = isReader || page.code === "unknown_tool";
    return fill(notices, isReader ? readerNotice() : problemNotice(page));
  }

  filterForm.hidden = false;
  const isEmpty = page.items.length === 0 && page.nextCursor === undefined;
  // The journal may answer while the CMS does not.
  const trouble = about instanceof Problem && about.code.startsWith("cms_") && problemNotice(about);
  const empty =
    isEmpty &&
    !trouble &&
    (isFiltered(filters) ? noMatches() : noChangesYet(info, Boolean(currentToken())));
  fill(notices, trouble, info?.readOnly && readOnlyNotice(), empty);
  const total = amount(page.total, isFiltered(filters) ? "matching change" : "change");
  count.textContent = page.total > 1 ? `${total}, newest first` : total;
  showTimeline(page, query, {
    unfolded: filters.change !== undefined,
    undo: info?.readOnly ? undefined : undo,
  });
}

/** @param {ServerInfo | undefined} info */
function showIdentity(info) {
  if (!info) return fill(identity);
  const repository = info.backend === "embedded" ? "the embedded repository" : info.backend;
  fill(identity, element("strong", {}, info.caller), `, ${info.role} on ${repository}`);
}

/** @param {Change} change */
async function undo(change) {
  const result = await offerUndo(change);
  if (!result) return;
  // Also after a failure, which may have left a part standing.
  await load();
  const isUndone = !(result instanceof Problem);
  if (isUndone) notices.prepend(notice("success", "The change was undone"));
  const entry = findEntry(isUndone ? result.changeId : undefined) ?? findEntry(change.changeId);
  if (isUndone) scrollTo(0, 0);
  (entry ?? title).focus();
}

/** For when what had the focus is about to go. */
async function loadAndFocusTitle() {
  await load();
  scrollTo(0, 0);
  title.focus();
}

byId("refresh", HTMLButtonElement).addEventListener("click", load);
watchFilters(({ byLink }) => (byLink ? loadAndFocusTitle() : load()));
watchToken(loadAndFocusTitle);
load();
