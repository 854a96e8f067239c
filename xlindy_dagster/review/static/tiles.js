// The cells of a sheet, fetched a tile at a time as they come into view.

import { showError } from "./dom.js";
import { overlaps, toA1 } from "./ranges.js";

const [ROWS, COLS, KEPT] = [100, 50, 200];

// `before` and `after` are the nearest columns in use on either side, or 0.
const toCell = ([index, top, left, bottom, right, style, kind, before, after, text, formula]) => ({
  index, top, left, bottom, right, style, kind, before, after, text, formula,
});

export class Tiles {
  tiles = new Map();

  constructor(session, onArrival) {
    this.session = session;
    this.onArrival = onArrival;
  }

  /** The cells at hand for these rows and columns. The others are sent for. */
  cellsAt(rows, cols) {
    const starts = (lines, size, last) => new Set(lines.filter((n) => n <= last).map((n) => n - ((n - 1) % size)));
    const cells = new Map();
    for (const top of starts(rows, ROWS, this.session.sheet.rowCount)) {
      for (const left of starts(cols, COLS, this.session.sheet.colCount)) {
        for (const cell of this.#tile(top, left)) cells.set(cell.index, cell);
      }
    }
    const window = { top: rows[0], left: cols[0], bottom: rows.at(-1), right: cols.at(-1) };
    return [...cells.values()].filter((cell) => overlaps(cell, window));
  }

  cellAt({ row, col }) {
    return this.cellsAt([row], [col])[0];
  }

  #tile(top, left) {
    const range = toA1({ top, left, bottom: top + ROWS - 1, right: left + COLS - 1 });
    if (!this.tiles.has(range)) {
      if (this.tiles.size >= KEPT) this.tiles.delete(this.tiles.keys().next().value);
      this.tiles.set(range, []);
      this.session.call("cells", { range }).then(
        ({ cells }) => this.onArrival(this.tiles.set(range, cells.map(toCell))),
        (error) => {
          this.tiles.delete(range);
          showError(error);
        },
      );
    }
    return this.tiles.get(range);
  }
}
