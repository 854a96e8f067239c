// The extracted table, beside the sheet.

import { byId, chip, choice, confidenceTone, counted, fill, h, percent, showError } from "./dom.js";
import { changeColumn, deleteTables, resizeTable, turnTable } from "./edits.js";
import { fromA1, span } from "./ranges.js";
import { ROLES } from "./total_parts.js";

const TYPES = ["VARCHAR", "BIGINT", "DECIMAL(18,2)", "DECIMAL(18,4)", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "INTERVAL", "BOOLEAN"];
const TOTALS = { agrees: ["Totals agree", "good"], disagrees: ["Totals disagree", "bad"] };
const isNumeric = (column) => /^(BIGINT|DECIMAL|DOUBLE)/.test(column.type);

let showsAllRows = false; // it outlasts a sheet

export class TablePanel {
  home = byId("tables");
  refusal = h("p.refusal", { role: "alert" });

  constructor(session, input) {
    this.session = session;
    this.input = input;
    fill(this.home, h("p.empty", {}, "Extracting…"));
    for (const event of ["result", "view", "table"]) session.on(event, () => this.#draw(0).catch(showError));
    session.on("selection", () => this.#highlight());
  }

  toggleAllRows() {
    showsAllRows = !showsAllRows;
    if (this.session.shown) this.#draw(0).catch(showError);
  }

  /** The name of the column under the cursor, or else the first. */
  focusName() {
    const { shown, tableNo, cursor } = this.session;
    const line = shown?.tables[tableNo]?.isTransposed ? cursor.row : cursor.col;
    const names = this.#fields.filter((field) => field.name.startsWith("name-"));
    const field = names.find(({ name }) => name === `name-${line}`) ?? names[0];
    field?.focus();
    field?.select();
  }

  async #draw(start) {
    const { shown, tableNo } = this.session;
    const table = shown.tables[tableNo];
    const ticket = {};
    this.ticket = ticket;
    if (!table) return fill(this.home, this.#noTable(shown));
    const count = Math.max(10, Math.min(100, Math.floor(3000 / table.columns.length)));
    const { records } = await this.session.call("records", { ...shown.request, table: tableNo, start, count, all_rows: showsAllRows });
    if (ticket !== this.ticket || !this.session.isOpen) return;
    const restore = this.#keepPlace();
    const hasGroups = records.some(({ path }) => path.length > 1);
    const heads = table.columns.map((column) => this.#columnHead(table, column));
    const head = h("thead", {}, h("tr", {}, h("th.line"), showsAllRows && h("th.added", {}, "_role"), heads, hasGroups && h("th.added", {}, "_row_path")));
    const body = h("tbody", {}, records.map((record) => this.#record(table, record, hasGroups)));
    const scroller = h("div.records", {}, h("table", {}, head, body));
    fill(this.home, this.#picker(shown), this.#summary(table), this.refusal, scroller, this.#footer(table, start, count));
    restore();
    this.#highlight();
  }

  /** Redrawing must not take away the scroll position, nor what the user has begun to type in the next column. */
  #keepPlace() {
    const left = this.home.querySelector(".records")?.scrollLeft ?? 0;
    const active = this.#fields.find((field) => field === document.activeElement);
    const typed = active?.dataset.isTyping && active.value;
    // Removing a field that is being typed in would count as leaving it.
    if (active) active.onchange = null;
    return () => {
      this.home.querySelector(".records").scrollLeft = left;
      const twin = active?.name && this.#fields.find((field) => field.name === active.name);
      if (!twin) return;
      twin.focus({ preventScroll: true });
      twin.select?.();
      if (typed) document.execCommand("insertText", false, typed);
    };
  }

  get #fields() {
    return /** @type {HTMLInputElement[]} */ ([...this.home.querySelectorAll("[name]")]);
  }

  #noTable({ markup }) {
    const text = markup.no_table ? "You marked this sheet as having no table." : "No table was found on this sheet.";
    return h("p.empty", {}, h("b", {}, text), "If there is one, select it from header to last row and press ", h("kbd", {}, "T"), ".");
  }

  #picker({ tables }) {
    const button = (table, no) => {
      const properties = { onclick: () => this.input.show(fromA1(table.range)), "aria-pressed": no === this.session.tableNo };
      return h("button", properties, `Table ${no + 1}`);
    };
    return tables.length > 1 && h("div.picker", {}, tables.map(button));
  }

  #summary(table) {
    const { session } = this;
    const [no, disabled] = [session.tableNo, !session.isEditable];
    const leftOut = Object.keys(table.roles).length;
    const allRows = { "aria-pressed": showsAllRows, name: "all-rows", onclick: () => this.toggleAllRows(), title: "Totals, headings and others that would count twice" };
    const resize = (event) => session.edit((run) => resizeTable(no, fromA1(event.target.value))(run));
    const turn = { disabled, "aria-pressed": table.isTransposed, title: "The headers run down the side" };
    return h("div.summary", {},
      h("h2", { dir: "auto", title: table.title ?? "" }, table.title ?? `Table ${no + 1}`),
      h("div.group", {},
        chip(`${percent(table.confidence)} sure`, confidenceTone(table.confidence), "How likely the box is exact"),
        TOTALS[table.reconciliation] && chip(...TOTALS[table.reconciliation]),
        (leftOut > 0 || showsAllRows) && h("button.small", allRows, `Show ${counted(leftOut, "row")} left out `, h("kbd", {}, "R")),
      ),
      h("div.group", {},
        h("input.range", { value: table.range, disabled, spellcheck: false, onchange: resize, "aria-label": "Table box" }),
        h("button", { ...turn, onclick: () => session.edit(turnTable(no)) }, "Transpose"),
        h("button", { disabled, onclick: () => session.edit(deleteTables(fromA1(table.range))) }, "Delete"),
        h("button", { onclick: () => this.#download().catch(showError) }, "Download CSV"),
      ),
    );
  }

  #columnHead(table, { line, name, type, headers }) {
    // Line 0 is a column that the extraction added, such as a currency. It has no cells, and takes no edits.
    if (!line) return h("th.added", { title: "Added by xlindy" }, name, h("small", {}, type));
    const { session } = this;
    const [no, disabled] = [session.tableNo, !session.isEditable];
    const change = (key) => (event) => {
      delete event.target.dataset.isTyping;
      const value = event.target.value.trim();
      const rival = key === "name" && table.columns.find((other) => other.line !== line && other.name.toLowerCase() === value.toLowerCase());
      fill(this.refusal, rival && `Another column is already called ${rival.name}, so ${name} keeps its name.`);
      if (rival) event.target.value = name;
      else session.edit(changeColumn(no, line, { [key]: value || null }));
    };
    // Enter takes the name and Escape drops it. Both lead back to the sheet, where the other keys work.
    const onkeydown = ({ key, target }) => {
      if (key === "Escape") target.value = name;
      if (key === "Enter" || key === "Escape") this.input.grid.element.focus();
    };
    const rename = h("input", {
      name: `name-${line}`, value: name, size: Math.min(Math.max(name.length, 6), 28), disabled, spellcheck: false,
      title: `${name}\nHeader: ${headers.join(" › ") || "none"}\nType to rename`, "aria-label": `Name of column ${name}`,
      oninput: (event) => event.target.setAttribute("data-is-typing", "yes"), onchange: change("name"), onkeydown,
      onblur: (event) => event.target.removeAttribute("data-is-typing"),
    });
    const types = [...new Set([type, ...TYPES]), ["", "Decide for me"]];
    const retype = { name: `type-${line}`, disabled, onchange: change("type"), "aria-label": `Type of column ${name}` };
    return h("th", {}, rename, choice(types, type, retype));
  }

  #record(table, { line, values, path, role, isHidden }, hasGroups) {
    const cells = table.columns.map((column, at) => {
      if (!column.line) return h(values[at] === null ? "td.null" : "td.added", { dir: "auto" }, values[at] ?? "null");
      const place = table.isTransposed ? { row: column.line, col: line } : { row: line, col: column.line };
      const kind = values[at] === null ? "td.null" : isNumeric(column) ? "td.number" : "td";
      const properties = { dir: "auto", "data-place": `${place.row},${place.col}`, onclick: () => this.input.show(span(place)) };
      return h(kind, properties, values[at] ?? "null");
    });
    return h(role === "data" ? "tr" : "tr.left-out", { "data-role": role },
      h(isHidden ? "td.line.hidden-line" : "td.line", { title: isHidden ? "Hidden in the sheet" : "" }, String(line)),
      showsAllRows && h("td.added", {}, ROLES[role] ? chip(ROLES[role][0], "role") : "Data"),
      cells,
      hasGroups && h("td.added.row-path", { dir: "auto" }, path.join(" › ")),
    );
  }

  #footer({ rowCount: dataCount, roles, columns }, start, count) {
    const rowCount = dataCount + (showsAllRows ? Object.keys(roles).length : 0);
    const last = Math.max(0, Math.ceil(rowCount / count) - 1) * count;
    const go = (text, name, to) =>
      h("button.quiet", { disabled: to === start || to < 0 || to > last, "aria-label": name, onclick: () => this.#draw(to).catch(showError) }, text);
    const pages = [
      go("«", "First rows", 0),
      go("‹", "Previous rows", start - count),
      `${(start + 1).toLocaleString("en")}–${Math.min(rowCount, start + count).toLocaleString("en")}`,
      go("›", "Next rows", start + count),
      go("»", "Last rows", last),
    ];
    const size = `${counted(rowCount, "row")}, ${counted(columns.length, "column")}`;
    return h("footer", {}, h("span", {}, size), h("span", {}, last > 0 ? pages : "Click a value to see its cell"));
  }

  #highlight() {
    const { row, col } = this.session.cursor;
    this.home.querySelector("td.chosen")?.classList.remove("chosen");
    const value = this.home.querySelector(`td[data-place="${row},${col}"]`);
    value?.classList.add("chosen");
    value?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  async #download() {
    const { shown, tableNo, sheet } = this.session;
    const response = await this.session.download("csv", { ...shown.request, table: tableNo });
    const href = URL.createObjectURL(await response.blob());
    const stem = sheet.path.split("/").at(-1).replace(/\.[^.]*$/, "");
    h("a", { href, download: `${stem}-${sheet.name}-${tableNo + 1}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
