// A field's value as a line of text.

import { amount } from "./wording.js";

/** @import { Field } from "./shapes.js" */

const MIDNIGHT = /^(\d{4}-\d\d-\d\d)T00:00:00Z$/;

/**
 * @param {unknown} value
 * @param {Field} [field]
 * @returns {string} Empty for no value.
 */
export function valueText(value, field) {
  if (value === null || value === undefined) return "";
  const choice = field?.options?.find((option) => option.value === value);
  if (choice) return choice.text;
  if (typeof value === "string") return value.replace(MIDNIGHT, "$1");
  if (Array.isArray(value)) return value.map((each) => valueText(each, field)).join(", ");
  if (typeof value !== "object") return String(value);
  if ("sha256" in value && "size" in value) {
    return `${amount(Number(value.size), "byte")}, SHA-256 ${String(value.sha256).slice(0, 8)}…`;
  }
  if ("allow" in value && "deny" in value) {
    const [allow, deny] = [valueText(value.allow), valueText(value.deny)];
    return [allow && `allow ${allow}`, deny && `deny ${deny}`].filter(Boolean).join("; ");
  }
  // A reference. Outside the caller's roots it has no path.
  if ("id" in value) return "path" in value ? String(value.path) : `item ${value.id}`;
  return JSON.stringify(value);
}
