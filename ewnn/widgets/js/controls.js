// What the ipywidgets controls lack: typed values that count, useful arrow keys, and spoken names.
// A control is described by _figure.py: {label, options}, {label, min, max, fine, log}, {label, flag} or {label, text}.

const NOT_PROSE = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
const ROUND_NUMBERS = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
const FEW_OPTIONS = 16; // a slider with more stands for a range of numbers

// The value that a control shows, from its trait. A slider shows three digits, and those are the ones used.
function shownValue(control, trait) {
  if (control.options) return control.options[trait];
  return control.flag || control.text ? trait : Number(trait.toPrecision(3));
}

// A decimal number, or a fraction of two.
function numberIn(text) {
  const parts = text.split("/").map(decimalIn);
  return parts.length > 2 ? NaN : parts[0] / (parts[1] ?? 1);
}

function decimalIn(text) {
  const plain = text.trim().replace("−", "-");
  const ambiguous = /^[1-9]\d{0,2},\d{3}$/.test(plain); // 1,000 is a thousand to some, and one to others
  return !ambiguous && /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain.replace(",", ".")) : NaN;
}

// The trait for a typed text, or for one from the address. Throws a sentence if the control has no such value.
function traitFor(control, text) {
  const refuse = (allowed) => {
    throw new RangeError(`${control.label} must be ${allowed}, not “${text.slice(0, 30)}”. It was left as it is.`);
  };
  if (control.text) return text;
  if (control.flag) return ["true", "false"].includes(text) ? text === "true" : refuse("true or false");
  const number = numberIn(text);
  if (control.options) {
    const index = control.options.findIndex((o) => o.toLowerCase() === text.trim().toLowerCase() || Number(o) === number);
    if (index >= 0) return index;
    const numbers = control.options.map(Number);
    if (numbers.length <= FEW_OPTIONS || numbers.some(Number.isNaN)) refuse(`one of ${control.options.join(", ")}`);
    if (!(number >= numbers[0] && number <= numbers.at(-1))) refuse(`a number from ${numbers[0]} to ${numbers.at(-1)}`);
    const distances = numbers.map((x) => Math.abs(x - number));
    return distances.indexOf(Math.min(...distances));
  }
  const allowed = number >= control.min && number <= control.max;
  return allowed ? Number(number.toPrecision(3)) : refuse(`a number from ${control.min} to ${control.max}`);
}

// What to tell a reader whose number lies between two options.
function roundingNote({ label, options }, text, trait) {
  const isRounded = options && Math.abs(options[trait] - numberIn(text)) > 0;
  return isRounded ? [`${label} = ${options[trait]} is the nearest value that is stored.`] : [];
}

// The next round number above or below a slider's value.
function nextValue({ min, max }, value, sign) {
  const powers = Array.from({ length: 13 }, (_, i) => 10 ** (i - 8));
  const round = powers.flatMap((power) => ROUND_NUMBERS.map((factor) => Number((factor * power).toPrecision(2))));
  const stops = [min, ...round.filter((x) => x > (min || 0.009) && x < max), max];
  return (sign > 0 ? stops.find((x) => x > value) : stops.findLast((x) => x < value)) ?? value;
}

// A large step: five round numbers on a logarithmic slider, and on any other a tenth of the way to `end`.
function farValue(control, value, sign, end) {
  const { options, min, max } = control;
  if (control.log) return [1, 2, 3, 4, 5].reduce((x) => nextValue(control, x, sign), value);
  if (!options) return Math.max(min, Math.min(value + (sign * (end - min)) / 10, max));
  const index = options.indexOf(value) + sign * Math.max(2, Math.round(options.length / 10));
  return options[Math.max(0, Math.min(index, options.length - 1))];
}

// `figure` is the element around the controls, and `state` is that of widget.js.
function mendControls(figure, controls, state) {
  const nameOf = (event) => event.target.closest?.(".ewnn-controls > *")?.className.match(/ewnn-is-(\w+)/)?.[1];

  // Each of these runs before the slider's own listener, which would ignore or bend a typed value.
  const enter = (event) => {
    const name = nameOf(event);
    if (!name || !event.target.matches(".widget-readout")) return;
    event.stopPropagation();
    const [text, shown] = [event.target.textContent, String(state.get(name))];
    if (Number(text) === Number(shown)) return;
    event.target.textContent = shown;
    state.enter({ [name]: text });
  };
  const press = (event) => {
    const name = nameOf(event);
    const sign = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
    const page = { PageUp: 1, PageDown: -1 }[event.key];
    if (!controls[name]) return;
    if (event.target.matches(".widget-readout")) {
      // The page does not know this for a text field, and would take "/" and the like for its shortcuts.
      if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
      if (event.key !== "Enter") return;
      event.preventDefault();
      enter(event);
    } else if ((page || (sign && controls[name].fine)) && event.target.matches(".noUi-handle")) {
      event.preventDefault();
      event.stopPropagation();
      const [control, value, end] = [controls[name], state.get(name), Number(event.target.getAttribute("aria-valuemax"))];
      state.enter({ [name]: String(page ? farValue(control, value, page, end) : nextValue(control, value, sign)) });
    }
  };
  figure.addEventListener("keydown", press, true);
  figure.addEventListener("blur", enter, true);
  // Whoever types an activation wants to see it.
  const typed = (event) => nameOf(event) === "expression" && event.target.value.trim();
  const choose = (event) => typed(event) && state.enter({ expression: event.target.value, activation: TYPED });
  figure.addEventListener("change", choose, true);
  figure.addEventListener("keydown", (event) => event.key === "Enter" && choose(event), true);
  // The kernel would queue the second click of a double one, and run the simulation twice.
  const once = (event) => event.detail > 1 && event.target.closest(".ewnn-once") && event.stopPropagation();
  figure.addEventListener("click", once, true);

  const speak = () => {
    const set = (element, name, value) => element && element.getAttribute(name) !== value && element.setAttribute(name, value);
    for (const [name, { label }] of Object.entries(controls)) {
      const part = (selector) => figure.querySelector(`.ewnn-is-${name} ${selector}`);
      set(part("select"), "aria-label", label);
      if (controls[name].text) for (const [key, value] of Object.entries(NOT_PROSE)) set(part("input"), key, value);
      set(part(".noUi-handle"), "aria-label", label);
      set(part(".noUi-handle"), "aria-valuetext", String(state.get(name)));
      set(part(".noUi-handle") && part(".widget-readout"), "role", "textbox");
      set(part(".noUi-handle") && part(".widget-readout"), "aria-label", `${label}, to type`);
    }
  };
  // The controls appear in their own time, and a slider rewrites its text whenever it moves.
  new MutationObserver(speak).observe(figure, { subtree: true, childList: true, attributeFilter: ["aria-valuetext"] });
  speak();
}
