// The tab Model: the text, and its equations as it is typed.
import { ask, draft, editor, find, hasModel, refresher, showNotes } from "./page.js";

const refresh = refresher("model", async () => {
  const { text, notes } = hasModel()
    ? await ask("equations", draft)
    : { text: "Type reactions or open a model, and its rate equations appear here.", notes: [] };
  find("#equations").textContent = text;
  showNotes("model", notes);
});

const file = editor("model", "model.kin", refresh);

export function enter() {
  file.show();
  return refresh();
}
