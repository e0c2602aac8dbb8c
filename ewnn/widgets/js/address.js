// The page's address holds the setting, so that a link, a reload and Back restore it.

const SETTLE = 400; // ms that the controls must rest before a setting becomes a step of the history
const NOT_OURS = /^(highlight|utm_\w+|\w+clid)$/; // what a search, or the site that gave the link, adds

// A pinned model is written as its MODEL_KEYS between commas, less what the widget has no control for.
// The last two may be left out. The expression comes last, since it may hold commas of its own.
function keepInAddress(controls, state, hasPins) {
  const names = Object.keys(controls);
  const pinned = MODEL_KEYS.filter((key) => hasPins && key in controls);
  const defaults = Object.fromEntries(names.map((name) => [name, String(state.get(name))]));
  const query = () => {
    const parameters = new URLSearchParams(names.map((name) => [name, state.get(name)]));
    for (const pin of state.pins) parameters.append("pin", pinned.map((key) => pin[key]).join());
    return `?${parameters}`;
  };

  let written;
  const read = () => {
    const parameters = new URLSearchParams(location.search);
    const pins = parameters.getAll("pin").filter(() => pinned.length).map((text) => text.split(",")).map((parts) => {
      const textOf = (key, i) => (key === "expression" ? parts.slice(i).join() : (parts[i] ?? (key === "channel" ? "gaussian" : "")));
      return Object.fromEntries(pinned.map((key, i) => [key, textOf(key, i)]));
    });
    state.enter(Object.fromEntries(names.map((name) => [name, parameters.get(name) ?? defaults[name]])), pins);
    const unknown = [...new Set(parameters.keys())].filter((key) => !names.includes(key) && !(hasPins && key === "pin") && !NOT_OURS.test(key));
    state.say(...state.messages, ...unknown.map((key) => `The address sets “${key.slice(0, 30)}”, which this figure does not offer.`));
    written = query();
  };
  read();
  addEventListener("popstate", read);

  let timer;
  state.onChange(() => {
    clearTimeout(timer);
    timer = setTimeout(() => written !== query() && history.pushState(null, "", (written = query()) + location.hash), SETTLE);
  });
}
