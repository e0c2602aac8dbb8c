// The entry point: it reads the controls, builds a view of them, and draws it.
// A view is {panels, notes}. _figure.py joins all the files of this folder into one module.

// Python sends each distinct array once, and {array: index} wherever it is used.
function unpack(text) {
  const { arrays, content } = JSON.parse(text);
  return JSON.parse(JSON.stringify(content), (_, value) => (value?.array === undefined ? value : arrays[value.array]));
}

// Python stored the panels for every setting.
function storedView(data, indices) {
  const panels = data.axes.reduce((frames, name) => frames[indices[name]], data.frames);
  const drawn = panels.filter(({ curves }) => curves.some(({ y }) => y.some(Number.isFinite)));
  const notes = drawn.map(({ note }) => note).filter(Boolean);
  return { panels: drawn, notes: panels.length && !drawn.length ? [data.if_empty] : notes };
}

// A page that holds its widgets' state, and has no kernel behind it.
const isSavedPage = () => document.querySelector('script[type$="widget-state+json"]') !== null;

// The controls' values, the pinned models, and the last message to the reader.
class State {
  constructor(model, fixed) {
    Object.assign(this, { model, fixed, controls: model.get("controls"), pins: [], messages: [], listeners: [] });
    for (const name of Object.keys(this.controls)) model.on(`change:${name}`, () => this.moved(name));
    this.last = this.values();
    if (this.controls.alpha_min) model.on("change:alpha_max", () => this.reach(this.model.get("alpha_min")));
  }
  get = (name) => shownValue(this.controls[name], this.model.get(name));
  values = () => Object.fromEntries(Object.keys(this.controls).map((name) => [name, this.get(name)]));
  onChange = (listener) => this.listeners.push(listener);

  // The slider of the least α ends at the largest, or further if it would otherwise clip this value.
  reach(value) {
    this.model.set("reach", Math.max(value, this.model.get("alpha_max")));
    this.model.save_changes();
  }
  moved(name) {
    if (this.get(name) === this.last[name]) return; // a slider that snaps to its step changes no shown digit
    this.last = this.values();
    this.setPins(this.pins);
  }
  setPins(pins) {
    Object.assign(this, { pins, messages: [] });
    for (const listener of this.listeners) listener();
  }
  say(...messages) {
    this.messages = messages;
    this.redraw();
  }

  // Take texts from the reader or from the address. One that a control cannot take gets a message.
  enter(texts, pinTexts) {
    const refusals = [];
    const traitsOf = (entries) =>
      Object.entries(entries).flatMap(([name, text]) => {
        try {
          return [[name, traitFor(this.controls[name], text)]];
        } catch (refusal) {
          refusals.push(refusal.message);
          return [];
        }
      });
    for (const [name, trait] of traitsOf(texts)) {
      if (name === "alpha_min") this.reach(Math.max(trait, this.model.get(name)));
      this.model.set(name, trait);
      refusals.push(...roundingNote(this.controls[name], texts[name], trait));
    }
    this.model.save_changes();
    const pins = pinTexts?.slice(0, MOST_PINS).flatMap((pin) => {
      const values = traitsOf(pin).map(([name, trait]) => [name, shownValue(this.controls[name], trait)]);
      return values.length === Object.keys(pin).length ? [modelOf({ ...this.fixed, ...Object.fromEntries(values) })] : [];
    });
    if (pins) this.setPins(pins);
    if (pinTexts?.length > MOST_PINS) refusals.push(TOO_MANY_PINS);
    this.say(...refusals);
  }
}

function render({ model, el }) {
  const [root, notes] = [add(el, "div", { class: "ewnn-plot" }), add(el, "div", { class: "ewnn-notes", role: "status" })];
  let data = unpack(model.get("data"));
  const state = new State(model, data.fixed);
  const computer = new Computer(model, state);
  const view = () => {
    computer.wanted = undefined;
    if (data.kind === "learning") return learningView(data, state, computer);
    if (data.kind === "race") return raceView(data, state.values());
    return storedView(data, Object.fromEntries(data.axes.map((name) => [name, model.get(name)])));
  };

  const draw = () => {
    if (!root.clientWidth) return;
    const shown = view();
    // While Python computes, the old curve stays, faded.
    root.classList.toggle("ewnn-waiting", (root.inert = Boolean(computer.wanted)));
    if (!computer.wanted) root.replaceChildren();
    const boxes = shown.panels.map(({ cells }) => add(root, "div", { class: `ewnn-panel${cells ? " ewnn-matrix" : ""}` }));
    boxes.forEach((box, i) => drawPanel(box, shown.panels[i]));
    notes.replaceChildren();
    for (const text of state.messages) add(notes, "p", { class: "ewnn-message" }).textContent = text;
    for (const text of shown.notes) add(notes, "p", {}, text);
    if (shown.refusal) add(notes, "p", { class: "ewnn-message" }).textContent = shown.refusal;
    if (computer.wanted) computer.settle(notes);
  };
  // Several changes at once are drawn once.
  let pending = false;
  state.redraw = () => {
    if (pending) return;
    pending = true;
    queueMicrotask(() => {
      pending = false;
      draw();
    });
  };
  state.onChange(state.redraw);
  model.on("change:data", () => {
    data = unpack(model.get("data"));
    state.redraw();
  });
  if (data.kind === "learning") addButtons(el, state, view);
  if (data.kind === "race") addPlayButton(el, state);

  // The first size tells us that the widget is on the page, among its controls.
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (!width && root.clientWidth) {
      mendControls(el.closest(".ewnn-figure"), state.controls, state);
      // JupyterLab's address is its own, and a widget that a cell has made anew starts where its code says.
      const published = isSavedPage() && el.closest(".widget-subarea");
      if (published && data.kind !== "race") keepInAddress(state.controls, state, data.kind === "learning");
    }
    if (root.clientWidth && width !== (width = root.clientWidth)) requestAnimationFrame(draw);
  });
  observer.observe(root);
  return () => observer.disconnect();
}

export default { render };
