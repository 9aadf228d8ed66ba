// Finds the changes that match the filters.

import { Problem, listChanges } from "./api.js";

/** @import { Filters } from "./filters.js" */
/** @import { Change, ChangePage, ChangeQuery } from "./shapes.js" */

/** @typedef {{ query: ChangeQuery, page: ChangePage }} Listing */

const LARGEST_PAGE = 200;

/**
 * One field takes a folder or an item. `under` finds what is in a folder, and `contentId` follows
 * an item through its moves, so both are asked, and the one that finds more is kept.
 * @param {Filters} filters
 * @returns {Promise<Listing | Problem>}
 */
export async function findChanges({ item, change, ...others }) {
  const query = { ...others, changeId: change, contentId: item };
  const inFolder = { ...query, contentId: undefined, under: item };
  const [page, below] = await Promise.all([
    listChanges(query),
    item === undefined ? undefined : listChanges(inFolder),
  ]);
  if (page instanceof Problem) return page;
  // An id has no folder once its item is gone.
  if (below instanceof Problem) return below.code === "not_found" ? { query, page } : below;
  return below && below.total > page.total ? { query: inFolder, page: below } : { query, page };
}

/**
 * Reads on from a listing's page, to the end or back to the change `oldest`.
 * @param {Listing} listing
 * @param {{ oldest?: string, limit?: number }} [extent]
 * @returns {Promise<ChangePage | Problem>}
 */
export async function readOn({ query, page }, { oldest = "", limit } = { limit: LARGEST_PAGE }) {
  const items = [...page.items];
  let cursor = page.nextCursor;
  // Ids sort by time.
  const isShort = () => items.length === 0 || items[items.length - 1].changeId > oldest;
  while (cursor !== undefined && isShort()) {
    const next = await listChanges({ ...query, cursor, limit });
    if (next instanceof Problem) return next;
    items.push(...next.items);
    cursor = next.nextCursor;
  }
  return { items, total: page.total, nextCursor: cursor };
}

/**
 * @param {ChangeQuery} query
 * @returns {Promise<Change[] | Problem>}
 */
export async function allChanges(query) {
  const page = await listChanges({ ...query, limit: LARGEST_PAGE });
  const all = page instanceof Problem ? page : await readOn({ query, page });
  return all instanceof Problem ? all : all.items;
}
