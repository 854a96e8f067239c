// Building elements. Strings only ever become text nodes, so nothing in a sheet can become markup.

/**
 * @typedef {Record<"address" | "search" | "feed-name" | "show-hidden" | "show-labels", HTMLInputElement>
 *   & Record<"undo" | "redo" | "save" | "approve" | "feed-create", HTMLButtonElement>
 *   & Record<"zoom" | "no-table", HTMLSelectElement>
 *   & Record<"feed-text", HTMLTextAreaElement>
 *   & Record<"help" | "feed-dialog", HTMLDialogElement>} Controls
 */

/** @type {<Id extends string>(id: Id) => Id extends keyof Controls ? Controls[Id] : HTMLElement} */
export const byId = (id) => /** @type {never} */ (document.getElementById(id));

/**
 * h("button.primary", { onclick }, "Save"). Keys with a hyphen are attributes, the others properties.
 * @param {string} selector
 * @param {Record<string, unknown>} [given]
 */
export function h(selector, given = {}, ...children) {
  const { style, ...properties } = given;
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  Object.assign(element.style, style);
  fill(element, ...children);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) element.setAttribute(key, String(value));
    else element[key] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** @returns {HTMLSelectElement} */
export function choice(options, value, properties) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return /** @type {HTMLSelectElement} */ (h("select", { ...properties, value }, items.map(([key, text]) => h("option", { value: key }, text))));
}

export const keyed = (selector, text, key, onclick) => h(selector, { onclick: () => onclick() }, text, " ", h("kbd", {}, key));
export const chip = (text, tone = "plain", title = "") => h(`span.chip.${tone}`, { title }, text);
export const percent = (share) => `${Math.floor(share * 100)}%`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const confidenceTone = (share) => (share < 0.5 ? "bad" : share < 0.8 ? "warn" : "good");

export function showError(error) {
  const alert = byId("alert");
  const dismiss = h("button.quiet", { onclick: clearError, "aria-label": "Dismiss" }, "✕");
  fill(alert, h("span", {}, error.message), dismiss);
  alert.hidden = false;
}

export function clearError() {
  byId("alert").hidden = true;
}
