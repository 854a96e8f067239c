// What needs a person, and where in that the reviewer is. An entry is one cause; its places are where it occurs.

import { call } from "./api.js";

const PAGE = 100;

export class Queue extends EventTarget {
  entries = [];
  total = 0;
  found = 0;
  search = "";
  /** The entry that is shown and its place, as last listed. They stay here once they have left the queue. */
  active = null;
  spot = null;
  answer = null;
  #place = {};
  #order = [];
  #count = PAGE;
  #asked = 0;
  #answered = 0;
  #afterDecision = Promise.resolve();
  #firstAfterDecision = Infinity;

  /** Emits "change" when the list or the place in it has changed, and "answer" in any case. */
  async refresh() {
    const ticket = ++this.#asked;
    const answer = await call("queue", { search: this.search, count: this.#count, sheet: this.#place.sheet });
    if (ticket < this.#answered) return;
    this.#answered = ticket;
    const listing = (one) => JSON.stringify(one && [one.entries, one.total, one.found, one.isBehind]);
    const hasChanged = listing(answer) !== listing(this.answer);
    this.answer = answer;
    this.entries = answer.entries;
    this.total = answer.total;
    this.found = answer.found;
    if (hasChanged) this.#locate();
    this.dispatchEvent(new Event("answer"));
  }

  /** Something was saved, approved or acknowledged. */
  decided() {
    this.#firstAfterDecision = this.#asked + 1;
    this.#afterDecision = this.refresh().catch(() => {});
    return this.#afterDecision;
  }

  /** How the warehouse stands with this tab's decisions. */
  get status() {
    return this.#answered >= this.#firstAfterDecision ? this.answer.status : { state: "idle" };
  }

  showMore() {
    this.#count += PAGE;
    return this.refresh();
  }

  follow(place) {
    if (this.status.state === "done") this.#firstAfterDecision = Infinity;
    this.#place = place;
    this.active = this.spot = null;
    this.#locate();
  }

  #locate() {
    const { sheet, entry, spot } = this.#place;
    const isHere = (place) => Boolean(sheet) && place.sheet === sheet;
    const listed = this.#listed(this.active?.id ?? entry) ?? (!this.active && this.entries.find((one) => one.places.some(isHere)));
    if (listed) {
      const same = listed.places.find((place) => place.id === (this.spot?.id ?? spot));
      this.spot = same ?? listed.places.find(isHere) ?? this.spot ?? (sheet ? null : listed.places[0]);
      this.active = this.spot && listed;
      this.#order = this.entries.map((one) => one.id);
    }
    this.dispatchEvent(new Event("change"));
  }

  #listed(id) {
    return this.entries.find((entry) => entry.id === id);
  }

  /** Whether the entry that is shown is still in the queue, and whether its place is. */
  get isListed() {
    return Boolean(this.#listed(this.active?.id));
  }

  get isSpotListed() {
    return this.isListed && this.active.places.some((place) => place.id === this.spot.id);
  }

  /** The entry after this one or before it. What is left of an entry comes first, and the first follows the last. */
  neighbour(direction) {
    if (!this.active) return this.entries[0];
    if (direction > 0 && this.isListed && !this.isSpotListed) return this.active;
    const at = this.#order.indexOf(this.active.id);
    const ahead = direction > 0 ? this.#order.slice(at + 1) : this.#order.slice(0, at).reverse();
    const next = this.#listed(ahead.find((id) => this.#listed(id)));
    return next ?? (direction > 0 || !this.isListed ? this.entries.find((entry) => entry.id !== this.active.id) : undefined);
  }

  /** Where N or P leads: nowhere, an entry, or the end. */
  async step(direction) {
    await this.#afterDecision;
    const isNearEnd = this.entries.slice(-2).some((entry) => entry.id === this.active?.id);
    if (direction > 0 && isNearEnd && this.found > this.entries.length) await this.showMore();
    const entry = this.neighbour(direction);
    return entry ? placeOf(entry) : !this.total && {};
  }

  /** The next place of this entry, or the one before. */
  stepWithin(direction) {
    if (!this.isListed) return null;
    const { places } = this.active;
    const at = places.findIndex((place) => place.id === this.spot.id);
    return placeOf(this.active, places.at(at < 0 ? 0 : (at + direction) % places.length));
  }
}

export function placeOf(entry, spot = entry.places[0]) {
  const place = { entry: entry.id, spot: spot.id };
  if (spot.sheet) return { ...place, sheet: spot.sheet, version: spot.version, cell: spot.cell };
  return { ...place, feed: entry.feed };
}
