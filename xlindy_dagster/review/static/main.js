// Goes from place to place, and holds what outlives one: the queue and the state of the warehouse.

import { call } from "./api.js";
import { byId, chip, clearError, counted, fill, h, showError } from "./dom.js";
import { dropDraft } from "./drafts.js";
import { EntryBar } from "./entry_bar.js";
import { listenForKeys } from "./keys.js";
import { Lists } from "./lists.js";
import { addressOf, fileName, placeInAddress } from "./places.js";
import { placeOf, Queue } from "./queue.js";
import { fromA1 } from "./ranges.js";
import { SheetView } from "./sheet_view.js";
import { StripView } from "./strip_view.js";

const [SOON, LATER] = [300, 3000];

const queue = new Queue();
const lists = new Lists(queue);
let turn = Promise.resolve();
let shown = {};
let stamp = null;
let stampAtPreparing = null;
let timer = 0;

/** Moves and decisions happen in the order of their keys, however fast those come. */
const inOrder = (work) => (given) => {
  turn = turn.then(() => work(given)).catch(showError);
};

const app = {
  sheet: null,
  strip: null,
  bar: null,
  isLeaving: false,
  step: inOrder(async (direction) => {
    await finishEditing();
    const place = await queue.step(direction);
    if (place) await go(place);
  }),
  within: inOrder((direction) => queue.isListed && go(queue.stepWithin(direction))),
  approve: inOrder(() => app.sheet?.controls.approve()),
  approveAll: inOrder(approveAll),
  acknowledge: inOrder(() => app.bar.acknowledge()),
  withdraw: inOrder(() => app.bar.withdraw()),
  // The entry comes along, so that N goes on from it.
  showReport: inOrder(() => app.sheet?.report && go({ ...app.sheet.report, entry: queue.active?.id, spot: queue.spot?.id })),
};
const show = (range) => range && app.sheet?.input.show(fromA1(range));
app.bar = new EntryBar(queue, { next: () => app.step(1), within: app.within, approveAll: app.approveAll, show });

async function approveAll() {
  const { active, isListed } = queue;
  if (!isListed || !active.endsWithApproval || !(await app.sheet?.controls.approve())) return;
  const others = new Map(active.places.map(({ sheet, version }) => [sheet, { sheet, version }]));
  others.delete(app.sheet.session.sheet.id);
  await call("approve_all", { sheets: [...others.values()] }).finally(() => queue.decided());
}

/** A name that is still being typed is an edit too. */
async function finishEditing() {
  if (!app.sheet?.session.current) return;
  if (byId("tables").contains(document.activeElement)) app.sheet.focus();
  await app.sheet.session.idle;
}

/** `from` is "link", "history" or "change", which opens the same sheet anew and says `notice`. */
async function go(place, from = "link", notice = "") {
  await finishEditing();
  const session = app.sheet?.session;
  const isSameSheet = from !== "change" && session && place.sheet === session.sheet.id;
  const isAbandoning = from !== "change" && !isSameSheet && session?.isDirty;
  if (isAbandoning && !confirm("Leave this sheet without saving your edits?")) {
    if (from === "history") history.pushState(null, "", addressOf(shown));
    return;
  }
  app.isLeaving = !isSameSheet;
  try {
    if (!isSameSheet) await open(place, notice);
  } catch (error) {
    if (from === "link" && !place.entry) throw error;
    showNote("This cannot be opened", error.message);
  } finally {
    app.isLeaving = false;
  }
  if (isAbandoning) dropDraft(session.sheet.id);
  shown = app.sheet ? { ...place, workbook: null, sheet: app.sheet.session.sheet.id } : place;
  if (from === "link") history.pushState(null, "", addressOf(shown));
  lists.follow(shown);
  queue.follow(shown);
  showStatus();
  app.sheet?.showCell(place.cell ?? queue.spot?.cell);
  app.sheet?.session.idle.then(prepareNext);
  if (!app.sheet) prepareNext();
}

async function open(place, notice) {
  if (place.sheet || place.workbook) {
    const sheet = await call("open", place.sheet ? { sheet: place.sheet, version: place.version } : { workbook: place.workbook });
    showView("sheet", sheet.path, fileName(sheet.path), h("i", {}, "›"), h("bdi", {}, sheet.name));
    app.sheet = new SheetView(sheet, notice);
    if (stamp !== stampAtPreparing) app.sheet.session.idle.then(() => app.sheet?.session.refreshSurroundings()).catch(() => {});
    app.sheet.session.on("selection", () => app.bar.question?.followCursor(app.sheet.session.cursor));
    app.sheet.session.on("saved", () => queue.decided());
    app.sheet.session.on("outdated", () => reopen(sheet.id, app.sheet.session.outdatedBy));
  } else if (place.feed || place.family) {
    const strip = new StripView(place);
    await strip.load();
    showView("strip", strip.strip.name, place.feed ? chip("Feed", "info") : chip("Family"), " ", fileName(strip.strip.name));
    app.strip = strip;
    strip.draw();
    strip.focus();
  } else if (place.entry) {
    const { path } = queue.entries.find((entry) => entry.id === place.entry)?.places[0] ?? {};
    showNote("There is no sheet to show", "Mend the cause and ingest again, or acknowledge it.", path);
  } else {
    showEnd();
  }
}

const reopen = (sheet, notice) => inOrder(() => sheet === shown.sheet && go({ sheet }, "change", notice))();

function showView(name, title, ...heading) {
  clearError();
  app.sheet?.close();
  if (app.strip) app.strip.isOpen = false;
  app.sheet = app.strip = null;
  document.body.dataset.view = name;
  document.body.toggleAttribute("data-busy", false);
  document.title = [title, "XLIndy review"].filter(Boolean).join(" · ");
  fill(byId("place"), ...heading);
  for (const id of ["state", "strip"]) fill(byId(id));
}

function showNote(heading, text, path = "") {
  showView("note", path, path && fileName(path));
  fill(byId("note"), h("h2", {}, heading), h("p", {}, text));
}

function showEnd() {
  if (!queue.answer?.hasWarehouse) {
    showNote("Nothing to review yet", "Run `xlindy ingest FOLDER`, or drop a workbook where `xlindy up` is watching. What needs you will appear here.");
    return;
  }
  showNote("The queue is done", "Nothing needs you. What a new file raises will appear here.");
  const browse = (name, text) => h("button", { onclick: () => lists.choose(name) }, text);
  byId("note").prepend(h("div.tick", {}, "✓"));
  byId("note").append(browse("reports", "See families and feeds"), " ", browse("sheets", "See all sheets"));
}

function prepareNext() {
  stampAtPreparing = stamp;
  const remaining = queue.isListed ? queue.active.places.find((place) => place.sheet !== shown.sheet) : null;
  const ahead = queue.entries.slice(queue.entries.findIndex((entry) => entry.id === queue.active?.id) + 1);
  // Approving this sheet takes its other entries off too.
  const next = ahead.flatMap((entry) => entry.places).find((place) => place.sheet && place.sheet !== shown.sheet);
  const versions = new Map([remaining, next].filter((place) => place?.sheet).map((place) => [place.sheet, place.version]));
  for (const [sheet, version] of versions) call("prepare", { sheet, version }).catch(() => {});
}

/** A save is on disk at once. The warehouse follows, as soon as nobody else holds it. */
function showStatus() {
  const { state, message, workbooks } = queue.status;
  const texts = {
    working: "Saved. Updating the warehouse…",
    waiting: "Saved. The warehouse is busy, and is updated once it is free.",
    done: workbooks ? `Saved. ${counted(workbooks, "workbook")} updated.` : "Saved.",
    failed: "Saved, but the warehouse is not updated.",
  };
  const status = byId("status");
  if (state === "failed" && status.className !== state) showError(new Error(message));
  Object.assign(status, { textContent: texts[state] ?? "", title: message ?? "", className: state });
}

function pollIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    pollIn(LATER);
    if (!document.hidden) queue.refresh().catch(() => {});
  }, delay);
}

queue.addEventListener("answer", () => {
  showStatus();
  pollIn(["working", "waiting"].includes(queue.status.state) ? SOON : LATER);
  const now = queue.answer.stamp ?? "none";
  if (stamp === now || (stamp !== null && !queue.answer.isFresh)) return;
  const isFirst = stamp === null;
  stamp = now;
  if (isFirst) return;
  Promise.all([lists.refresh(), app.strip?.refresh(), app.sheet?.session.refreshSurroundings()]).catch(() => {});
  // The page may be up before the first ingest, or before the workbook that a link names has landed.
  if (document.body.dataset.view === "note" && !shown.entry) inOrder(() => app.sheet || app.strip || start())();
});

async function start() {
  const asked = placeInAddress();
  const listing = queue.refresh();
  if (asked.sheet || asked.workbook) {
    await go(asked, "history");
    await listing.then(() => queue.refresh()).catch(showError);
    if (app.sheet?.hasSelected === false && queue.spot?.cell) app.sheet.showCell(queue.spot.cell);
    return;
  }
  try {
    await listing;
  } catch (error) {
    stamp = "unread";
    return showNote("The warehouse cannot be read now", error.message);
  }
  const isGone = asked.entry && !asked.feed && !queue.entries.some((entry) => entry.id === asked.entry);
  const first = queue.entries[0] ? placeOf(queue.entries[0]) : {};
  await go(Object.keys(asked).length && !isGone ? asked : first, "history");
  history.replaceState(null, "", addressOf(shown));
}

byId("approve").onclick = () => {
  app.sheet.focus();
  app.approve();
};
byId("show-report").onclick = app.showReport;
byId("toggle-queue").onclick = () => document.body.classList.toggle("without-queue");
byId("show-help").onclick = () => byId("help").showModal();
byId("close-help").onclick = () => byId("help").close();
byId("splitter").onpointerdown = ({ pointerId }) => {
  const target = byId("splitter");
  target.setPointerCapture(pointerId);
  target.onpointermove = ({ clientX }) => document.body.style.setProperty("--side", `${innerWidth - clientX}px`);
  target.onpointerup = () => {
    target.onpointermove = null;
  };
};
listenForKeys(app);
addEventListener("visit", inOrder((event) => go(event.detail)));
addEventListener("popstate", () => inOrder((place) => go(place, "history"))(placeInAddress()));
addEventListener("beforeunload", (event) => {
  const session = app.sheet?.session;
  if (session?.isDirty || (session?.current && session.busy) || document.querySelector("[data-is-typing]")) event.preventDefault();
});
addEventListener("focus", () => pollIn(0));
pollIn(LATER);
inOrder(start)();
