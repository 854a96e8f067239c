// The sheet. Only the cells in view exist as elements, so its length does not matter.

import { Axis } from "./axis.js";
import { alignment, fillOf, isInverse, isText, styleToCss } from "./cell_looks.js";
import { byId, fill, h, percent } from "./dom.js";
import { LABELS, fromA1, letters, overlaps, span, toA1, union } from "./ranges.js";
import { Tiles } from "./tiles.js";
import { ROLES } from "./total_parts.js";

const HEAD = 22; // the height of the column letters
const OVERSCAN = 250;
const LONGEST_SCROLL = 8e6; // browsers cap an element's height, so a longer sheet scrolls faster
const SMALLEST_ZOOM = 0.4;
const SPARE = { rows: 70, cols: 30 };
const HANDLES = ["top", "bottom", "left", "right", "top left", "top right", "bottom left", "bottom right"];

export class Grid {
  origin = null;
  dragged = null;
  cells = h("div.layer");
  marks = h("div.layer");
  colHeads = h("div.layer");
  rowHeads = h("div.layer");

  constructor(session, home) {
    this.session = session;
    this.sheet = session.sheet;
    this.tiles = new Tiles(session, () => {
      if (session.isOpen) this.draw();
      session.emit("cells");
    });
    this.sign = this.sheet.isRightToLeft ? -1 : 1;
    const heads = [h("div.col-heads", {}, this.colHeads), h("div.row-heads", {}, this.rowHeads), h("div.corner")];
    this.view = h("div.view", {}, this.cells, this.marks, heads);
    this.spacer = h("div.spacer", {}, this.view);
    const properties = { tabIndex: 0, role: "application", "aria-label": "Sheet", onscroll: () => this.#follow() };
    this.element = h("div.grid", { ...properties, dir: this.sheet.isRightToLeft ? "rtl" : "ltr" }, this.spacer);
    fill(home, this.element);
    this.observer = new ResizeObserver(() => this.rows && this.#resize());
    this.observer.observe(this.element);
    for (const event of ["result", "view"]) session.on(event, () => this.draw());
    for (const event of ["selection", "total"]) session.on(event, () => this.drawMarks());
  }

  close() {
    this.observer.disconnect();
  }

  /** A bar that appears over the sheet must not push the selected cell out of sight. */
  #resize() {
    const { y, height } = this.#window;
    const { cursor } = this.session;
    const end = this.rows.start(cursor.row + 1);
    if (end > y + height && end <= y + this.drawnHeight) this.reveal(cursor, 40);
    this.draw();
  }

  /** Show the hidden lines if this cell lies in one. */
  unhide({ row, col }) {
    if (this.rows.size(row) && this.cols.size(col)) return;
    if (!this.rows.hidden.has(row) && !this.cols.hidden.has(col)) return;
    byId("show-hidden").checked = true;
    this.setLooks({ zoom: this.zoom, showsHidden: true, showsLabels: this.showsLabels });
  }

  /** A zoom of 0 fits the sheet's width, as far as its text stays legible. */
  setLooks({ zoom, showsHidden, showsLabels }) {
    const { sheet } = this;
    if (!zoom) {
      this.setLooks({ zoom: 1, showsHidden, showsLabels });
      zoom = Math.max(SMALLEST_ZOOM, Math.min(1, (this.#window.width - 20) / this.cols.size(1, sheet.colCount)));
    }
    const axis = (count, usual, sizes, lines) => new Axis(count, usual, sizes, { lines, isShown: showsHidden }, zoom);
    this.rows = axis(Math.max(sheet.rowCount + 8, SPARE.rows), sheet.rowHeight, sheet.rowHeights, sheet.hiddenRows);
    this.cols = axis(Math.max(sheet.colCount + 3, SPARE.cols), sheet.colWidth, sheet.colWidths, sheet.hiddenCols);
    this.gutter = 26 + 7 * String(this.rows.count).length;
    this.css = sheet.styles.map((style) => styleToCss(style, zoom));
    this.zoom = zoom;
    this.showsLabels = showsLabels;
    this.element.style.setProperty("--gutter", `${this.gutter}px`);
    this.spacer.style.width = `${this.cols.length + this.gutter}px`;
    this.spacer.style.height = `${Math.min(this.rows.length, LONGEST_SCROLL) + HEAD}px`;
    this.draw();
  }

  get #window() {
    const [width, height] = [this.element.clientWidth - this.gutter, this.element.clientHeight - HEAD];
    const speed = this.rows.length > LONGEST_SCROLL ? (this.rows.length - height) / (LONGEST_SCROLL - height) : 1;
    return { x: Math.abs(this.element.scrollLeft), y: Math.round(this.element.scrollTop * speed), width, height, speed };
  }

  /** The cell under a pointer, and how far outside the cells' area the pointer is. */
  locate(event) {
    const frame = this.view.getBoundingClientRect();
    const { x, y, width, height } = this.#window;
    const dx = (this.sign > 0 ? event.clientX - frame.left : frame.right - event.clientX) - this.gutter;
    const dy = event.clientY - frame.top - HEAD;
    const outside = (at, size) => Math.min(0, at) + Math.max(0, at - size);
    return { row: this.rows.at(y + dy), col: this.cols.at(x + dx), outX: outside(dx, width), outY: outside(dy, height) };
  }

  reveal({ row, col }, margin = 0) {
    const { x, y, width, height, speed } = this.#window;
    const into = (at, size, axis, line) =>
      Math.min(Math.max(at, axis.start(line + 1) + margin - size), axis.start(line) - margin);
    this.element.scrollTo(this.sign * into(x, width, this.cols, col), into(y, height, this.rows, row) / speed);
  }

  /** The range between two cells, grown to whole merges. */
  rangeOf(anchor, focus) {
    return [anchor, focus].map((at) => this.tiles.cellAt(at) ?? span(at)).reduce(union);
  }

  #follow() {
    const { x, y } = this.#window;
    const [dx, dy] = [x - this.origin.x, y - this.origin.y];
    if (Math.max(Math.abs(dx), Math.abs(dy)) > OVERSCAN) return this.draw();
    const [left, top] = [this.sign * (this.gutter - dx), HEAD - dy];
    for (const layer of [this.cells, this.marks]) layer.style.transform = `translate(${left}px, ${top}px)`;
    this.colHeads.style.transform = `translateX(${left}px)`;
    this.rowHeads.style.transform = `translateY(${top}px)`;
  }

  draw() {
    const { x, y, width, height } = this.#window;
    Object.assign(this.view.style, { width: `${width + this.gutter}px`, height: `${height + HEAD}px` });
    this.origin = { x, y };
    this.drawnHeight = height;
    const rows = this.rows.between(y - OVERSCAN, y + height + OVERSCAN);
    const cols = this.cols.between(x - OVERSCAN, x + width + OVERSCAN);
    this.shownRows = rows;
    this.shownCols = cols;
    this.shown = { top: rows[0] ?? 1, left: cols[0] ?? 1, bottom: rows.at(-1) ?? 1, right: cols.at(-1) ?? 1 };
    const cells = this.tiles.cellsAt(rows, cols).filter((c) => this.rows.size(c.top, c.bottom) && this.cols.size(c.left, c.right));
    fill(
      this.cells,
      rows.map((row) => h("div.row-line", { style: this.#place({ ...this.shown, top: row, bottom: row }) })),
      cols.map((col) => h("div.col-line", { style: this.#place({ ...this.shown, left: col, right: col }) })),
      cells.map((cell) => this.#cell(cell)),
    );
    this.drawMarks();
    this.#follow();
  }

  #place({ top, left, bottom, right }) {
    return {
      top: `${this.rows.start(top) - this.origin.y}px`,
      insetInlineStart: `${this.cols.start(left) - this.origin.x}px`,
      width: `${this.cols.size(left, right)}px`,
      height: `${this.rows.size(top, bottom)}px`,
    };
  }

  #cell(cell) {
    const style = this.sheet.styles[cell.style];
    const { shown, against } = this.session;
    const align = alignment(cell, style);
    const label = shown?.labels[cell.index];
    const css = { ...this.css[cell.style], ...this.#place(cell), textAlign: align };
    // A border lies on the grid line, which the cell before it draws too.
    if (style.border_top) Object.assign(css, { marginTop: "-1px", height: `calc(${css.height} + 1px)` });
    if (style.border_left) Object.assign(css, { marginInlineStart: "-1px", width: `calc(${css.width} + 1px)` });
    const isMerged = cell.bottom > cell.top || cell.right > cell.left;
    if (isText(cell) && !isMerged && !style.is_wrapped) Object.assign(css, this.#spill(cell, align));
    const indent = { [align === "right" ? "paddingRight" : "paddingLeft"]: `${style.indent * 9 * this.zoom}px` };
    const element = h("div.cell", { style: css }, h("span", { dir: isText(cell) ? "auto" : "ltr", style: indent }, cell.text));
    element.dataset.address = letters(cell.left) + cell.top;
    if (shown && this.showsLabels) element.dataset.label = LABELS[label].name;
    element.classList.toggle("hidden-line", this.rows.hidden.has(cell.top) || this.cols.hidden.has(cell.left));
    element.classList.toggle("merged", isMerged);
    element.classList.toggle("inverse", isInverse(style));
    element.style.setProperty("--fill", fillOf(style));
    element.classList.toggle("differs", Boolean(against) && against.labels[cell.index] !== label);
    return element;
  }

  /** Text runs on over the empty cells beside it, as in a spreadsheet. */
  #spill(cell, align) {
    const width = this.cols.size(cell.left);
    const start = this.cols.start(cell.left) - this.origin.x;
    const before = this.cols.size(cell.before + 1, cell.left - 1);
    const after = this.cols.size(cell.left + 1, cell.after ? cell.after - 1 : this.cols.count);
    const growing = (room) => ({ width: "max-content", minWidth: `${width}px`, maxWidth: `${width + room}px` });
    if (align === (this.sign > 0 ? "left" : "right")) return after ? growing(after) : {};
    const [share, room] = align === "center" ? [0.5, 2 * Math.min(before, after)] : [1, before];
    const transform = `translateX(${-100 * share * this.sign}%)`;
    return room ? { ...growing(room), insetInlineStart: `${start + share * width}px`, transform } : {};
  }

  drawMarks() {
    const { shown, against, selection, tableNo, isEditable, total } = this.session;
    const tables = shown?.tables ?? [];
    const isShared = (table, others) => others.some((other) => other.range === table.range);
    fill(
      this.marks,
      (against?.tables ?? []).filter((t) => !isShared(t, tables)).map((t) => this.#frame("div.box.rival", fromA1(t.range))),
      tables.map((table, no) => {
        const box = (no === tableNo && this.dragged) || fromA1(table.range);
        const tag = h("span.tag", { dir: "ltr" }, `Table ${no + 1} · ${percent(table.confidence)}`);
        const handles = no === tableNo && isEditable ? HANDLES.map((side) => h("i.handle", { "data-side": side })) : [];
        const frame = this.#frame(no === tableNo ? "div.box.active" : "div.box", box, tag, handles);
        frame?.setAttribute("data-range", toA1(box));
        frame?.classList.toggle("at-top", !this.rows.start(box.top));
        frame?.classList.toggle("at-start", !this.cols.start(box.left));
        return frame;
      }),
      (total?.parts ?? []).map(({ range, sign }) => this.#frame(sign < 0 ? "div.part.minus" : "div.part", fromA1(range))),
      this.#frame("div.selection", selection),
    );
    fill(this.colHeads, this.shownCols.map((col) => {
      const { insetInlineStart, width } = this.#place(span({ row: 1, col }));
      return this.#head(letters(col), { insetInlineStart, width }, this.cols, col, selection.left, selection.right);
    }));
    fill(this.rowHeads, this.shownRows.map((row) => {
      const { top, height } = this.#place(span({ row, col: 1 }));
      return this.#head(String(row), { top, height }, this.rows, row, selection.top, selection.bottom);
    }));
  }

  #head(text, style, axis, line, first, last) {
    const head = h("div.head", { style }, axis.size(line) >= 11 && text);
    const table = this.session.shown?.tables[this.session.tableNo];
    const role = table?.isTransposed === (axis === this.cols) && ROLES[table.roles[line]];
    if (role) Object.assign(head, { title: `${role[0]}: left out of the relation` }).dataset.role = role[1];
    head.classList.toggle("selected", first <= line && line <= last);
    head.classList.toggle("hidden-line", axis.hidden.has(line));
    return head;
  }

  /** A frame around a range, cut off just outside what is drawn. */
  #frame(selector, box, ...children) {
    if (!overlaps(box, this.shown)) return null;
    const { top, left, bottom, right } = this.shown;
    const cut = {
      top: Math.max(box.top, top - 1),
      left: Math.max(box.left, left - 1),
      bottom: Math.min(box.bottom, bottom + 1),
      right: Math.min(box.right, right + 1),
    };
    return h(selector, { style: this.#place(cut) }, ...children);
  }
}
