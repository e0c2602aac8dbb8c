// The buttons under a learning curve: pin it, save it, or copy its Python.

// None is the blue or the orange of a phase, or the grey of an unstable solution.
const PIN_COLOURS = ["#8E44EC", "#E0218A", "#00B8C4", "#C9B200", "#8C564B", "#8FD14F", "#F49AC2", "#2E7D22"];
const MOST_PINS = PIN_COLOURS.length;
const TOO_MANY_PINS = `At most ${MOST_PINS} curves can be pinned.`;

// A pin takes the first free place, and keeps its number and colour when another is removed.
const pinPlaces = new WeakMap();
function placeOf(pin, pins) {
  const isFree = (_, place) => pins.every((other) => pinPlaces.get(other) !== place);
  if (!pinPlaces.has(pin)) pinPlaces.set(pin, PIN_COLOURS.findIndex(isFree));
  return pinPlaces.get(pin);
}

function save(name, type, text) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A row for each point that is drawn.
function asCsv({ curves, xlim, ylabel }, title) {
  // A spreadsheet would run a text that starts like a formula.
  const field = (text) => `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const rows = curves.flatMap(({ label, x, y, error, source }) =>
    x.flatMap((at, i) => {
      if (!(at >= xlim[0] && at <= xlim[1] && Number.isFinite(y[i]))) return [];
      const [model, curve] = source ? [source, "equilibrium"] : [title, label];
      const value = y[i] < LEAST_ERROR ? 0 : y[i].toPrecision(4);
      return [[field(model), field(curve), Number(at.toPrecision(6)), value, error?.[i] ?? ""].join()];
    }),
  );
  return `\ufeffmodel,curve,alpha,${field(ylabel)},standard error\n${rows.join("\n")}\n`;
}

// Dark on white whatever the page's theme, with the title and the legend inside it.
function asSvg(panel, title) {
  const { svg } = drawAxes(document.createElement("div"), panel, 720);
  const lines = legendOf(panel);
  add(svg, "text", { x: MARGIN.left, y: HEIGHT + 18, "font-weight": "bold" }, title);
  lines.forEach((line, i) => {
    const entry = add(svg, "g", { transform: `translate(${MARGIN.left},${HEIGHT + 28 + 18 * i})` });
    drawKey(entry, line);
    add(entry, "text", { x: 32, y: 11 }, line.label);
  });
  svg.setAttribute("height", HEIGHT + 36 + 18 * lines.length);
  svg.setAttribute("style", "color: #222; background: white; font: 13px sans-serif");
  return new XMLSerializer().serializeToString(svg);
}

// `view()` is what learning.js returned for the present setting.
function addButtons(parent, state, view) {
  const code = add(parent, "pre", { class: "ewnn-code", tabindex: 0, hidden: "" });
  const row = parent.insertBefore(add(parent, "div", { class: "ewnn-buttons" }), code);
  const actions = {
    "Pin this curve": ({ model }) => {
      if (state.pins.some((pin) => sameModel(pin, model))) return;
      if (state.pins.length < MOST_PINS) state.setPins([...state.pins, model]);
      else state.say(TOO_MANY_PINS);
    },
    "Clear the pins": () => state.setPins([]),
    "Save CSV": ({ panels, title }) => save("learning-curve.csv", "text/csv", asCsv(panels[0], title)),
    "Save SVG": ({ panels, title }) => save("learning-curve.svg", "image/svg+xml", asSvg(panels[0], title)),
    "Copy the Python": async ({ python }) => {
      Object.assign(code, { textContent: python, hidden: false });
      try {
        await navigator.clipboard.writeText(python);
        state.say("The code below is on the clipboard.");
      } catch {
        state.say("This browser does not let a page copy. Select the code below.");
      }
    },
  };
  for (const [label, action] of Object.entries(actions)) {
    // An action that takes the view needs a curve. The pins can be cleared even if one of them was refused.
    add(row, "button", { type: "button" }, label).addEventListener("click", () => (!action.length || view().model) && action(view()));
  }
  state.onChange(() => (code.hidden = true));
}
