// The entry point. It gives each cell its button, and fetches nothing more until one is pressed.

import { Bar } from "./bar.js";
import { Chapter } from "./chapter.js";
import { button, element } from "./dom.js";
import { Edits } from "./edits.js";
import settings from "./settings.js";

const page = document.querySelector("script[data-page]").dataset.page;
const edits = new Edits(page);
const bar = new Bar();

let opened;
// The chapter, whose sources come with the first call. After a failure the next call tries again.
function chapter() {
  opened ??= Chapter.open(page, edits, bar).catch((problem) => {
    opened = undefined;
    bar.say(`The chapter's code could not be downloaded (${problem.message}). Check your connection, and try again.`);
    throw problem;
  });
  return opened;
}
const withChapter = (action) => chapter().then(action, () => {}); // the bar has told of a failure

for (const input of document.querySelectorAll("article .cell_input")) {
  const tools = element("div", { className: "live-tools" });
  tools.append(button("Edit and run", () => withChapter((it) => it.edit(input))));
  input.append(tools);
}

// For the explorer, whose curves for a typed activation need Python: see the package's widgets/js/computed.js.
window.ewnnPython = { megabytes: settings.megabytes, call: async (name, text) => (await chapter()).call(name, text) };

function showEdits() {
  const refusal = edits.takeFromAddress();
  if (refusal) bar.say(refusal);
  else if (Object.keys(edits.all()).length) withChapter((it) => it.showEdits());
}
showEdits();
addEventListener("hashchange", () => edits.areInAddress() && showEdits());
