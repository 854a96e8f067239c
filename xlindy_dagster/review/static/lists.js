// The left side: the queue, the families and feeds, and every sheet. A search looks in all three.

import { call } from "./api.js";
import { byId, chip, counted, fill, h, showError } from "./dom.js";
import { fileName, link } from "./places.js";
import { placeOf } from "./queue.js";

const PAGE = 100;
const TITLES = { queue: "To do", reports: "Families and feeds", sheets: "Sheets" };
export const KINDS = { rejected: ["Rejected", "bad"], error: ["Error", "bad"], warning: ["Check", "warn"] };

export class Lists {
  #chosen = "queue";
  #counts = { reports: PAGE, sheets: PAGE };
  #found = { reports: null, sheets: null };
  #place = {};
  #tabs = [...byId("list-tabs").querySelectorAll("button")];
  #timer = 0;

  constructor(queue) {
    this.queue = queue;
    queue.addEventListener("change", () => this.#draw());
    for (const tab of this.#tabs) tab.onclick = () => this.choose(tab.value);
    byId("search").oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#search().catch(showError), 200);
    };
    byId("search").onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      this.#search().then(() => byId("lists").querySelector("a")?.[event.key === "Enter" ? "click" : "focus"](), showError);
    };
    byId("lists").onkeydown = (event) => {
      const links = [...byId("lists").querySelectorAll("a")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      (links[links.findIndex((item) => item.matches(":focus")) + step] ?? byId("search")).focus();
    };
  }

  choose(name) {
    this.#chosen = name;
    byId("search").value = "";
    this.#search().catch(showError);
  }

  follow(place) {
    this.#place = place;
  }

  async #search() {
    clearTimeout(this.#timer);
    this.queue.search = byId("search").value.trim();
    await Promise.all([this.queue.refresh(), this.refresh()]);
    this.#draw();
  }

  get #shown() {
    return this.queue.search ? Object.keys(TITLES) : [this.#chosen];
  }

  async refresh() {
    const { search } = this.queue;
    for (const name of this.#shown.filter((shown) => shown !== "queue")) {
      const found = await call(name, { search, count: this.#counts[name] });
      if (search !== this.queue.search) return;
      this.#found[name] = found;
      this.#draw();
    }
  }

  #draw() {
    const { queue } = this;
    const home = byId("lists");
    const focused = home.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const current = home.querySelector("[aria-current=true]")?.getAttribute("href");
    for (const tab of this.#tabs) tab.ariaPressed = String(!queue.search && tab.value === this.#chosen);
    fill(byId("queue-count"), queue.answer && queue.total.toLocaleString("en"));
    byId("queue-count").classList.toggle("good", !queue.total);
    const apply = () => call("apply").then(() => queue.decided(), showError);
    const sections = this.#shown.map((name) => ({ name, items: name === "queue" ? this.#entries() : this.#rows(name) }));
    const filled = sections.filter(({ items }) => items.some(Boolean));
    fill(
      home,
      queue.answer?.isBehind && h("div.notice", {}, "The warehouse is behind the corrections. ", h("button", { onclick: apply }, "Apply them")),
      filled.map(({ name, items }) => [queue.search && h("h2", {}, TITLES[name]), ...items]),
      !filled.length && queue.answer && h("p.empty", {}, queue.search ? "Nothing matches." : this.#chosen === "queue" ? "Nothing needs you." : "None yet."),
    );
    const links = [...home.querySelectorAll("a")];
    links.find((item) => item.getAttribute("href") === focused)?.focus({ preventScroll: true });
    const marked = links.find((item) => item.ariaCurrent === "true");
    if (marked?.getAttribute("href") !== current) marked?.scrollIntoView({ block: "nearest" });
  }

  #entries() {
    const { entries, found, active } = this.queue;
    const item = (entry) => {
      const [{ path, name, cell }] = entry.places;
      const files = new Set(entry.places.map((place) => place.path)).size;
      const others = entry.placeCount > 1 && (files === entry.placeCount ? counted(files, "file") : counted(entry.placeCount, "place"));
      return link("a.item.entry", placeOf(entry), { "aria-current": entry.id === active?.id },
        h("b", {}, path ? fileName(path) : (entry.feed ?? "Warehouse")),
        h("div.group", {}, chip(...KINDS[entry.kind]), others && chip(others), name && h("span", {}, h("bdi", {}, name), cell && ` · ${cell}`)),
        h("p", {}, entry.reason),
      );
    };
    return [...entries.map(item), found > entries.length && this.#more(() => this.queue.showMore())];
  }

  #rows(name) {
    const { rows = [], total = 0 } = this.#found[name] ?? {};
    const report = (row) =>
      link("a.item", { [row.kind]: row.name }, { "aria-current": this.#place[row.kind] === row.name },
        h("b", {}, fileName(row.name)),
        h("div.group", {}, row.kind === "feed" ? chip("Feed", "info") : chip("Family"), h("span", {}, counted(row.size, "file"))),
      );
    const sheet = (row) =>
      link("a.item", { sheet: row.sheet }, { "aria-current": this.#place.sheet === row.sheet },
        h("b", {}, fileName(row.path)),
        h("div.group", {}, h("span", {}, h("bdi", {}, row.name), ` · ${counted(row.tableCount, "table")}`), row.isApproved && chip("Approved", "good")),
      );
    const more = () => {
      this.#counts[name] += PAGE;
      return this.refresh();
    };
    return [...rows.map(name === "reports" ? report : sheet), total > rows.length && this.#more(more)];
  }

  #more(action) {
    return h("button.more", { onclick: () => action().catch(showError) }, "Show more");
  }
}
