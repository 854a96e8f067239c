// The bar over the sheet: why it is in the queue, and the ways to take it off.

import { call } from "./api.js";
import { byId, chip, counted, fill, h, keyed, showError } from "./dom.js";
import { KINDS } from "./lists.js";
import { visit } from "./places.js";
import { Question } from "./questions.js";

export class EntryBar {
  #acknowledged = { entry: null, problems: [] };
  question = null;
  #drawn = "";

  /** `actions` are those that need the open sheet: next, approveAll, within and show. */
  constructor(queue, actions) {
    this.queue = queue;
    this.actions = actions;
    queue.addEventListener("change", () => this.#draw());
  }

  async acknowledge() {
    const { active, isListed } = this.queue;
    if (!isListed) return;
    const problems = active.places.map((place) => place.problem).filter(Boolean);
    if (!problems.length) throw new Error("A doubtful box has nothing to acknowledge. Mend it, or approve it with A.");
    await call("acknowledge", { problems });
    this.#acknowledged = { entry: active.id, problems };
    await this.queue.decided();
  }

  async withdraw() {
    const { entry, problems } = this.#acknowledged;
    if (!entry || entry !== this.queue.active?.id) return;
    await call("withdraw", { problems });
    this.#acknowledged = { entry: null, problems: [] };
    await this.queue.decided();
    this.#draw();
  }

  #draw() {
    const { active, spot, isSpotListed, isListed, total } = this.queue;
    // Drawing the same again would close a list that is being chosen from.
    const state = JSON.stringify([active, spot, isSpotListed, isListed, isSpotListed || total, this.#acknowledged]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    if (!isSpotListed || !active.question) this.question = null;
    else if (this.question?.problem !== spot.problem) this.question = new Question(this.queue, this.actions.show);
    byId("why").hidden = !active;
    byId("why").className = isSpotListed ? active.kind : "settled";
    fill(byId("why"), active && (isSpotListed ? this.#open(active, spot) : this.#settled()));
  }

  #open(entry, spot) {
    const { placeCount, places } = entry;
    const sheets = new Set(places.map((place) => place.sheet)).size;
    const circle = entry.feed ? { feed: entry.feed } : entry.family && { family: entry.family, member: spot.sheet };
    const here = { entry: entry.id, spot: spot.id };
    const step = (text, name, direction) => h("button.quiet", { onclick: () => this.actions.within(direction), "aria-label": name, title: name }, text);
    const all = places.length > 1 ? ` ${places.length < placeCount ? "these" : "all"} ${places.length}` : "";
    return [
      h("p", {}, chip(...KINDS[entry.kind]), " ", h("span", { dir: "auto" }, spot.message)),
      h("div.group", {},
        this.question?.element,
        spot.problem && keyed(this.question ? "button" : "button.primary", `Acknowledge${all}`, "K", () => this.acknowledge().catch(showError)),
        entry.endsWithApproval && sheets > 1 && keyed("button", `Approve ${counted(sheets, "sheet")}`, "⇧A", this.actions.approveAll),
        keyed("button", "Next", "N", this.actions.next),
        placeCount > 1 && h("span.within", {},
          step("‹", "Previous place ([)", -1),
          `${places.findIndex((place) => place.id === spot.id) + 1} of ${placeCount.toLocaleString("en")}`,
          step("›", "Next place (])", 1),
          circle && h("button.finding", { onclick: () => visit({ ...circle, ...here }) }, `in ${entry.feed ?? entry.family}`),
        ),
      ),
    ];
  }

  #settled() {
    const { active, isListed, total } = this.queue;
    const isAcknowledged = this.#acknowledged.entry === active.id;
    const left = total ? `${total.toLocaleString("en")} left in the queue.` : "The queue is done: nothing needs you.";
    const text = isListed ? `This one is done. ${active.placeCount.toLocaleString("en")} more like it.` : left;
    return [
      h("p", {}, chip(isAcknowledged ? "Acknowledged" : "Done", "good"), " ", text),
      h("div.group", {},
        isAcknowledged && keyed("button", "Take back", "⇧K", () => this.withdraw().catch(showError)),
        total > 0 && keyed("button.primary", "Next", "N", this.actions.next),
      ),
    ];
  }
}
