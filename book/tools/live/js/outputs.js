// A cell's outputs, in the place and with the markup of the built ones. Those are hidden, and never removed.

import { element, imported } from "./dom.js";
import settings from "./settings.js";
import { showWidget } from "./widgets.js";

const WIDGET = "application/vnd.jupyter.widget-view+json";
const NARROW = "application/vnd.ewnn.narrow.v1+json";

export class Outputs {
  drawn = Promise.resolve();

  constructor(box) {
    this.box = box;
    this.area = box.querySelector(".cell_output");
    this.figure = this.area?.querySelector("figure"); // it keeps its caption, and links lead to it
    this.hadNarrow = this.figure?.classList.contains("has-narrow");
  }

  showBuilt() {
    for (const node of this.box.querySelectorAll(".live-output")) node.remove();
    this.box.classList.remove("live-ran");
    this.figure?.classList.toggle("has-narrow", this.hadNarrow);
    this.stream = this.hasFigure = undefined;
  }

  clear() {
    this.showBuilt();
    this.box.classList.add("live-ran");
  }

  // Outputs are drawn in their order, though some must wait for a script.
  add(output) {
    this.drawn = this.drawn.then(() => this.draw(output)).catch((problem) => {
      this.text("stderr", `This output could not be shown: ${problem.message}`);
    });
  }

  async draw({ kind, text, data, metadata }) {
    if (kind !== "display") return this.text(kind, text);
    if (WIDGET in data) return showWidget(data[WIDGET].model_id, this.place(element("div", { className: "live-widget" }), true));
    if ("image/png" in data) return this.picture(data, metadata["image/png"]);
    if ("text/html" in data) return this.markup(data["text/html"]);
    return this.text("text_plain", data["text/plain"] ?? "");
  }

  // `kind` is stdout, stderr, traceback or text_plain.
  text(kind, text) {
    if (kind.startsWith("std") && this.stream?.kind === kind) return this.stream.lines.append(text);
    const lines = element("pre", {}, text);
    const className = `output ${kind === "stdout" ? "stream" : kind} highlight-myst-ansi notranslate`;
    this.place(element("div", { className }, element("div", { className: "highlight" }, lines)));
    this.stream = { kind, lines };
    return undefined;
  }

  picture(data, { width } = {}) {
    const image = (png) => element("img", { src: `data:image/png;base64,${png}`, alt: "The figure that this run drew." });
    const wide = Object.assign(image(data["image/png"]), width && { width });
    const isCaptioned = this.figure && !this.hasFigure;
    const narrow = isCaptioned && NARROW in data ? [Object.assign(image(data[NARROW].png), { className: "narrow" })] : [];
    if (isCaptioned) this.figure.classList.toggle("has-narrow", narrow.length > 0);
    this.place(element("div", {}, ...narrow, wide), true);
  }

  async markup(html) {
    const { default: purify } = await imported(`${settings.scripts.purify}purify.es.mjs`);
    const rules = { RETURN_DOM_FRAGMENT: true, FORBID_TAGS: ["style", "form", "img"], FORBID_ATTR: ["style", "id"] };
    const node = this.place(element("div", { className: "pst-scrollable-table-container" }, purify.sanitize(html, rules)));
    for (const table of node.querySelectorAll("table:not(.dataframe)")) table.classList.add("table");
    const formulas = node.querySelectorAll(".math");
    if (formulas.length) await window.MathJax?.typesetPromise([...formulas]);
  }

  place(node, isPicture = false) {
    this.area ??= this.box.appendChild(element("div", { className: "cell_output docutils container" }));
    this.stream = undefined;
    this.box.classList.add("live-ran");
    node.classList.add("live-output");
    if (!this.figure || this.hasFigure) this.area.append(node);
    else if (isPicture) this.figure.prepend(node);
    else this.figure.before(node);
    this.hasFigure ||= isPicture;
    return node;
  }
}
