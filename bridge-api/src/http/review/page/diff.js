// Shows a diff. Signs, strike-through and underline say what the colours say.

import { compareLines, compareWords } from "./compare.js";
import { element, forScreenReaders } from "./dom.js";
import { readPatch } from "./patch.js";
import { valueText } from "./values.js";

/** @import { Difference } from "./api.js" */
/** @import { Run } from "./compare.js" */

/** Values up to this length stand side by side. */
const SHORT_VALUE = 28;
const SIDES = {
  del: { sign: "−", label: "Before: " },
  ins: { sign: "+", label: "After: " },
};

/** @param {Difference[]} diff */
export function diffView(diff) {
  if (diff.length === 0)
    return element("p", { class: "no-diff quiet" }, "There are no values to show.");
  return element("dl", { class: "diff" }, ...diff.map(differenceView));
}

/** @param {Difference} difference */
function differenceView({ field, before, after, patch }) {
  const name = element("dt", {}, field === "Binary" ? "File contents" : field);
  return element(
    "div",
    {},
    name,
    patch === undefined ? valuesView(before, after) : patchView(patch),
  );
}

/**
 * @param {unknown} before
 * @param {unknown} after
 */
function valuesView(before, after) {
  const [old, fresh] = [valueText(before), valueText(after)];
  const isShort = [old, fresh].every((text) => text.length <= SHORT_VALUE && !text.includes("\n"));
  const lines = (/** @type {string} */ text) => (text === "" ? [] : text.split("\n"));
  if (!isShort) return element("dd", {}, ...linesView(lines(old), lines(fresh)));
  return element(
    "dd",
    { class: "short" },
    old !== "" && line("del", whole(old)),
    fresh !== "" && line("ins", whole(fresh)),
  );
}

/** @param {string} patch */
function patchView(patch) {
  const parts = readPatch(patch).flatMap(({ heading, before, after }) => {
    const looksTheSame = before.length > 0 && before.join("\n") === after.join("\n");
    const remark = looksTheSame && ": it differs in a line break, or in the part left out";
    return [element("div", { class: "place" }, heading, remark), ...linesView(before, after)];
  });
  return element("dd", {}, ...parts);
}

/**
 * @param {string[]} old
 * @param {string[]} fresh
 */
function linesView(old, fresh) {
  return compareLines(old, fresh).flatMap(({ before, after, same }) => {
    const [went, came] = [before.join("\n"), after.join("\n")];
    const isReplaced = before.length > 0 && after.length > 0;
    const [wentRuns, cameRuns] = isReplaced ? compareWords(went, came) : [whole(went), whole(came)];
    return [
      before.length > 0 && line("del", wentRuns),
      after.length > 0 && line("ins", cameRuns),
      same.length > 0 && element("div", { class: "context" }, `${same.join("\n")}\n`),
    ];
  });
}

/** @param {string} text */
function whole(text) {
  return [{ text, differs: false }];
}

/**
 * @param {"del" | "ins"} side
 * @param {Run[]} runs
 */
function line(side, runs) {
  const sign = element("span", { class: "sign", "aria-hidden": "true" }, SIDES[side].sign);
  const words = runs.map(({ text, differs }) => (differs ? element("mark", {}, text) : text));
  return element(
    side,
    {},
    sign,
    forScreenReaders(SIDES[side].label),
    element("span", { class: "value" }, ...words),
  );
}
