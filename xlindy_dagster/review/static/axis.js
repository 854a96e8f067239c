// The rows or the columns of the grid: where each starts, in pixels.

export class Axis {
  constructor(count, usualSize, sizes, hidden, zoom) {
    this.count = count;
    this.hidden = new Set(hidden.lines);
    this.starts = new Float64Array(count + 2);
    const all = new Float32Array(count + 1).fill(usualSize);
    for (const [line, size] of Object.entries(sizes)) all[line] = size;
    for (const line of hidden.lines) all[line] = hidden.isShown ? all[line] || usualSize : 0;
    for (let line = 1; line <= count; line++) this.starts[line + 1] = this.starts[line] + Math.round(all[line] * zoom);
    this.length = this.starts[count + 1];
  }

  start(line) {
    return this.starts[Math.max(1, Math.min(line, this.count + 1))];
  }

  size(first, last = first) {
    return this.start(last + 1) - this.start(first);
  }

  /** The line that covers a pixel, or the nearest. */
  at(pixel) {
    let [low, high] = [1, this.count];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.starts[middle] <= Math.max(0, pixel)) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** The next line that shows, or this one at the edge. */
  step(line, direction) {
    for (let next = line + direction; next >= 1 && next <= this.count; next += direction) {
      if (this.size(next)) return next;
    }
    return Math.min(line, this.count);
  }

  /** The lines that show between two pixels. */
  between(from, to) {
    const lines = [];
    for (let line = this.at(from), last = this.at(to); line <= last; line++) if (this.size(line)) lines.push(line);
    return lines;
  }
}
