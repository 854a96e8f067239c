// Rectangles of cells, 1-based and inclusive, and the seven labels.

export const LABELS = [
  ["data", "Data", "A value or row label of a table"],
  ["header", "Header", "Names a column"],
  ["derived", "Total", "A total or subtotal row, left out of the table’s relation"],
  ["group_header", "Group", "The parent of the rows below it"],
  ["title", "Title", "Names a table or the sheet"],
  ["note", "Note", "A comment, source or footnote"],
  ["other", "Other", "Anything else"],
].map(([name, text, meaning]) => ({ name, text, meaning }));

export const letters = (col) => (col ? letters(Math.floor((col - 1) / 26)) + String.fromCharCode(65 + ((col - 1) % 26)) : "");

export const span = (a, b = a) => ({
  top: Math.min(a.row, b.row),
  left: Math.min(a.col, b.col),
  bottom: Math.max(a.row, b.row),
  right: Math.max(a.col, b.col),
});

export const union = (a, b) => ({
  top: Math.min(a.top, b.top),
  left: Math.min(a.left, b.left),
  bottom: Math.max(a.bottom, b.bottom),
  right: Math.max(a.right, b.right),
});

export const overlaps = (a, b) => a.top <= b.bottom && b.top <= a.bottom && a.left <= b.right && b.left <= a.right;
export const toA1 = (box) => `${letters(box.left)}${box.top}:${letters(box.right)}${box.bottom}`;
export const shortA1 = (box) => [...new Set(toA1(box).split(":"))].join(":");

export function fromA1(text) {
  const corners = text.split(":").map((corner) => /^\s*\$?([A-Z]{1,4})\$?([1-9]\d{0,8})\s*$/i.exec(corner));
  if (corners.length > 2 || corners.includes(null)) throw new Error(`“${text}” is not a range such as B2:F9.`);
  const number = (name) => [...name.toUpperCase()].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
  return span(...corners.map((match) => ({ row: Number(match[2]), col: number(match[1]) })));
}
