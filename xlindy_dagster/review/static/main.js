// Opens sheets, and holds what outlives one: the queue, the keys, the tabs and the state of the warehouse.

import { call } from "./api.js";
import { ComparePanel } from "./compare_panel.js";
import { Controls } from "./controls.js";
import { byId, clearError, counted, fill, showError } from "./dom.js";
import { Grid } from "./grid.js";
import { GridInput } from "./grid_input.js";
import { connectInfoPanels } from "./info_panels.js";
import { Queue } from "./queue.js";
import { fromA1 } from "./ranges.js";
import { Session } from "./session.js";
import { TablePanel } from "./table_panel.js";

const queue = new Queue(openSheet, () => call("apply").then(watchWarehouse).catch(showError));
const tabs = [...document.querySelector("[role=tablist]").querySelectorAll("button")];
let open = null;
let latestAsk = null;
let statusTimer = null;

async function openSheet(place, { isNewEntry = true } = {}) {
  if (open?.session.isDirty && !confirm("Leave this sheet without saving your edits?")) return;
  const ask = {};
  latestAsk = ask;
  const sheet = await call("open", place).catch((error) => (open ? showError(error) : welcome("This cannot be opened", error.message)));
  if (!sheet || ask !== latestAsk) return;
  clearError();
  open?.session.close();
  if (byId("status").className === "done") fill(byId("status"));
  if (isNewEntry) history.pushState(null, "", `/?${new URLSearchParams({ sheet: sheet.id })}`);
  document.body.classList.add("has-sheet");
  const session = new Session(sheet);
  const grid = new Grid(session, byId("grid-home"));
  const input = new GridInput(grid);
  const controls = new Controls(session, grid, input, openSheet);
  open = { session, controls, compare: new ComparePanel(session, input), tables: new TablePanel(session, input) };
  connectInfoPanels(session, input);
  session.on("saved", watchWarehouse);
  queue.markOpen(sheet.id);
  showTab(tabs.find((tab) => tab.ariaSelected === "true"));
  grid.element.focus();
  session.inTurn(async () => {
    await session.loadSaved();
    if (!session.isOpen) return;
    controls.followSavedScope();
    const first = session.current.tables[0] && fromA1(session.current.tables[0].range);
    if (first && !grid.element.scrollTop && !grid.element.scrollLeft) grid.reveal({ row: first.top, col: first.left }, 100);
  });
}

function welcome(heading, text) {
  fill(byId("welcome").firstChild, heading);
  fill(byId("welcome").lastChild, text);
}

function showTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  if (!byId("compare").hidden) open?.compare.open();
}

/** A save is on disk at once. The warehouse follows, as soon as nobody else holds it. */
async function watchWarehouse() {
  clearTimeout(statusTimer);
  const { state, message, workbooks } = await call("status").catch((error) => ({ state: "failed", message: error.message }));
  const texts = {
    working: "Saved. Updating the warehouse…",
    waiting: "Saved. The warehouse is busy, and is updated once it is free.",
    done: `Saved. ${counted(workbooks ?? 0, "workbook")} updated.`,
    failed: "Saved, but the warehouse is not updated.",
  };
  Object.assign(byId("status"), { textContent: texts[state] ?? "", title: message ?? "", className: state });
  if (state === "working" || state === "waiting") statusTimer = setTimeout(watchWarehouse, 400);
  else if (state === "failed") showError(new Error(message));
  else await Promise.all([queue.refresh(), open?.session.refreshSurroundings()]).catch(showError);
}

function shortcut(event) {
  const { session, controls } = open;
  const key = event.key.toLowerCase();
  const isCtrl = event.ctrlKey || event.metaKey;
  if (isCtrl && key === "s") return () => controls.save();
  if (event.altKey || event.target.matches("input:not([type=radio], [type=checkbox]), select, dialog *")) return null;
  if (isCtrl) return { z: () => session.travel(event.shiftKey ? 1 : -1), y: () => session.travel(1) }[key];
  if (/^[1-7]$/.test(key)) return () => controls.label(key - 1);
  return {
    t: () => controls.draw(),
    delete: () => controls.deleteTable(),
    backspace: () => controls.deleteTable(),
    a: () => controls.approve(),
    g: () => {
      byId("address").focus();
      byId("address").select();
    },
    n: () => queue.step(1),
    p: () => queue.step(-1),
    "?": () => byId("help").showModal(),
  }[key];
}

function placeInAddress() {
  const parameters = new URLSearchParams(location.search);
  const key = ["sheet", "workbook"].find((name) => parameters.get(name));
  return key && { [key]: parameters.get(key) };
}

/** Keeps looking until there is something to open, since the page may be up before the first ingest. */
async function start() {
  const asked = placeInAddress();
  if (asked) await openSheet(asked, { isNewEntry: false });
  await queue.refresh().catch((error) => (open ? showError(error) : welcome("The warehouse cannot be read now", error.message)));
  if (!asked && !open && queue.sheets.length) await openSheet({ sheet: queue.sheets[0].sheet_id }, { isNewEntry: false });
  if (open) return queue.markOpen(open.session.sheet.id);
  if (!asked && queue.hasWarehouse !== undefined) {
    welcome("Nothing to review yet", "Run `xlindy ingest FOLDER`, or drop a workbook where `xlindy up` is watching. It will appear here.");
  }
  setTimeout(() => open || start(), 3000);
}

for (const tab of tabs) tab.onclick = () => showTab(tab);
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
addEventListener("keydown", (event) => {
  const action = open && shortcut(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("popstate", () => placeInAddress() && openSheet(placeInAddress(), { isNewEntry: false }));
addEventListener("beforeunload", (event) => open?.session.isDirty && event.preventDefault());
// New files land while the page is in the background. A busy warehouse only leaves the queue as it was.
addEventListener("focus", () => open && queue.refresh().catch(() => {}));
start();
