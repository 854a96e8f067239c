// What only a person can say of an entry: which header a feed's column has, whether a file counts, or its period.

import { call } from "./api.js";
import { choice, clearError, fill, h, showError } from "./dom.js";
import { fromA1, overlaps, span } from "./ranges.js";

const COUNTS = [
  ["instead", "replaces the other"],
  ["too", "counts as well"],
  ["never", "does not count"],
];

export class Question {
  element = h("span.question");
  field = null;
  #headers = [];

  /** `show` selects a range of the open sheet. */
  constructor(queue, show) {
    this.queue = queue;
    this.show = show;
    this.problem = queue.spot.problem;
    const { question, missingColumn } = queue.active;
    if (question === "header") this.ready = this.#askHeader(missingColumn).catch(showError);
    else if (question === "counts") this.#ask("set_counts", "This file", choice(COUNTS, "instead", { "aria-label": "How this file counts" }));
    else this.#ask("set_period", "Its period is", h("input", { placeholder: "2026-03", size: 10, "aria-label": "Period of this file" }));
  }

  async focus() {
    await this.ready;
    this.field?.focus();
  }

  /** A click on a column of the sheet chooses its header. */
  followCursor(cursor) {
    const under = this.#headers.find(({ range }) => range && overlaps(fromA1(range), span(cursor)));
    if (under) this.field.value = under.header;
  }

  async #askHeader(column) {
    this.#headers = (await call("headers", { problem: this.problem })).headers;
    if (!this.#headers.length) return;
    const options = this.#headers.map(({ header }) => [header, header || "(no header)"]);
    const onchange = ({ target }) => this.show(this.#headers[target.selectedIndex].range);
    const select = choice(options, options[0][0], { "aria-label": "Header in this file", onchange });
    this.#ask("add_header", "The header", select, ["is the column", h("b", {}, column)], "Add this spelling");
  }

  #ask(name, before, field, after = [], verb = "Settle it") {
    const send = async () => {
      clearError();
      button.toggleAttribute("disabled", true);
      try {
        await call(name, { problem: this.problem, answer: field.value.trim() });
        await this.queue.decided();
      } catch (error) {
        showError(error);
      }
      button.toggleAttribute("disabled", false);
    };
    const button = h("button.primary", { onclick: send }, verb);
    field.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      button.click();
    };
    this.field = field;
    fill(this.element, before, h("kbd", {}, "H"), field, after, button);
  }
}
