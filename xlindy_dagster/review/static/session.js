// One open sheet: its edits and their history, the other runs, and the selection.

import { call, post } from "./api.js";
import { clearError, showError } from "./dom.js";
import { fromA1, overlaps, span } from "./ranges.js";

const UNDO_STEPS = 100;

function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

/** Emits "result", "view" (another run is shown), "selection", "table", "cells", "family", "busy" and "saved". */
export class Session {
  #listeners = {};
  #turn = Promise.resolve();
  isOpen = true;
  history = [];
  position = -1;
  runs = [];
  viewed = null;
  rival = null;
  tableNo = 0;
  busy = 0;

  constructor(sheet) {
    this.sheet = sheet;
    this.cursor = { row: 1, col: 1 };
    this.selection = span(this.cursor);
  }

  on(event, listener) {
    this.#listeners[event] = [...(this.#listeners[event] ?? []), listener];
  }

  emit(event) {
    for (const listener of this.#listeners[event] ?? []) listener();
  }

  close() {
    this.#listeners = {};
    this.isOpen = false;
  }

  call(name, body) {
    return call(name, { sheet: this.sheet.id, version: this.sheet.version, ...body });
  }

  download(name, body) {
    return post(name, { sheet: this.sheet.id, version: this.sheet.version, ...body });
  }

  /** The sheet under the user's edits. */
  get current() {
    return this.history[this.position];
  }

  get shown() {
    return this.viewed ?? this.current;
  }

  /** The run whose differences from the shown one are marked. */
  get against() {
    return this.rival === "current" ? this.current : this.rival;
  }

  get isEditable() {
    return Boolean(this.current) && !this.viewed;
  }

  get isDirty() {
    return Boolean(this.current) && JSON.stringify(this.current.markup) !== this.savedMarkup;
  }

  /** Work is done in the order asked for, so that quick keys never overtake one another. */
  inTurn(work) {
    this.busy++;
    this.emit("busy");
    this.#turn = this.#turn.then(clearError).then(work).catch(showError).finally(() => {
      this.busy--;
      this.emit("busy");
    });
    return this.#turn;
  }

  get idle() {
    return this.#turn;
  }

  async run(request) {
    const result = await this.call("preview", request);
    const unpacked = { labels: unpack(result.labels), confidences: unpack(result.confidences) };
    return { ...result, ...unpacked, request: request.method ? request : { markup: result.markup } };
  }

  /** Take up what the saved corrections make of the sheet. */
  async loadSaved({ replacesLastStep = false } = {}) {
    this.standing = await this.call("standing");
    const run = await this.run({ markup: this.standing.markup });
    this.savedMarkup = JSON.stringify(run.markup);
    if (replacesLastStep) this.position--;
    this.#push(run);
  }

  /** A save may move the sheet to another family, or end its drift. */
  async refreshSurroundings() {
    const { family, drift } = await call("open", { sheet: this.sheet.id });
    Object.assign(this.sheet, { family, drift });
    this.emit("family");
  }

  edit(change) {
    return this.inTurn(async () => {
      if (this.viewed) throw new Error("You are looking at another run. Go back to your edits first, or use this run.");
      this.#push(await this.run({ markup: change(this.current) }));
    });
  }

  /** `change` is made just before saving; without one, and with no edits, this only approves. */
  save(scope, approve, change) {
    return this.inTurn(async () => {
      const markup = change ? change(this.current) : this.isDirty || !approve ? this.current.markup : null;
      await this.call("save", { markup, scope, approve });
      await this.loadSaved({ replacesLastStep: true });
      this.emit("saved");
    });
  }

  remove(scope) {
    return this.inTurn(async () => {
      await this.call("remove", { scope });
      await this.loadSaved();
      this.emit("saved");
    });
  }

  #push(run) {
    this.history = [...this.history.slice(0, this.position + 1), run].slice(-UNDO_STEPS);
    this.#moveTo(this.history.length - 1);
  }

  /** -1 undoes, and 1 redoes. */
  travel(step) {
    return this.inTurn(() => this.history[this.position + step] && this.#moveTo(this.position + step));
  }

  #moveTo(position) {
    this.position = position;
    this.#findTable();
    this.emit("result");
  }

  view(viewed, rival) {
    Object.assign(this, { viewed, rival });
    this.#findTable();
    this.emit("view");
  }

  select(selection, cursor) {
    Object.assign(this, { selection, cursor });
    const before = this.tableNo;
    this.#findTable();
    this.emit("selection");
    if (this.tableNo !== before) this.emit("table");
  }

  #findTable() {
    const tables = this.shown?.tables ?? [];
    const under = tables.findIndex((table) => overlaps(fromA1(table.range), this.selection));
    this.tableNo = under >= 0 ? under : Math.max(0, Math.min(this.tableNo, tables.length - 1));
  }
}
