// A place is what the page shows, and its address: { sheet or workbook, cell }, { feed } or { family, relation }.

import { h } from "./dom.js";

const KEYS = ["sheet", "workbook", "cell", "feed", "family", "relation", "member", "entry", "spot"];

export const addressOf = (place) => `/?${new URLSearchParams(KEYS.filter((key) => place[key]).map((key) => [key, place[key]]))}`;

export function placeInAddress() {
  return Object.fromEntries([...new URLSearchParams(location.search)].filter(([key, value]) => value && KEYS.includes(key)));
}

/** Asks main.js to go there. */
export const visit = (place) => dispatchEvent(new CustomEvent("visit", { detail: place }));

/** A real link, so that it can be opened in another tab. */
export function link(selector, place, properties, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(place);
  };
  return h(selector, { ...properties, href: addressOf(place), onclick }, ...children);
}

/** Never cut short, since one month's file may differ from the next anywhere. It breaks between its words. */
export function fileName(path) {
  const start = path.lastIndexOf("/") + 1;
  const words = (text) => text.split(/(?<=[_/])/).flatMap((word) => [word, h("wbr")]);
  return h("bdi.path", {}, start > 0 && h("span", {}, words(path.slice(0, start))), words(path.slice(start)));
}
