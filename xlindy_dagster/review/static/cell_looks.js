// A cell's style from the file, as CSS.

const [TEXT, BOOLEAN, ERROR] = [0, 5, 6];
const RIGHT_TO_LEFT = /^[^\p{L}]*[\p{Script=Arabic}\p{Script=Hebrew}]/u;
const BORDERS = { medium: "2px solid", thick: "2px solid", double: "3px double", hair: "1px dotted", dotted: "1px dotted" };

const colour = (code) => (/^[0-9a-f]{6}$/i.test(code) ? `#${code}` : "");
const border = (name) => (name ? `${BORDERS[name] ?? "1px solid"} #7c8798` : "");
const lightness = (code) => [0.3, 0.59, 0.11].reduce((sum, weight, at) => sum + weight * parseInt(code.substr(2 * at, 2) || "0", 16), 0);

export const fillOf = (style) => (style.fill_pattern === "solid" || !style.fill_pattern ? colour(style.fill_color) : "");

/** Light text on a darker fill. */
export const isInverse = (style) => Boolean(fillOf(style)) && lightness(style.font_color) > Math.max(150, lightness(style.fill_color) + 30);

export function styleToCss(style, zoom) {
  return {
    fontSize: `${Math.min(style.font_size, 48) * 1.13 * zoom}px`,
    fontWeight: style.is_bold ? "700" : "",
    fontStyle: style.is_italic ? "italic" : "",
    textDecoration: style.is_underlined ? "underline" : "",
    // White on white would hide a cell that the reviewer has to see.
    color: lightness(style.font_color) > 200 && !isInverse(style) ? "#94a3b8" : colour(style.font_color),
    whiteSpace: style.is_wrapped ? "pre-wrap" : "",
    alignItems: { top: "flex-start", center: "safe center" }[style.vertical] ?? "",
    borderTop: border(style.border_top),
    borderBottom: border(style.border_bottom),
    borderInlineStart: border(style.border_left),
    borderInlineEnd: border(style.border_right),
  };
}

export const isText = (cell) => cell.kind === TEXT;

/** "left", "center" or "right", on the screen. */
export function alignment(cell, style) {
  if (style.horizontal.startsWith("center")) return "center";
  if (style.horizontal === "left" || style.horizontal === "right") return style.horizontal;
  if (cell.kind === BOOLEAN || cell.kind === ERROR) return "center";
  return isText(cell) && !RIGHT_TO_LEFT.test(cell.text) ? "left" : "right";
}
