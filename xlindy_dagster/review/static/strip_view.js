// A family or a feed as a strip of periods, with a column's sum over each.

import { call } from "./api.js";
import { byId, chip, choice, counted, fill, h, keyed, showError } from "./dom.js";
import { draftFeed } from "./feed_dialog.js";
import { fileName, link, visit } from "./places.js";

const TONES = { accepted: "good", rejected: "bad", "held back": "bad", missing: "warn" };
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const exact = (number) => number?.toLocaleString("en", { maximumFractionDigits: 4 }) ?? "";
const stateChip = (state) => chip(state[0].toUpperCase() + state.slice(1), TONES[state]);
const placeOfFile = (file) => (file?.sheet ? { sheet: file.sheet } : file?.workbook && { workbook: file.workbook });

export class StripView {
  home = byId("strip");
  isOpen = true;
  column = undefined;
  strip = null;

  constructor({ feed, family, relation, member }) {
    this.asked = { feed, family, relation, sheet: member };
  }

  /** Whether it differs from what was there. */
  async load() {
    const [before, { column }] = [JSON.stringify(this.strip), this];
    const strip = await call("strip", { ...this.asked, column });
    if (column === this.column) this.strip = strip;
    return JSON.stringify(this.strip) !== before;
  }

  async refresh() {
    if ((await this.load()) && this.isOpen) this.draw();
  }

  makeFeed() {
    if (this.strip.kind === "family") draftFeed(this.strip).catch(showError);
  }

  /** The latest period that has a file. */
  focus() {
    [...this.home.querySelectorAll("a")].findLast((item) => item.matches(".period"))?.focus();
  }

  draw() {
    const { strip, home } = this;
    const focused = home.contains(document.activeElement) && document.activeElement.getAttribute("data-key");
    const scrolled = home.querySelector(".periods")?.scrollLeft;
    const chart = this.#chart(strip.periods);
    fill(home, this.#head(strip), strip.notes.map((note) => h("p.notice", {}, note)), chart, this.#files(strip));
    chart.scrollLeft = scrolled ?? chart.scrollWidth;
    /** @type {NodeListOf<HTMLElement>} */
    const keys = home.querySelectorAll("[data-key]");
    [...keys].find((element) => element.dataset.key === focused)?.focus({ preventScroll: true });
  }

  #head({ kind, name, relation, relations, columns, column, periods, periodCount }) {
    const states = Map.groupBy(periods.flatMap((period) => period.files), (file) => file.state);
    const setColumn = ({ target }) => {
      this.column = target.value;
      this.refresh().catch(showError);
    };
    const sums = [...columns.map((option) => [option, `Sum of ${option}`]), ["", "Number of rows"]];
    const toRelation = ({ target }) => visit({ family: name, relation: target.value });
    return h("div.strip-head", {},
      h("div.group", {},
        relations.length > 1 ? choice(relations, relation, { "aria-label": "Relation", onchange: toRelation }) : h("code", {}, relation),
        [...states].map(([state, files]) => chip(`${files.length} ${state}`, TONES[state])),
        periodCount > periods.length && h("span.hint", {}, `The last ${periods.length} of ${counted(periodCount, "period")}`),
      ),
      h("div.group", {},
        h("kbd", {}, "C"),
        choice(sums, column, { "aria-label": "What the chart shows", "data-key": "column", onchange: setColumn }),
        kind === "family" && keyed("button.primary", "Make this a feed", "M", () => this.makeFeed()),
      ),
    );
  }

  #chart(periods) {
    const sums = periods.map((period) => period.sum ?? 0);
    const [low, high] = [Math.min(0, ...sums), Math.max(0, ...sums)];
    const share = (amount) => `${(100 * amount) / (high - low || 1)}%`;
    const point = ({ label, state, sum, ratio, files }) => {
      const isOdd = ratio !== undefined;
      const bar = sum === null
        ? h("div.gap")
        : h(isOdd ? "div.sum.odd" : "div.sum", { style: { bottom: share(Math.min(sum, 0) - low), height: share(Math.abs(sum)) } },
            h("span", {}, isOdd && h("b", {}, `${ratio.toFixed(1)}× usual`), SHORT.format(sum)));
      const others = Map.groupBy(files.filter((file) => file.state !== state), (file) => file.state);
      const children = [
        h("div.plot", {}, bar),
        h("b", {}, fileName(label)),
        stateChip(state),
        [...others].map(([other, some]) => chip(`${some.length} ${other}`, TONES[other])),
      ];
      const properties = { "data-key": label, "data-state": state, title: `${label}: ${sum === null ? state : exact(sum)}` };
      const place = placeOfFile(files.find((file) => file.state === state));
      return place ? link("a.period", place, properties, children) : h("div.period", properties, children);
    };
    const onkeydown = (event) => {
      const links = [...chart.querySelectorAll("a")];
      const at = links.indexOf(event.target);
      const next = !event.altKey && links[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key]];
      if (!next) return;
      event.preventDefault();
      next.focus();
    };
    const chart = h("div.periods", { role: "group", "aria-label": "Periods", onkeydown }, periods.map(point));
    return chart;
  }

  #files({ periods, column }) {
    const hasSeries = periods.some((period) => period.files.some((file) => file.series));
    const row = (file) =>
      h("tr", {},
        h("td.when", {}, file.period ?? "None"),
        hasSeries && h("td", {}, file.series),
        h("td", {}, stateChip(file.state)),
        h("td", {}, file.path && link("a", placeOfFile(file), {}, fileName(file.path)), file.name && h("bdi.hint", {}, ` ${file.name}`), file.reason && h("p.hint", {}, file.reason)),
        h("td.number", {}, exact(file.rows)),
        column && h("td.number", {}, exact(file.sum)),
      );
    const heads = ["Period", hasSeries && "Series", "State", "File"].map((text) => text && h("th", {}, text));
    return h("table.files", {},
      h("thead", {}, h("tr", {}, heads, h("th.number", {}, "Rows"), column && h("th.number", {}, column))),
      h("tbody", {}, periods.toReversed().flatMap((period) => period.files.map(row))),
    );
  }
}
