// Decides what the page shows, and where the focus goes when that changes.

import { Problem, listChanges, serverInfo } from "./api.js";
import { byId, element, fill } from "./dom.js";
import {
  currentFilters,
  isFiltered,
  showFilters,
  suggestCallers,
  watchFilters,
} from "./filters.js";
import { findChanges, readOn } from "./listing.js";
import {
  noChangesYet,
  noMatches,
  problemNotice,
  readOnlyNotice,
  readerNotice,
  waitingNotice,
} from "./notices.js";
import { takeKeyFromAddress, token } from "./secrets.js";
import { clearSelection, showSelection } from "./selection.js";
import { askForToken, finishSignIn, showSignedIn, watchToken } from "./sign-in.js";
import { clearTimeline, oldestShown, showTimeline } from "./timeline.js";
import { amount } from "./wording.js";

/** @import { View } from "./actions.js" */
/** @import { ServerInfo } from "./shapes.js" */

const review = byId("review", HTMLElement);
const identity = byId("identity", HTMLElement);
const title = byId("title", HTMLElement);
const count = byId("count", HTMLElement);
const filterForm = byId("filters", HTMLFormElement);
const notices = byId("notices", HTMLElement);

let latestLoad = 0;

/**
 * @param {{ inPlace?: boolean, touched?: string[] }} [how] In place, the list keeps its length and
 *   its position. With `touched`, other entries are drawn again only if the list says they changed.
 */
async function load({ inPlace = false, touched } = {}) {
  const thisLoad = ++latestLoad;
  const isLatest = () => thisLoad === latestLoad;
  const filters = currentFilters();
  if (!inPlace) {
    showFilters(filters);
    clearSelection();
    count.textContent = "Loading…";
  }
  review.ariaBusy = "true";
  // With a CMS that hangs, the first answer may be long in coming.
  if (thisLoad === 1) review.hidden = false;

  const [about, listing, proposals] = await Promise.all([
    serverInfo(),
    findChanges(filters),
    listChanges({ status: "proposed", limit: 1 }),
  ]);
  const oldest = inPlace ? oldestShown() : undefined;
  const page =
    listing instanceof Problem
      ? listing
      : oldest
        ? await readOn(listing, { oldest })
        : listing.page;
  if (!isLatest()) return;
  // server_info is in a toolset that may be off. The page can do without it.
  const info = about instanceof Problem ? undefined : about;
  showIdentity(info);
  if (listing instanceof Problem) return showProblem(listing, info);
  if (page instanceof Problem) return showProblem(page, info);

  /** @type {View} */
  const view = {
    info,
    filters,
    refresh: (changeIds) => load({ inPlace: true, touched: changeIds }),
  };
  const waiting = proposals instanceof Problem ? 0 : proposals.total;
  // The journal may answer while the CMS does not.
  const trouble = about instanceof Problem && about.code.startsWith("cms_") && problemNotice(about);
  const isEmpty = page.items.length === 0 && page.nextCursor === undefined && !trouble;
  const showFrame = () => {
    review.hidden = filterForm.hidden = false;
    showSignedIn();
    fill(
      notices,
      trouble,
      info?.readOnly && readOnlyNotice(),
      waiting > 0 && filters.status !== "proposed" && !filters.change && waitingNotice(waiting),
      isEmpty && (isFiltered(filters) ? noMatches() : noChangesYet(info, Boolean(token.get()))),
    );
    const total = amount(page.total, isFiltered(filters) ? "matching change" : "change");
    count.textContent = page.total > 1 ? `${total}, newest first` : total;
    showSelection({ query: listing.query, page }, view);
    review.ariaBusy = "false";
  };
  await showTimeline({ query: listing.query, page }, view, {
    inPlace,
    touched,
    isLatest,
    showFrame,
  });
  if (!inPlace) suggestCallers();
}

/**
 * @param {Problem} problem
 * @param {ServerInfo | undefined} info
 */
function showProblem(problem, info) {
  review.ariaBusy = "false";
  count.textContent = "";
  clearTimeline();
  clearSelection();
  review.hidden = problem.code === "unauthenticated";
  if (review.hidden) return askForToken(problem.message);
  showSignedIn();
  const isReader = problem.code === "forbidden" && info?.role === "reader";
  filterForm.hidden = isReader || problem.code === "unknown_tool";
  fill(notices, isReader ? readerNotice() : problemNotice(problem));
}

/** @param {ServerInfo | undefined} info */
function showIdentity(info) {
  if (!info) return fill(identity);
  const repository = info.backend === "embedded" ? "the embedded repository" : info.backend;
  fill(identity, element("strong", {}, info.caller), `, ${info.role} on ${repository}`);
}

/** For when what had the focus is about to go. */
async function loadAndFocusTitle() {
  await load();
  scrollTo(0, 0);
  title.focus();
}

takeKeyFromAddress();
addEventListener("hashchange", takeKeyFromAddress);
byId("refresh", HTMLButtonElement).addEventListener("click", () => load({ inPlace: true }));
addEventListener("change-ended", () => load({ inPlace: true }));
watchFilters(({ byLink }) => (byLink ? loadAndFocusTitle() : load()));
watchToken(loadAndFocusTitle);
finishSignIn().then(() => load());
