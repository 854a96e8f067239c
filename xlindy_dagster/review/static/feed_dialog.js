// "Make this a feed": a family's draft, to be named, read over and saved.

import { call } from "./api.js";
import { byId, fill } from "./dom.js";
import { visit } from "./places.js";

export async function draftFeed({ name, relation }) {
  const [dialog, field, text, problem] = [byId("feed-dialog"), byId("feed-name"), byId("feed-text"), byId("feed-problem")];
  document.body.toggleAttribute("data-busy", true);
  const draft = await call("draft_feed", { relation }).finally(() => document.body.toggleAttribute("data-busy", false));
  field.value = name;
  text.value = draft.text;
  fill(byId("feed-folder"), draft.folder);
  fill(problem);
  byId("feed-cancel").onclick = () => dialog.close();
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const feed = field.value.trim();
    byId("feed-create").disabled = true;
    try {
      await call("make_feed", { name: feed, text: text.value });
      dialog.close();
      visit({ feed });
    } catch (error) {
      fill(problem, error.message);
    }
    byId("feed-create").disabled = false;
  };
  dialog.showModal();
  field.select();
}
