// Which key does what. A key that is not here reaches the browser.

import { byId } from "./dom.js";

const FIELDS = "input:not([type=radio], [type=checkbox]), select, textarea";

/** `app` is main.js's: the open sheet or strip, and the actions on the queue. */
export function listenForKeys(app) {
  addEventListener("keydown", (event) => {
    const action = !event.defaultPrevented && !document.querySelector("dialog[open]") && actionFor(event, app);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function actionFor(event, app) {
  const { sheet, strip } = app;
  const key = event.key?.toLowerCase();
  // Some layouts type [ and ] with AltGr, which arrives as Ctrl and Alt, or with Option.
  const isCtrl = (event.ctrlKey || event.metaKey) && !event.altKey;
  if (isCtrl && key === "s") return sheet && (() => sheet.controls.save());
  if (key === "escape") return () => (sheet ?? strip)?.focus();
  if (event.target.matches(FIELDS) || (event.altKey && !"[]".includes(key))) return null;
  if (isCtrl) return sheet && { z: () => sheet.session.travel(event.shiftKey ? 1 : -1), y: () => sheet.session.travel(1) }[key];
  // A key that is held down must not approve one sheet after another.
  const once = (action) => () => event.repeat || action();
  const anywhere = {
    n: () => app.step(1),
    p: () => app.step(-1),
    "]": () => app.within(1),
    "[": () => app.within(-1),
    a: once(event.shiftKey ? app.approveAll : app.approve),
    k: once(event.shiftKey ? app.withdraw : app.acknowledge),
    h: () => app.bar.question?.focus(),
    "/": () => {
      document.body.classList.remove("without-queue");
      byId("search").select();
      byId("search").focus();
    },
    "?": () => byId("help").showModal(),
  };
  if (anywhere[key] || app.isLeaving) return anywhere[key];
  return sheet ? onSheet(app, key) : strip && onStrip(strip, key);
}

function onSheet(app, key) {
  const { sheet } = app;
  const { controls } = sheet;
  if (/^[1-7]$/.test(key)) return () => controls.label(key - 1);
  return {
    t: () => controls.draw(),
    delete: () => controls.deleteTable(),
    backspace: () => controls.deleteTable(),
    g: () => {
      byId("address").focus();
      byId("address").select();
    },
    c: () => sheet.renameColumn(),
    r: () => sheet.tables.toggleAllRows(),
    f: () => controls.toggleScope(),
    s: app.showReport,
  }[key];
}

function onStrip(strip, key) {
  return { m: () => strip.makeFeed(), c: () => strip.home.querySelector("[data-key=column]").focus() }[key];
}
