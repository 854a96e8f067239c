// Each edit is a function from the current run to the next markup. corrections/model.py defines a markup.

import { fromA1, overlaps, toA1 } from "./ranges.js";

/** Once a box is edited, the detector's other boxes stay as they are on screen. */
const pinnedTables = ({ markup, tables }) =>
  markup.tables ?? tables.map((t) => ({ range: t.range, is_transposed: t.isTransposed, confidence: t.confidence }));

const withTables = (change) => (run) => ({ labels: run.markup.labels, tables: change(pinnedTables(run)) });
const withTable = (no, change) => withTables((tables) => tables.map((table, at) => (at === no ? change(table) : table)));

export const labelRange = (box, label) => ({ markup }) => ({
  ...markup,
  labels: [...(markup.labels ?? []), { range: toA1(box), label }],
});

export const drawTable = (box) =>
  withTables((tables) => {
    const touched = tables.filter((table) => overlaps(fromA1(table.range), box));
    const drawn = { ...touched[0], range: toA1(box), confidence: null };
    return [...tables.filter((table) => !touched.includes(table)), drawn];
  });

export const resizeTable = (no, box) => withTable(no, (table) => ({ ...table, range: toA1(box), confidence: null }));
export const turnTable = (no) => withTable(no, (table) => ({ range: table.range, is_transposed: !table.is_transposed }));
export const deleteTables = (box) => withTables((tables) => tables.filter((t) => !overlaps(fromA1(t.range), box)));
export const vouchForBoxes = withTables((tables) => tables.map((table) => ({ ...table, confidence: null })));

/** A null name or type gives the choice back to the extraction. */
export const changeColumn = (no, line, change) =>
  withTable(no, ({ columns = [], ...table }) => {
    const column = { ...columns.find((c) => c.line === line), line, ...change };
    return { ...table, columns: [...columns.filter((c) => c.line !== line), column].filter((c) => c.name || c.type) };
  });

/** Another run's labels and boxes, with the names and types that the columns have now. */
export const adoptRun = (adopted) => ({ markup }) => {
  const isUnder = (table) => (old) => overlaps(fromA1(old.range), fromA1(table.range)) && !old.is_transposed === !table.is_transposed;
  const columnsOf = (table) => (markup.tables ?? []).filter(isUnder(table)).flatMap((old) => old.columns ?? []);
  return { ...adopted, tables: (adopted.tables ?? []).map((table) => ({ ...table, columns: columnsOf(table) })) };
};

export const markNoTable = (reason) => ({ markup }) => ({ labels: markup.labels, no_table: reason || null });
