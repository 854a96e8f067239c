// One open sheet: its edits and their history, the other runs, and the selection.

import { call, post } from "./api.js";
import { clearError, showError } from "./dom.js";
import { draftOf, dropDraft, keepDraft } from "./drafts.js";
import { fromA1, overlaps, span } from "./ranges.js";

const UNDO_STEPS = 100;

function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

function unpacked(result, request = {}) {
  const bytes = { labels: unpack(result.labels), confidences: unpack(result.confidences) };
  return { ...result, ...bytes, request: request.method ? request : { markup: result.markup } };
}

/**
 * Emits "result", "view" (another run is shown), "selection", "table", "cells", "total", "surroundings", "busy",
 * "saved" and "outdated" (the new version must be opened).
 */
export class Session {
  #listeners = {};
  #turn = Promise.resolve(true);
  isOpen = true;
  history = [];
  position = -1;
  runs = [];
  viewed = null;
  rival = null;
  tableNo = 0;
  busy = 0;
  total = null;
  /** { text, action: [name, function] }, said over the sheet until the next edit. */
  notice = null;
  hasNewVersion = false;
  outdatedBy = "";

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
    return Boolean(this.current) && JSON.stringify(this.current.markup) !== JSON.stringify(this.saved);
  }

  /** Work is done in the order asked for, so that quick keys never overtake one another. Gives whether it went well. */
  inTurn(work) {
    this.busy++;
    this.emit("busy");
    this.#turn = this.#turn.then(async () => {
      try {
        if (this.isOpen) clearError();
        await work();
        return true;
      } catch (error) {
        await this.#recover(error).catch(showError);
        return false;
      } finally {
        this.busy--;
        this.emit("busy");
      }
    });
    return this.#turn;
  }

  async #recover(error) {
    if (error.name === "OutdatedError") {
      this.#reopen(`${error.message} This is the new version.`);
    } else if (error.name === "ConflictError") {
      await this.#reload();
      const rest = this.isDirty ? "You see those edits and yours together. Look them over, and save again." : "You see it as it is now.";
      this.notice = { text: `${error.message} ${rest}` };
    } else if (this.isOpen) {
      throw error;
    }
  }

  #reopen(notice) {
    this.outdatedBy = notice;
    this.emit("outdated");
  }

  get idle() {
    return this.#turn;
  }

  async run(request) {
    return unpacked(await this.call("preview", request), request);
  }

  /** The saved corrections, and on top of them the edits that this tab had not saved. */
  async start(notice) {
    const draft = draftOf(this.sheet.id);
    await this.#loadSaved();
    this.notice = notice ? { text: notice } : null;
    if (!draft) return;
    const { version, ...edits } = draft;
    if (version === this.sheet.version) {
      await this.#rebase(edits);
      if (this.isDirty) this.notice = { text: "Your unsaved edits are back. Ctrl+Z undoes them." };
    } else {
      const text = `${notice || "The file has changed."} Your unsaved edits were made on the old one.`;
      this.notice = { text, action: ["Make them here", () => this.inTurn(() => this.#rebase(edits))] };
    }
  }

  async #loadSaved({ replacesLastStep = false } = {}) {
    const { run, ...standing } = await this.call("standing");
    this.standing = standing;
    this.saved = run.markup;
    if (replacesLastStep) this.position--;
    this.#push(unpacked(run));
  }

  async #rebase(edits) {
    this.#push(unpacked(await this.call("rebase", edits)));
  }

  /** Take up what is saved now, and keep the unsaved edits. */
  async #reload() {
    const edits = this.isDirty && { markup: this.current.markup, base: this.saved };
    await this.#loadSaved();
    if (edits) await this.#rebase(edits);
  }

  /** The warehouse has changed. The sheet may have another family now, or another version. */
  async refreshSurroundings() {
    const { version, around } = await call("surroundings", { sheet: this.sheet.id });
    this.hasNewVersion = version !== this.sheet.version;
    Object.assign(this.sheet, around);
    this.emit("surroundings");
  }

  showNewVersion() {
    this.#reopen(`${this.sheet.path} has changed since you opened it. This is the new version.`);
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
      await this.call("save", { markup, base: this.saved, scope, approve });
      this.emit("saved");
      await this.#loadSaved({ replacesLastStep: true });
    });
  }

  remove(scope) {
    return this.inTurn(async () => {
      await this.call("remove", { scope, base: this.saved });
      this.emit("saved");
      await this.#reload();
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
    this.notice = null;
    if (!this.isOpen) return;
    if (this.isDirty) keepDraft(this.sheet.id, { version: this.sheet.version, markup: this.current.markup, base: this.saved });
    else dropDraft(this.sheet.id);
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
