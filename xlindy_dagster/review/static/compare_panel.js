// Running another classifier, reviser or detector on the sheet, and marking how two runs differ.

import { byId, choice, counted, fill, h, showError } from "./dom.js";
import { LABELS, fromA1 } from "./ranges.js";

const CURRENT = "Your edits";

export class ComparePanel {
  form = h("div.method");
  outcome = h("div.outcome");

  constructor(session, input) {
    this.session = session;
    this.input = input;
    fill(byId("compare"), this.form, this.outcome);
    for (const event of ["result", "view"]) session.on(event, () => this.#drawOutcome());
  }

  /** Listing the plug-ins imports them all, so it waits until the panel is looked at. */
  async open() {
    if (this.plugins) return;
    try {
      this.plugins = await this.session.call("methods");
    } catch (error) {
      return showError(error);
    }
    this.method = { ...this.plugins.used, options: {} };
    this.#drawForm();
  }

  #drawForm() {
    const { plugins, method } = this;
    const set = (change) => {
      Object.assign(method, change);
      this.#drawForm();
    };
    const pick = (title, key, kind) => [
      h("label.pick", {}, title, choice(Object.keys(kind), method[key], { "aria-label": title, onchange: (e) => set({ [key]: e.target.value }) })),
      this.#options(method[key], kind),
    ];
    const reviser = (name) => {
      const [checked, others] = [method.revisers.includes(name), method.revisers.filter((other) => other !== name)];
      const box = h("input", { type: "checkbox", checked, onchange: () => set({ revisers: checked ? others : [...others, name] }) });
      return [h("label.pick", {}, `Reviser: ${name}`, box), checked && this.#options(name, plugins.revisers)];
    };
    fill(
      this.form,
      pick("Classifier", "classifier", plugins.classifiers),
      Object.keys(plugins.revisers).map(reviser),
      pick("Detector", "detector", plugins.detectors),
      h("button.primary", { onclick: () => this.#run() }, "Run and compare"),
    );
  }

  #options(name, kind) {
    const fields = Object.entries(kind[name] ?? {}).map(([option, usual]) => {
      const value = this.method.options[name]?.[option] ?? usual;
      const isSwitch = typeof usual === "boolean";
      const onchange = ({ target }) => {
        this.method.options[name] = { ...this.method.options[name], [option]: isSwitch ? target.checked : target.valueAsNumber };
      };
      const field = isSwitch ? { type: "checkbox", checked: value } : { type: "number", step: "any", value };
      return h("label.option", {}, option, h("input", { ...field, onchange }));
    });
    return h("div", {}, fields);
  }

  #run() {
    const { session } = this;
    const { classifier, revisers, detector, options } = structuredClone(this.method);
    const names = [classifier, ...revisers, detector];
    const own = Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
    session.inTurn(async () => {
      const run = await session.run({ method: { classifier, revisers, detector, options: own } });
      session.runs.push({ ...run, name: `Run ${session.runs.length + 1}: ${names.join(", ")}` });
      session.view(session.runs.at(-1), session.rival ?? "current");
    });
  }

  #drawOutcome() {
    const { session } = this;
    const { runs, viewed, rival, shown, against } = session;
    if (!runs.length) return fill(this.outcome, h("p.hint", {}, "A run changes nothing until you use it and save."));
    const names = [CURRENT, ...runs.map((run) => run.name)];
    const named = (event) => runs.find((run) => run.name === event.target.value);
    const toRival = (event) => (event.target.value ? (named(event) ?? "current") : null);
    const rivalName = rival ? (rival.name ?? CURRENT) : "";
    fill(
      this.outcome,
      h("label.pick", {}, "Show", choice(names, viewed?.name ?? CURRENT, { onchange: (e) => session.view(named(e) ?? null, rival) })),
      h("label.pick", {}, "Against", choice([["", "Nothing"], ...names], rivalName, { onchange: (e) => session.view(viewed, toRival(e)) })),
      against && this.#differences(shown, against),
      viewed && [h("h3", {}, "To use it for every file, put this in xlindy.toml"), h("pre", {}, asSettings(viewed.request.method))],
    );
  }

  #differences(shown, against) {
    const changes = new Map();
    shown.labels.forEach((label, index) => {
      if (label === against.labels[index]) return;
      const key = `${LABELS[label].text} here, ${LABELS[against.labels[index]].text} there`;
      changes.set(key, (changes.get(key) ?? 0) + 1);
    });
    const only = (one, other, where) =>
      one.tables.filter((table) => !other.tables.some((t) => t.range === table.range)).map(({ range }) =>
        h("li", {}, h("button.finding", { onclick: () => this.input.show(fromA1(range)) }, `Table ${range} only ${where}`)),
      );
    const items = [
      ...only(shown, against, "here"),
      ...only(against, shown, "there (dashed box)"),
      ...[...changes].map(([key, count]) => h("li", {}, `${counted(count, "cell")}: ${key} (hatched)`)),
    ];
    return items.length ? h("ul.findings.differences", {}, items) : h("p.hint", {}, "The two runs agree on every label and box.");
  }
}

function asSettings({ options, ...chosen }) {
  const lines = (values) => Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  const tables = Object.entries(options).flatMap(([name, values]) => ["", `[options.${name}]`, ...lines(values)]);
  return [...lines(chosen), ...tables].join("\n");
}
