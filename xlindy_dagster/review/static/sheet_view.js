// One sheet on the screen: its grid, and the bars and panels around it.

import { ComparePanel } from "./compare_panel.js";
import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { Grid } from "./grid.js";
import { GridInput } from "./grid_input.js";
import { connectInfoPanels } from "./info_panels.js";
import { fromA1, span } from "./ranges.js";
import { Session } from "./session.js";
import { TablePanel } from "./table_panel.js";
import { connectTotalParts } from "./total_parts.js";

const tabs = [...byId("panel-tabs").querySelectorAll("button")];

export class SheetView {
  hasSelected = false;

  /** `notice` is said over the sheet until the first edit. */
  constructor(sheet, notice) {
    this.session = new Session(sheet);
    this.grid = new Grid(this.session, byId("grid-home"));
    this.input = new GridInput(this.grid);
    this.controls = new Controls(this.session, this.grid, this.input);
    this.compare = new ComparePanel(this.session, this.input);
    this.tables = new TablePanel(this.session, this.input);
    connectInfoPanels(this.session, this.input);
    connectTotalParts(this.session);
    this.session.on("selection", () => {
      this.hasSelected = true;
    });
    for (const tab of tabs) tab.onclick = () => this.showPanel(tab.getAttribute("aria-controls"));
    this.showPanel(tabs.find((tab) => tab.ariaSelected === "true").getAttribute("aria-controls"));
    this.session.inTurn(async () => {
      await this.session.start(notice);
      if (!this.session.isOpen) return;
      this.controls.followSavedScope();
      const { element } = this.grid;
      const first = this.session.current.tables[0] && fromA1(this.session.current.tables[0].range);
      const isUntouched = !element.scrollTop && !element.scrollLeft && !this.hasSelected;
      if (first && isUntouched) this.grid.reveal({ row: first.top, col: first.left }, 100);
    });
  }

  showCell(range) {
    this.focus();
    if (!range) return;
    const { top, left } = fromA1(range);
    this.input.show(span({ row: top, col: left }));
  }

  focus() {
    this.grid.element.focus();
  }

  showPanel(id) {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab.getAttribute("aria-controls") === id);
      byId(tab.getAttribute("aria-controls")).hidden = tab.getAttribute("aria-controls") !== id;
    }
    if (id === "compare") this.compare.open();
  }

  renameColumn() {
    this.showPanel("tables");
    this.tables.focusName();
  }

  /** Its feed's periods, or else its family's. */
  get report() {
    const { feeds, family, id } = this.session.sheet;
    return feeds.length ? { feed: feeds[0] } : family?.hasRelation && { family: family.name, member: id };
  }

  close() {
    this.session.close();
    this.grid.close();
  }
}
