// The bars around the grid: labels, saving, the selected cell and the workbook's other sheets.

import { byId, chip, counted, fill, h, showError } from "./dom.js";
import { adoptRun, deleteTables, drawTable, labelRange, markNoTable, vouchForBoxes } from "./edits.js";
import { visit } from "./places.js";
import { LABELS, fromA1, shortA1 } from "./ranges.js";
import { describeTotal, ROLES, roleAt } from "./total_parts.js";

/** @type {(value: string) => HTMLInputElement} */
const scopeChoice = (value) => document.querySelector(`input[name=scope][value=${value}]`);

export class Controls {
  constructor(session, grid, input) {
    this.session = session;
    this.grid = grid;
    this.input = input;
    this.#describeSheet();
    this.#wire();
    session.on("surroundings", () => this.#describeFamily());
    for (const event of ["result", "view", "busy", "surroundings"]) session.on(event, () => this.#showState());
    for (const event of ["result", "view", "selection", "cells", "total"]) session.on(event, () => this.#showCell());
    this.#showState();
    this.#showCell();
  }

  #describeSheet() {
    const { id, siblings, hiddenRows, hiddenCols } = this.session.sheet;
    this.#describeFamily();
    scopeChoice("sheet").checked = true;
    byId("hidden-choice").hidden = !hiddenRows.length && !hiddenCols.length;
    fill(byId("siblings"), siblings.map((sheet) => {
      const properties = { "aria-pressed": sheet.sheet_id === id, onclick: () => visit({ sheet: sheet.sheet_id }) };
      return h(sheet.is_hidden || !sheet.cell_count ? "button.faint" : "button", properties, sheet.name);
    }));
    byId("siblings").querySelector("[aria-pressed=true]").scrollIntoView({ block: "nearest", inline: "center" });
  }

  #describeFamily() {
    const { family, feeds } = this.session.sheet;
    byId("show-report").hidden = !feeds.length && !family?.hasRelation;
    fill(byId("family-scope"), family ? `Whole family (${family.size})` : "Whole family");
    byId("family-scope").title = family
      ? `${family.name}: ${counted(family.size, "sheet")} now, and those to come`
      : "Every sheet with this layout, now and later";
  }

  #wire() {
    const { session, grid } = this;
    const thenFocus = (action) => (event) => {
      action(event);
      grid.element.focus();
    };
    fill(byId("legend"), h("span", {}, "Label the selection"), LABELS.map(({ name, text, meaning }, no) =>
      h("button", { "data-label": name, title: meaning, onclick: thenFocus(() => this.label(no)) }, text, h("kbd", {}, String(no + 1))),
    ));
    byId("draw").onclick = thenFocus(() => this.draw());
    byId("no-table").onchange = thenFocus((event) => session.edit(markNoTable(event.target.value)));
    byId("undo").onclick = thenFocus(() => session.travel(-1));
    byId("redo").onclick = thenFocus(() => session.travel(1));
    byId("save").onclick = thenFocus(() => this.save());
    for (const scope of ["sheet", "family"]) scopeChoice(scope).onchange = thenFocus(() => this.#showState());
    byId("address").onkeydown = (event) => {
      if (event.key === "Enter") this.#goTo(byId("address").value);
    };
    const setLooks = () =>
      grid.setLooks({ zoom: Number(byId("zoom").value), showsHidden: byId("show-hidden").checked, showsLabels: byId("show-labels").checked });
    for (const id of ["zoom", "show-hidden", "show-labels"]) byId(id).onchange = thenFocus(setLooks);
    byId("show-hidden").checked = false;
    setLooks();
  }

  /** Further edits go where the correction in force is. */
  followSavedScope() {
    if (this.session.standing.applied.family) scopeChoice("family").checked = true;
    this.#showState();
  }

  toggleScope() {
    scopeChoice(this.#scope === "sheet" ? "family" : "sheet").checked = true;
    this.#showState();
  }

  get #scope() {
    return scopeChoice("family").checked ? "family" : "sheet";
  }

  get #canSave() {
    const { isDirty, isEditable, standing } = this.session;
    const savedScope = ["sheet", "family"].find((scope) => standing?.applied[scope]);
    return isEditable && (isDirty || (savedScope ?? "sheet") !== this.#scope);
  }

  label(no) {
    this.session.edit(labelRange(this.session.selection, LABELS[no].name));
  }

  draw() {
    this.session.edit(drawTable(this.session.selection));
  }

  deleteTable() {
    this.session.edit(deleteTables(this.session.selection));
  }

  async save() {
    // A name that is still being typed counts too.
    this.grid.element.focus();
    await this.session.idle;
    if (this.#canSave) this.session.save(this.#scope, false, this.session.isDirty ? null : this.#vouching);
  }

  /** Gives whether it is approved. */
  async approve() {
    await this.session.idle;
    return this.session.isEditable && this.session.save(this.#scope, true, this.#canSave ? this.#vouching : null);
  }

  /** To vouch for a family is to say that these are its boxes, however unsure the detector is next month. */
  get #vouching() {
    return (run) => (this.#scope === "family" && run.tables.length ? vouchForBoxes(run) : run.markup);
  }

  #goTo(text) {
    try {
      const box = fromA1(text);
      this.grid.element.focus();
      this.input.show(box);
    } catch (error) {
      showError(error);
    }
  }

  #showState() {
    const { session } = this;
    const { applied = {} } = session.standing ?? {};
    const isApproved = Boolean(applied.approval) && !session.isDirty && !session.hasNewVersion;
    document.body.toggleAttribute("data-busy", session.busy > 0);
    byId("undo").disabled = !session.isEditable || session.position < 1;
    byId("redo").disabled = !session.isEditable || session.position >= session.history.length - 1;
    // Leaving a column's name by clicking Save is an edit, so the button must take the click before there is one.
    byId("save").classList.toggle("primary", this.#canSave);
    byId("save").disabled = !session.isEditable;
    byId("approve").disabled = !session.isEditable || (isApproved && !this.#canSave);
    if (!session.busy) byId("no-table").value = session.current?.markup.no_table ?? "";
    const saved = applied.sheet ? "Corrected" : applied.family && "Corrected by its family";
    fill(byId("state"), session.isDirty ? chip("Not saved", "warn") : [saved && chip(saved, "info"), isApproved && chip("Approved", "good")]);
    byId("status").toggleAttribute("data-is-overtaken", session.isDirty);
    fill(byId("banner"), this.#banner());
  }

  #banner() {
    const { session } = this;
    const { viewed, rival, current, standing } = session;
    if (viewed || rival) {
      const use = () => {
        session.view(null, null);
        session.edit(adoptRun(viewed.markup));
      };
      return h("div.info", {},
        h("span", {}, viewed?.name ?? "Your edits", rival && `, against ${rival.name ?? "your edits"}. Differences are marked in red.`),
        viewed && h("button", { onclick: use }, "Use this run"),
        h("button", { onclick: () => session.view(null, null) }, "Back to editing"),
      );
    }
    const say = (tone, text, [name, onclick] = []) => text && h(`div.${tone}`, {}, h("span", {}, text), name && h("button", { onclick }, name));
    const first = (severity) => current?.checks.find((check) => check.severity === severity)?.message;
    return [
      session.hasNewVersion && say("warn", "This file has changed since you opened it.", ["Show the new version", () => session.showNewVersion()]),
      say("warn", session.notice?.text, session.notice?.action),
      say("bad", first("refusal") ?? standing?.problems[0]),
      say("warn", first("loss")),
    ];
  }

  #showCell() {
    const { selection, cursor, shown } = this.session;
    const cell = this.grid.tiles.cellAt(cursor);
    if (document.activeElement !== byId("address")) byId("address").value = shortA1(selection);
    fill(byId("cell-text"), cell?.text, cell?.formula && h("code", { dir: "ltr" }, cell.formula));
    const label = cell && shown && LABELS[shown.labels[cell.index]];
    const { total } = this.session;
    const { role, table } = roleAt(this.session);
    const hidden = (this.grid.rows.hidden.has(cursor.row) && "row") || (this.grid.cols.hidden.has(cursor.col) && "column");
    const made = total && describeTotal(total);
    fill(byId("cell-total"), total && chip(made, { agrees: "good", disagrees: "bad" }[total.outcome], made));
    fill(
      byId("cell-label"),
      hidden && chip(`Hidden ${hidden}`, "warn"),
      role && chip(`${ROLES[role][0]} · left out`, "plain", `This ${table.isTransposed ? "column" : "row"} is in all_rows, and not in the relation`),
      label && !role && h("span.chip", { "data-label": label.name }, `${label.text} · ${shown.confidences[cell.index]}%`),
    );
  }
}
