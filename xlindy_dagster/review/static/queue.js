// The list of sheets, most doubtful first.

import { call } from "./api.js";
import { byId, chip, confidenceTone, counted, fill, h, percent, showError } from "./dom.js";

const PAGE = 100;

export class Queue {
  count = PAGE;
  sheets = [];
  notices = [];
  order = [];
  openId = null;
  isBehind = false;
  hasWarehouse = undefined;

  constructor(onOpen, onApply) {
    this.onOpen = onOpen;
    this.onApply = onApply;
    byId("search").oninput = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.refresh().catch(showError), 200);
    };
  }

  async refresh() {
    const ticket = {};
    this.ticket = ticket;
    const answer = await call("queue", { search: byId("search").value, count: this.count });
    if (ticket !== this.ticket) return;
    Object.assign(this, answer);
    this.#draw();
  }

  markOpen(sheetId) {
    // Saving moves a sheet down the queue. "Next" goes by where it stood when it was opened.
    Object.assign(this, { openId: sheetId, order: this.sheets.map((sheet) => sheet.sheet_id) });
    this.#draw();
    byId("queue-list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  step(direction) {
    const order = this.order.length ? this.order : this.sheets.map((sheet) => sheet.sheet_id);
    const sheet = order[order.indexOf(this.openId) + direction];
    if (sheet) this.onOpen({ sheet });
  }

  #draw() {
    const { sheets, notices = [], isBehind } = this;
    const { total = 0, approved_total: approved = 0 } = sheets[0] ?? {};
    const more = () => {
      this.count += PAGE;
      this.refresh().catch(showError);
    };
    fill(byId("queue-count"), counted(total, "sheet") + (approved ? `, ${approved} approved` : ""));
    fill(
      byId("queue-list"),
      isBehind && h("div.notice", {}, "The warehouse is behind the corrections. ", h("button", { onclick: this.onApply }, "Apply them")),
      notices.length > 0 && h("details.notice", {}, h("summary", {}, `${counted(notices.length, "file")} could not be read`), notices.map((text) => h("p", {}, text))),
      sheets.map((sheet) => this.#item(sheet)),
      total > sheets.length && h("button.more", { onclick: more }, "Show more"),
    );
  }

  #item(sheet) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.onOpen({ sheet: sheet.sheet_id });
    };
    const href = `/?${new URLSearchParams({ sheet: sheet.sheet_id })}`;
    return h("a.item", { href, onclick, title: sheet.path, "aria-current": sheet.sheet_id === this.openId },
      h("b", {}, h("bdi", {}, sheet.path)),
      h("span", {}, h("bdi", {}, sheet.name), sheet.table_count > 0 && ` · ${counted(sheet.table_count, "table")}`),
      h("div.group", {}, reasons(sheet)),
    );
  }
}

function reasons(sheet) {
  if (sheet.is_approved) return [chip("Approved", "good")];
  const found = [
    sheet.has_misfit && chip("Correction no longer fits", "bad"),
    sheet.disagrees && chip("Totals disagree", "bad"),
    sheet.has_left_out && chip("Numbers left out", "bad", "They look like data and lie in no table"),
    sheet.has_drift && chip("Drift", "warn", "Its columns or tables differ from its family’s, or it repeats a period"),
    sheet.is_held_back && chip("Held back", "warn", "Out of its family’s relation until it is approved"),
    sheet.lacks_table && chip("No table found", "warn"),
  ].filter(Boolean);
  return [
    sheet.confidence !== null && chip(percent(sheet.confidence), confidenceTone(sheet.confidence), "Confidence of its least sure table"),
    found,
    !found.length && sheet.problem_count > 0 && chip(counted(sheet.problem_count, "problem")),
    sheet.is_corrected && chip("Corrected", "info"),
  ];
}
