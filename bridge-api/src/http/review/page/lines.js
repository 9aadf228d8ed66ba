// Shows the lines that went and came. Signs, strike-through and underline say what the colours say.

import { compareLines, compareWords, pairLines, replacements } from "./compare.js";
import { button, element, fill, forScreenReaders } from "./dom.js";
import { FIRST_PAGE, paged, pagesOf } from "./pager.js";

/** @import { Run } from "./compare.js" */
/** @import { Place } from "./patch.js" */

/**
 * A line that went, one that came, or both, and the unchanged lines around them.
 * @typedef {{ heading?: string, lead?: string, went?: Run[], came?: Run[], tail?: string, kinds: string[] }} Row
 */

const SIDES = {
  del: { sign: "−", label: "Before: " },
  ins: { sign: "+", label: "After: " },
};
const ROWS_IN_A_PAGE = 200;
/** With more kinds of replacement than this, counting them says nothing. */
const MOST_KINDS = 12;
const LONGEST_KIND = 80;
/** Characters that leave no ink. A joiner is left alone, since it is part of an emoji or a script. */
const INVISIBLE = /(?![\t\u200d])[\p{Cc}\p{Cf}\u00a0]/gu;

/**
 * @param {string} before
 * @param {string} after
 */
export function shortView(before, after) {
  const [went, came] = [before, after].map((text) => whole(text));
  return element(
    "div",
    { class: "short" },
    before !== "" && line("del", went),
    after !== "" && line("ins", came),
  );
}

/**
 * @param {Place[]} places
 * @param {boolean} isComplete Only then are its replacements counted.
 */
export async function linesView(places, isComplete) {
  const rows = places.flatMap(rowsOf);
  const body = element("div", {});
  const show = async (/** @type {Row[]} */ some) =>
    fill(
      body,
      await paged(element("div", { class: "lines" }), pagesOf(some, rowView, ROWS_IN_A_PAGE)),
    );
  await show(rows);
  return element("div", {}, isComplete && tallyView(rows, show), body);
}

/**
 * @param {Place} place
 * @returns {Row[]}
 */
function rowsOf({ heading, before, after }) {
  const bothEnd = [before, after].every((text) => text === "" || text.endsWith("\n"));
  const [old, fresh] = [before, after].map((text) =>
    text === "" ? [] : (bothEnd ? text.slice(0, -1) : text).split("\n"),
  );
  /** @type {Row[]} */
  const rows = [];
  let lead;
  for (const block of compareLines(old, fresh)) {
    for (const pair of pairLines(block.before, block.after)) rows.push(rowOf(...pair));
    const [last, same] = [rows.at(-1), block.same.length > 0 ? block.same.join("\n") : undefined];
    if (last) last.tail = same;
    else lead = same;
  }
  return [{ kinds: [], ...rows.at(0), heading, lead }, ...rows.slice(1)];
}

/**
 * @param {string | undefined} before
 * @param {string | undefined} after
 * @returns {Row}
 */
function rowOf(before, after) {
  if (before === undefined) return { came: whole(after ?? ""), kinds: ["line added"] };
  if (after === undefined) return { went: whole(before), kinds: ["line removed"] };
  const [went, came] = compareWords(before, after);
  const kinds = replacements(went, came).map((kind) =>
    kind.length > LONGEST_KIND ? "rewritten" : kind,
  );
  return { went, came, kinds };
}

/**
 * Counts each replacement, so that one changed price shows among 200 changed names.
 * @param {Row[]} rows
 * @param {(some: Row[]) => void} show
 */
function tallyView(rows, show) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const kind of rows.flatMap((row) => row.kinds))
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  if (rows.length <= FIRST_PAGE || counts.size < 2 || counts.size > MOST_KINDS) return undefined;

  const buttons = [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([kind, count]) => {
      const toggle = () => {
        const isOn = own.ariaPressed !== "true";
        for (const each of buttons) each.ariaPressed = String(isOn && each === own);
        show(isOn ? rows.filter((row) => row.kinds.includes(kind)) : rows);
      };
      const own = button(
        { class: "small", "aria-pressed": "false" },
        toggle,
        `${count.toLocaleString()} × ${visible(kind)}`,
      );
      return own;
    });
  return element(
    "div",
    { class: "tally", role: "group", "aria-label": "Show only" },
    element("span", { class: "quiet" }, "Show only"),
    ...buttons,
  );
}

/** @param {Row} row */
function rowView({ heading, lead, went, came, tail }) {
  const context = (/** @type {string | undefined} */ text) =>
    text !== undefined && element("div", { class: "context" }, `${text}\n`);
  return element(
    "div",
    { class: "row" },
    heading !== undefined && element("div", { class: "place" }, heading),
    context(lead),
    went && line("del", went),
    came && line("ins", came),
    context(tail),
  );
}

/** @param {string} text */
function whole(text) {
  return [{ text, differs: false }];
}

/** @param {string} text */
function visible(text) {
  const code = (/** @type {string} */ character) =>
    character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return text.replace(INVISIBLE, (character) =>
    character === "\n" ? "↵\n" : `‹U+${code(character)}›`,
  );
}

/**
 * @param {"del" | "ins"} side
 * @param {Run[]} runs
 */
function line(side, runs) {
  const sign = element("span", { class: "sign", "aria-hidden": "true" }, SIDES[side].sign);
  const value = element("span", { class: "value" });
  for (const { text, differs } of runs)
    value.append(differs ? element("mark", {}, visible(text)) : text);
  return element(side, {}, sign, forScreenReaders(SIDES[side].label), value);
}
