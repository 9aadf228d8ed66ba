// Shows a diff: a row for each field, with what went and what came.

import { contentType } from "./content-types.js";
import { element } from "./dom.js";
import { linesView, shortView } from "./lines.js";
import { readPatch } from "./patch.js";
import { hasTags, markupOf, readableText } from "./rich-text.js";
import { valueText } from "./values.js";

/** @import { Place } from "./patch.js" */
/** @import { Difference, Field } from "./shapes.js" */

/** Values up to this length stand side by side. */
const SHORT_VALUE = 28;
/** Markup that would run on the site, and leaves no trace in the words. */
const HANDLER = /[\s"'/]on\w+\s*=/i;

/**
 * @param {{ diff: Difference[], type: string, path: string }} step
 * @param {{ isWhole: boolean }} [source]
 */
export async function diffView({ diff, type, path }, { isWhole } = { isWhole: false }) {
  if (diff.length === 0)
    return element("p", { class: "no-diff quiet" }, "There are no values to show.");
  const fields = (await contentType(type))?.fields;
  const rows = diff.map(async (difference) => {
    const { field: name, before, after, patch, shortened, extracted } = difference;
    const field = fields?.find((each) => each.name === name);
    const places =
      patch === undefined
        ? [{ before: valueText(before, field), after: valueText(after, field) }]
        : readPatch(patch, isWhole && !shortened);
    const view = isHtml(places, name, field, path)
      ? await richView(places, !shortened)
      : [await plainView(places, !shortened)];
    return element(
      "div",
      {},
      element("dt", {}, name === "Binary" ? "File contents" : name),
      element(
        "dd",
        {},
        ...view,
        extracted &&
          element(
            "p",
            { class: "shortened" },
            "This is the document's text. Its pictures and formatting may differ too.",
          ),
        shortened &&
          element("p", { class: "shortened" }, "This is shortened: some changes are not shown."),
      ),
    );
  });
  return element("dl", { class: "diff" }, ...(await Promise.all(rows)));
}

/**
 * @param {Place[]} places
 * @param {string} name
 * @param {Field | undefined} field
 * @param {string} path
 */
function isHtml(places, name, field, path) {
  if (name === "Binary") return /\.html?$/i.test(path) && places[0]?.heading !== undefined;
  // Some types keep HTML in a field for plain text.
  const isTagged = places.some(({ before, after }) => hasTags(before) || hasTags(after));
  return field?.kind === "rich_text" || (field?.kind === "long_text" && isTagged);
}

/**
 * @param {Place[]} places
 * @param {boolean} isComplete
 */
function plainView(places, isComplete) {
  const [{ heading, before, after } = { before: "", after: "" }] = places;
  const isShort = [before, after].every(
    (text) => text.length <= SHORT_VALUE && !text.includes("\n"),
  );
  return isShort && heading === undefined
    ? shortView(before, after)
    : linesView(places, isComplete);
}

/**
 * The words, and then the markup, which is unfolded if more than the words changed.
 * @param {Place[]} places
 * @param {boolean} isComplete
 */
async function richView(places, isComplete) {
  const read = places.map((place) => ({
    ...place,
    before: readableText(place.before),
    after: readableText(place.after),
  }));
  const changed = read.filter(({ before, after }) => before !== after || before === "");
  // A text that is new or gone differs in all of its markup, which needs no pointing out.
  const isTelling = (/** @type {Place} */ { before, after }) =>
    before && after ? markupOf(before) !== markupOf(after) : HANDLER.test(markupOf(after));
  const isMarkupChanged = changed.length < places.length || places.some(isTelling);
  const label = element("summary", {}, isMarkupChanged ? "Markup, which also differs" : "Markup");
  const markup = element(
    "details",
    { class: "markup" },
    label,
    await linesView(places, isComplete),
  );
  markup.open = isMarkupChanged;
  const words =
    changed.length > 0
      ? await linesView(changed, isComplete)
      : element("p", { class: "quiet" }, "It reads the same.");
  return [element("div", { class: "readable" }, words), markup];
}
