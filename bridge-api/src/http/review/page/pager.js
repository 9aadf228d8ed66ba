// A list that grows a page at a time, so that no length makes the page slow.

import { Problem } from "./api.js";
import { button, element, fill, setBusy } from "./dom.js";
import { problemNotice } from "./notices.js";

/** @typedef {{ parts: HTMLElement[], more?: string }} Page `more` names the button for the next. */

export const FIRST_PAGE = 10;

/**
 * @param {HTMLElement} list
 * @param {() => Promise<Page | Problem>} nextPage
 * @param {number} [atLeast] How many parts to show at first, if there are that many.
 */
export async function paged(list, nextPage, atLeast = 0) {
  const failure = element("div", { role: "alert" });
  const more = button({ class: "more" }, async () => {
    const first = (await grow())?.parts[0] ?? (more.hidden ? list : undefined);
    first?.setAttribute("tabindex", "-1");
    first?.focus();
  });

  async function grow() {
    setBusy(more, true);
    const page = await nextPage();
    setBusy(more, false);
    fill(failure, page instanceof Problem && problemNotice(page));
    more.textContent = page instanceof Problem ? "Try again" : (page.more ?? "");
    more.hidden = more.textContent === "";
    if (page instanceof Problem) return undefined;
    list.append(...page.parts);
    return page;
  }

  while ((await grow())?.more && list.childElementCount < atLeast);
  return element("div", { class: "paged" }, list, failure, more);
}

/**
 * Pages of what is loaded already.
 * @template T
 * @param {T[]} all
 * @param {(each: T) => HTMLElement | Promise<HTMLElement>} show
 * @param {number} [size] Of each page after the first, which is short.
 * @returns {() => Promise<Page>}
 */
export function pagesOf(all, show, size = 50) {
  let end = 0;
  return async () => {
    const some = all.slice(end, (end += end === 0 ? FIRST_PAGE : size));
    return {
      parts: await Promise.all(some.map(show)),
      more:
        end < all.length ? `Show more (${(all.length - end).toLocaleString()} left)` : undefined,
    };
  };
}
