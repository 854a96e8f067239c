// Selecting and resizing in the grid, by pointer and by keyboard.

import { resizeTable } from "./edits.js";
import { fromA1, overlaps, span, toA1 } from "./ranges.js";

const STEPS = { ArrowUp: ["row", -1], ArrowDown: ["row", 1], ArrowLeft: ["col", -1], ArrowRight: ["col", 1] };
const SIDES = { row: ["top", "bottom"], col: ["left", "right"] };

export class GridInput {
  anchor = { row: 1, col: 1 };
  focus = { row: 1, col: 1 };

  constructor(grid) {
    this.grid = grid;
    this.session = grid.session;
    grid.view.onpointerdown = (event) => event.button === 0 && this.#press(event);
    grid.element.onkeydown = (event) => {
      if (this.#key(event)) event.preventDefault();
    };
    // Only now may it turn out that a selected cell is part of a merge.
    this.session.on("cells", () => {
      if (toA1(grid.rangeOf(this.anchor, this.focus)) !== toA1(this.session.selection)) this.#select(this.anchor, this.focus);
    });
  }

  /** Select a range and bring it into view. */
  show(box) {
    this.grid.unhide({ row: box.top, col: box.left });
    this.#select({ row: box.top, col: box.left }, { row: box.bottom, col: box.right });
    this.grid.reveal(this.anchor, 90);
  }

  #select(anchor, focus) {
    this.anchor = anchor;
    this.focus = focus;
    this.session.select(this.grid.rangeOf(anchor, focus), anchor);
  }

  get #lastCell() {
    return { row: Math.max(1, this.session.sheet.rowCount), col: Math.max(1, this.session.sheet.colCount) };
  }

  #press(event) {
    event.preventDefault();
    this.grid.element.focus();
    const sides = event.target.dataset.side?.split(" ");
    if (sides) return this.#resize(event, sides);
    const first = this.grid.locate(event);
    // A press on a row number or a column letter takes the whole line.
    const [isRows, isCols, last] = [first.outX < 0, first.outY < 0, this.#lastCell];
    const start = event.shiftKey ? this.anchor : first;
    const anchor = { row: isCols ? 1 : start.row, col: isRows ? 1 : start.col };
    const extend = (at) => this.#select(anchor, { row: isCols ? last.row : at.row, col: isRows ? last.col : at.col });
    extend(first);
    this.#drag(event, extend, () => {}, { x: !isRows, y: !isCols });
  }

  #resize(event, sides) {
    const { grid, session } = this;
    const no = session.tableNo;
    const box = fromA1(session.shown.tables[no].range);
    const move = (at) => {
      const moved = { ...box };
      for (const side of sides) moved[side] = SIDES.row.includes(side) ? at.row : at.col;
      grid.dragged = span({ row: moved.top, col: moved.left }, { row: moved.bottom, col: moved.right });
      grid.drawMarks();
    };
    this.#drag(event, move, async () => {
      if (grid.dragged && toA1(grid.dragged) !== toA1(box)) await session.edit(resizeTable(no, grid.dragged));
      grid.dragged = null;
      grid.drawMarks();
    });
  }

  /** Follow the pointer until it is let go, and scroll while it is held outside the grid. */
  #drag(event, onMove, onEnd, scrolls = { x: true, y: true }) {
    const { view, element } = this.grid;
    let latest = event;
    const timer = setInterval(() => {
      const { outX, outY } = this.grid.locate(latest);
      const [dx, dy] = [scrolls.x ? outX : 0, scrolls.y ? outY : 0];
      if (latest === event || !(dx || dy)) return;
      element.scrollBy(dx * this.grid.sign, dy * 2);
      onMove(this.grid.locate(latest));
    }, 40);
    view.setPointerCapture(event.pointerId);
    view.onpointermove = (moved) => {
      latest = moved;
      onMove(this.grid.locate(moved));
    };
    view.onpointerup = view.onpointercancel = () => {
      clearInterval(timer);
      view.onpointermove = view.onpointerup = view.onpointercancel = null;
      onEnd();
    };
  }

  /** Whether the key was one of the grid's. */
  #key(event) {
    const isCtrl = event.ctrlKey || event.metaKey;
    const { anchor, focus } = this;
    const table = this.#tables.find((box) => overlaps(box, span(anchor)));
    const whole = table ?? span({ row: 1, col: 1 }, this.#lastCell);
    if (event.key === " " && event.shiftKey) {
      this.#select({ ...anchor, col: whole.left }, { ...focus, col: whole.right });
    } else if (event.key === " " && isCtrl) {
      this.#select({ ...anchor, row: whole.top }, { ...focus, row: whole.bottom });
    } else if (event.key === "a" && isCtrl) {
      this.#select({ row: whole.top, col: whole.left }, { row: whole.bottom, col: whole.right });
    } else {
      const target = event.altKey ? null : this.#target(event.key, event.shiftKey ? focus : anchor, isCtrl);
      if (!target) return false;
      this.#select(event.shiftKey ? anchor : target, target);
      this.grid.reveal(target);
    }
    return true;
  }

  get #tables() {
    return (this.session.shown?.tables ?? []).map((table) => fromA1(table.range));
  }

  #target(key, from, isCtrl) {
    const { rows, cols, element, sign } = this.grid;
    if (key === "Home") return { row: isCtrl ? 1 : from.row, col: 1 };
    if (key === "End") return isCtrl ? this.#lastCell : { row: from.row, col: this.#lastCell.col };
    if (key === "PageUp" || key === "PageDown") {
      return { ...from, row: rows.at(rows.start(from.row) + (key === "PageUp" ? -0.9 : 0.9) * element.clientHeight) };
    }
    if (!STEPS[key]) return null;
    const [name, step] = STEPS[key];
    const direction = name === "col" ? step * sign : step;
    const edge = this.grid.rangeOf(from, from)[SIDES[name][direction > 0 ? 1 : 0]];
    if (!isCtrl) return { ...from, [name]: (name === "row" ? rows : cols).step(edge, direction) };
    const stops = [1, this.#lastCell[name], ...this.#tables.flatMap((box) => SIDES[name].map((side) => box[side]))];
    const ahead = stops.filter((stop) => (stop - edge) * direction > 0).sort((a, b) => (a - b) * direction);
    return { ...from, [name]: ahead[0] ?? from[name] };
  }
}
