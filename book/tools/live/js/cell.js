// One cell on the page: its editor, its buttons, and the note beside them.

import { button, element } from "./dom.js";
import { makeEditor } from "./editor.js";
import { Outputs } from "./outputs.js";

export class Cell {
  // Recipes, in the sense of chapter.js: of the built output, of the output on the page, and of Python's state.
  asBuilt;
  shown;
  done;

  // A cell that the page leaves out has no `box`, and one that shows only its output has no `input`.
  constructor(chapter, index, built, box) {
    Object.assign(this, { chapter, index, built, box, source: built.source, needs: built.needs });
    this.input = box?.querySelector(".cell_input");
    this.outputs = box && new Outputs(box);
    if (!this.input) return;
    this.code = this.input.querySelector("pre");
    this.highlighted = [...this.code.childNodes];
    this.tools = this.input.querySelector(".live-tools");
    this.note = this.tools.appendChild(element("span", { className: "live-note" }));
  }

  get isEdited() {
    return this.source !== this.built.source;
  }

  set isStale(stale) {
    this.box?.classList.toggle("live-stale", stale);
    this.box?.classList.toggle("live-edited", this.isEdited);
  }

  say(...parts) {
    this.note?.replaceChildren(...parts);
  }

  reveal() {
    for (let fold = this.input?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    this.box?.scrollIntoView({ block: "center" });
  }

  // A button that leads to this cell.
  pointer(label) {
    return button(label, () => {
      this.reveal();
      this.tools?.querySelector("button").focus({ preventScroll: true });
    });
  }

  async openEditor(note) {
    this.editor ??= makeEditor(this.code, {
      source: () => this.source,
      onChange: (source) => {
        this.source = source;
        if (this.chapter.python.started && !this.chapter.running) this.say(""); // "Done." was of the old code
        this.chapter.changed(this);
      },
      onRun: () => this.chapter.run(this),
    });
    const editor = await this.editor.catch((problem) => {
      this.editor = undefined;
      throw problem;
    });
    const buttons = [button("Run", () => this.chapter.run(this)), button("Reset", () => this.reset())];
    buttons[0].title = "Shift-Enter";
    if (this.built.tags.includes("parameters")) buttons.splice(1, 0, button("Run the chapter", () => this.chapter.runAll()));
    this.tools.replaceChildren(...buttons, this.note);
    if (note) this.say(note);
    editor.focus();
  }

  // Show a source that was not typed just now. Until the editor is asked for, it is plain text.
  restore(source = this.built.source) {
    this.source = source;
    this.code.replaceChildren(...(this.isEdited ? [source] : this.highlighted));
    this.editor?.then((editor) => editor.show(source));
    const fold = this.input.closest("details");
    if (fold && this.isEdited) fold.open = true;
  }

  backToBuilt() {
    if (this.input) this.restore();
    this.outputs?.showBuilt();
    this.shown = this.asBuilt;
    this.needs = this.built.needs;
    this.say("");
  }

  reset() {
    this.backToBuilt();
    this.chapter.changed(this);
  }

  begin() {
    this.shown = undefined; // until it has ended
    this.box.classList.add("live-running");
    this.outputs.clear();
  }

  async end() {
    await this.outputs?.drawn;
    this.box?.classList.remove("live-running");
  }

  losePython() {
    this.done = undefined;
    // The package's two live widgets have a status line. Their sliders would now move, and change nothing.
    if (this.box?.querySelector(".live-widget .ewnn-status")) this.shown = undefined;
  }

  showAlone(output) {
    this.shown = undefined;
    this.outputs?.clear();
    this.outputs?.add(output);
  }
}
