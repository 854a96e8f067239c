// What the selected total is made of. The grid frames the parts, and the cell bar names them.

import { showError } from "./dom.js";
import { fromA1, overlaps, shortA1, span } from "./ranges.js";

const NAMED_PARTS = 6;

export const ROLES = {
  total: ["Total", "Σ"],
  derived: ["Derived", "ƒ"],
  part_of: ["Of which", "⊂"],
  balance: ["Balance", "="],
  heading: ["Heading", "▾"],
  struck_out: ["Struck out", "✕"],
};

/** The row's role if it is left out of its table's relation, and whether its column totals others. */
export function roleAt({ shown, cursor }) {
  const table = shown?.tables.find((one) => overlaps(fromA1(one.range), span(cursor)));
  const [record, column] = table?.isTransposed ? [cursor.col, cursor.row] : [cursor.row, cursor.col];
  return { role: table?.roles[record], isInTotalColumn: Boolean(table?.totalColumns.includes(column)), table };
}

export function connectTotalParts(session) {
  let latest = null;
  const show = (total) => {
    if (!total && !session.total) return;
    session.total = total;
    session.emit("total");
  };
  const look = async () => {
    const { role, isInTotalColumn, table } = roleAt(session);
    const { shown, cursor } = session;
    latest = { row: cursor.row, col: cursor.col };
    const asked = latest;
    show(null);
    if ((!role || role === "heading") && !isInTotalColumn) return;
    const { total } = await session.call("total", { ...shown.request, table: shown.tables.indexOf(table), ...asked });
    if (asked === latest) show(total);
  };
  for (const event of ["result", "view", "selection"]) session.on(event, () => look().catch(showError));
}

/** "Sum of B7:B9 − B12, which is 1,387". */
export function describeTotal({ function: kind, parts, partCount, recomputed }) {
  if (!parts.length) return "Its parts are not known";
  const terms = parts.slice(0, NAMED_PARTS).map(({ range, sign }) => `${sign < 0 ? "−" : "+"} ${shortA1(fromA1(range))}`);
  const more = partCount > NAMED_PARTS ? ` and ${partCount - NAMED_PARTS} more` : "";
  return `${kind[0].toUpperCase()}${kind.slice(1)} of ${terms.join(" ").replace(/^\+ /, "")}${more}${recomputed ? `, which is ${recomputed}` : ""}`;
}
