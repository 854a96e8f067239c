// The checks and the statistics of the run that is shown.

import { byId, fill, h, percent } from "./dom.js";
import { LABELS, fromA1 } from "./ranges.js";

const TONES = { refusal: "bad", error: "bad", loss: "doubt", warning: "doubt", hint: "doubt", info: "remark" };
const ORDER = ["bad", "doubt", "remark"];
const SCOPES = { sheet: "Correction of this sheet", family: "Correction of its family", approval: "Approval" };

export function connectInfoPanels(session, input) {
  for (const id of ["checks", "statistics", "check-count"]) fill(byId(id));
  for (const event of ["result", "view", "surroundings"]) {
    session.on(event, () => {
      if (!session.shown) return;
      drawChecks(session, input);
      drawStatistics(session.shown.statistics);
    });
  }
}

function drawChecks(session, input) {
  const { shown, standing, sheet } = session;
  const found = [
    ...standing.problems.map((message) => ({ message, severity: "error" })),
    ...sheet.problems,
    ...shown.checks,
  ].map((check) => ({ ...check, tone: TONES[check.severity] }));
  found.sort((a, b) => ORDER.indexOf(a.tone) - ORDER.indexOf(b.tone));
  const item = ({ message, range, tone }) =>
    h(`li.${tone}`, {}, range ? h("button.finding", { onclick: () => input.show(fromA1(range)) }, message) : message);
  const count = found.filter((check) => check.tone !== "remark").length;
  const remove = (scope) => confirm(`Delete this ${SCOPES[scope].toLowerCase()}?`) && session.remove(scope);
  const files = Object.entries(standing.applied).map(([scope, id]) =>
    h("div.file", {},
      h("div", {}, SCOPES[scope], h("code", {}, `${id}.toml`)),
      h("button", { onclick: () => remove(scope) }, "Remove"),
    ),
  );
  fill(byId("check-count"), count > 0 && String(count));
  fill(
    byId("checks"),
    found.length ? h("ul.findings", {}, found.map(item)) : h("p.empty", {}, h("b", {}, "Every check passes.")),
    files.length > 0 && [h("h3", {}, "Saved and in force"), files],
  );
}

function drawStatistics({ figures, counts, confidences }) {
  const row = (...cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));
  const bar = (no) => h("div.bar", { "data-label": LABELS[no].name, style: { width: `${(100 * counts[no]) / Math.max(1, ...counts)}%` } });
  fill(
    byId("statistics"),
    h("table.figures.labels", {},
      h("tr", {}, ["Label", "", "Cells", "Confidence"].map((text) => h("th", {}, text))),
      LABELS.map(({ text }, no) => row(text, bar(no), counts[no].toLocaleString("en"), counts[no] ? percent(confidences[no]) : "")),
    ),
    h("table.figures", {}, Object.entries(figures).map(([name, value]) => row(name, value.toLocaleString("en")))),
  );
}
