// Turns HTML into the words that a reader sees. It makes only text, so nothing can run or load.

import { CUT } from "./patch.js";

const TAG = /<!--[^]*?-->|<\/?[a-z](?:"[^"<]*"|'[^'<]*'|[^<>])*?>/gi;
const ENTITY = /&#?\w{1,32};/g;
const BLOCKS =
  /^(p|div|br|hr|h[1-6]|li|[uod]l|d[td]|tr|table|blockquote|pre|section|article|figure|figcaption)$/;
const EMBEDDED = /^(script|style|iframe|object|embed|video|audio|svg|form)$/;

/** The browser knows the thousands of named characters. It is only ever given one, never a tag. */
const entities = { createHTML: (/** @type {string} */ text) => text.match(ENTITY)?.[0] ?? "" };
const policy = Reflect.get(window, "trustedTypes")?.createPolicy("entities", entities) ?? entities;
/** @type {Map<string, string>} */
const characters = new Map();

/** @param {string} text */
export function hasTags(text) {
  return text.search(TAG) >= 0;
}

/**
 * All of `html` that is not words, to tell whether an edit touched it.
 * @param {string} html
 */
export function markupOf(html) {
  return [html.match(/^[^<]*>/), ...(html.match(TAG) ?? []), html.match(/<[^>]*$/)].join("");
}

/**
 * A line for each paragraph. Links show where they lead, and what is embedded is named.
 * @param {string} html All of a text, or a place in it, which may start or end inside a tag.
 */
export function readableText(html) {
  const inner = html
    .replace(new RegExp(`^${CUT}[^<]*>`), CUT)
    .replace(new RegExp(`<[a-z/][^>]*${CUT}$`, "i"), CUT);
  let link = "";
  const text = inner.replace(/[ \t\r\n]+/g, " ").replace(TAG, (tag) => {
    const [, slash, name = ""] = tag.toLowerCase().match(/^<(\/?)(\w+)/) ?? [];
    if (name === "a" && !slash) link = attribute(tag, "href");
    if (name === "a" && slash && link) return ` (${link})`;
    if (name === "img") return `[image: ${attribute(tag, "alt") || attribute(tag, "src")}]`;
    if (EMBEDDED.test(name)) return slash ? `[end of ${name}]` : `[${name}]`;
    if (name === "li" && !slash) return "\n• ";
    if (name === "td" || name === "th") return slash ? " | " : "";
    return BLOCKS.test(name) ? "\n" : "";
  });
  const lines = text.split("\n").map((line) => line.trim().replace(ENTITY, character));
  return lines.filter(Boolean).join("\n");
}

/**
 * @param {string} tag
 * @param {string} name
 */
function attribute(tag, name) {
  const found = tag.match(new RegExp(`\\s${name} ?= ?(?:"([^"]*)"|'([^']*)'|([^\\s>]*))`, "i"));
  return found?.slice(1).join("") ?? "";
}

/** @param {string} entity */
function character(entity) {
  const parse = () => new DOMParser().parseFromString(policy.createHTML(entity), "text/html");
  const text = characters.get(entity) ?? (parse().body.textContent || " ");
  characters.set(entity, text);
  return text;
}
