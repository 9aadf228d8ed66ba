// Content types, each asked for once. They give a choice its text, and tell rich text from plain.

import { Problem, getContentType } from "./api.js";

/** @type {Map<string, ReturnType<typeof getContentType>>} */
const asked = new Map();

/**
 * Gives nothing if the type cannot be read. Values are then shown as they are stored.
 * @param {string} name
 */
export async function contentType(name) {
  if (!asked.has(name)) asked.set(name, getContentType(name));
  const type = await asked.get(name);
  if (!(type instanceof Problem)) return type;
  asked.delete(name);
  return undefined;
}
