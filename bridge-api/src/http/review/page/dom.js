// Builds elements. A string only ever becomes a text node, so content cannot become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${kind.name} #${id}.`);
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} pressed
 * @param {Child[]} children
 */
export function button(attributes, pressed, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", () => isBusy(made) || pressed());
  return made;
}

/** @param {string} text */
export function forScreenReaders(text) {
  return element("span", { class: "unseen" }, text);
}

/**
 * Unlike `disabled`, this leaves the focus where it is.
 * @param {HTMLButtonElement} control
 * @param {boolean} busy
 */
export function setBusy(control, busy) {
  control.ariaDisabled = String(busy);
}

/** @param {HTMLButtonElement} control */
export function isBusy(control) {
  return control.ariaDisabled === "true";
}
