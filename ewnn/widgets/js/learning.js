// The learning curve as a panel: the chosen model, the pinned ones, and the stored simulations.

const MODEL_KEYS = ["activation", "prior", "readout", "gamma", "delta"];
const LEAST_ERROR = 1e-12; // a smaller one is shown as this bound, since its digits would not be true

const modelOf = (setting) => Object.fromEntries(MODEL_KEYS.map((key) => [key, setting[key]]));
const sameModel = (a, b) => MODEL_KEYS.every((key) => a[key] === b[key]);
const nameOf = (m) => `${m.activation}, ${m.prior}, ${m.readout}, γ = ${m.gamma}, Δ = ${m.delta}`;

function transitionLabel(alphaSp) {
  return alphaSp < LARGEST_ALPHA ? `α_sp = ${show(alphaSp, 3)}` : `no α_sp up to ${LARGEST_ALPHA}`;
}

// The equilibrium in each phase, each drawn as far as the transition.
function equilibriumLines(solved, grid, key) {
  const { alphaSp } = solved;
  const jump = alphaSp > grid[0] && alphaSp < grid.at(-1) ? [alphaSp] : [];
  const rates = {
    universal: [...grid.filter((alpha) => alpha < alphaSp), ...jump],
    specialisation: [...jump, ...grid.filter((alpha) => alpha > alphaSp)],
  };
  return Object.entries(rates)
    .filter(([, x]) => x.length)
    .map(([phase, x]) => ({ label: phase, x, y: x.map((alpha) => solved[phase](alpha)[key]), style: "solid" }));
}

// Every other solution: stable where alpha rises along its curve, and unstable where it falls.
function otherLines({ branches }, key, colours, [from, to]) {
  return Object.entries(branches).flatMap(([name, { points }]) => {
    const phase = name === "universal" ? name : "specialisation";
    const part = (sign) => {
      const goes = (j) => sign * (points[j]?.alpha - points[j - 1]?.alpha) > 0;
      const y = points.map((p, i) => (p.alpha < Infinity && !p.unstable && (goes(i) || goes(i + 1)) ? p[key] : null));
      return { x: points.map((p) => p.alpha), y };
    };
    return [
      { label: `${phase}, metastable`, ...part(1), colour: colours[phase], style: "dotted" },
      { label: "unstable", ...part(-1), colour: colours.unstable, style: "dashed" },
    ].filter(({ x, y }) => y.some((value, i) => value !== null && x[i] >= from && x[i] <= to));
  });
}

function simulatedLines(data, model) {
  return data.runs.filter((runs) => sameModel(runs.model, model)).map((runs) => ({ ...runs.line, style: "points" }));
}

function learningView(data, chosen, pins) {
  const setting = { ...data.fixed, ...chosen };
  const { alpha_min, alpha_max } = setting;
  if (alpha_min >= alpha_max) return { panels: [], notes: ["The least α must be below the largest."] };
  const key = setting.quantity === "error" ? "V" : "I";
  const [xlog, ylog] = [setting.scale === "log-log", setting.scale !== "linear"];
  const from = alpha_min || alpha_max * (xlog ? 1e-3 : 1e-4);
  const spread = (share) => (xlog ? from * (alpha_max / from) ** share : from + share * (alpha_max - from));
  const grid = Array.from({ length: 241 }, (_, i) => Number(spread(i / 240).toPrecision(6)));
  const xlim = [xlog ? from : alpha_min, alpha_max];

  const model = modelOf(setting);
  const solved = theory(data.tables, model);
  const own = equilibriumLines(solved, grid, key).map((line) => ({ ...line, colour: data.colours[line.label] }));
  const pinned = pins.map((pin) => ({ model: pin, solved: theory(data.tables, pin) }));
  const pinnedLines = pinned.map((pin, i) => {
    const parts = equilibriumLines(pin.solved, grid, key);
    return {
      label: `pinned ${i + 1} (${nameOf(pin.model)}): ${transitionLabel(pin.solved.alphaSp)}`,
      pinned: nameOf(pin.model),
      x: parts.flatMap((part) => part.x),
      y: parts.flatMap((part) => part.y),
      colour: data.colours.pins[i % data.colours.pins.length],
      style: "solid",
    };
  });
  const simulated = setting.simulations && key === "V" ? simulatedLines(data, model) : [];

  const notes = [];
  if ([model, ...pins].some((each) => !data.tables.readouts[each.readout].one_size)) notes.push(data.caveat);
  if (setting.simulations && !simulated.length) {
    notes.push(key === "V" ? `No runs are stored for this setting. ${data.runs_hint}` : "Runs measure only the error.");
  }
  const inRange = ({ x, y }) => y.filter((_, i) => x[i] >= xlim[0] && x[i] <= xlim[1]);
  const heights = [...own, ...pinnedLines, ...simulated].flatMap(inRange);
  const highest = Math.max(...heights);
  if (!(highest > LEAST_ERROR)) notes.push(`The curve is below ${LEAST_ERROR} over this whole range.`);
  const top = highest > LEAST_ERROR ? highest * (ylog ? 1.4 : key === "I" ? 1.25 : 1.05) : 1;
  const bottom = ylog ? Math.max(Math.min(...heights) / 1.4, top * 1e-6) : 0;

  const bounded = (value) => (value < LEAST_ERROR ? `below ${LEAST_ERROR}` : value);
  const phaseAt = ({ alphaSp }, alpha) => (alpha < alphaSp ? "universal" : "specialisation");
  const valuesAt = (alpha) => [
    ...["universal", "specialisation"].map((phase) => [
      phase + (phase === phaseAt(solved, alpha) ? " (equilibrium)" : ""),
      bounded(solved[phase](alpha)[key]),
    ]),
    ...pinned.map((pin, i) => [`pinned ${i + 1}`, bounded(pin.solved[phaseAt(pin.solved, alpha)](alpha)[key])]),
  ];
  const panel = {
    xlabel: data.labels.alpha,
    ylabel: data.labels[key],
    xlim,
    ylim: [bottom, top],
    xlog,
    ylog,
    curves: [...pinnedLines, ...own, ...otherLines(solved, key, data.colours, xlim), ...simulated],
    marks: [[transitionLabel(solved.alphaSp), solved.alphaSp]],
    valuesAt,
  };
  return { panels: [panel], notes, model, python: pythonFor(data, [model, ...pins], setting, key, xlim) };
}

function pythonFor(data, models, { scale }, key, [from, to]) {
  // An ingredient of the user's own has no name that ewnn knows.
  const literal = (value) => (data.own_names.includes(value) ? "..." : JSON.stringify(value));
  const call = (model) => `    ewnn.Model(${MODEL_KEYS.map((name) => `${name}=${literal(model[name])}`).join(", ")}),`;
  const field = key === "V" ? "mmse" : "mutual_information";
  return [
    "import matplotlib.pyplot as plt\nimport numpy as np\n\nimport ewnn\n",
    "models = [",
    ...models.map(call),
    "]",
    `alpha = np.${scale === "log-log" ? "geomspace" : "linspace"}(${from}, ${to}, 241)`,
    "for model in models:",
    '    print("alpha_sp =", ewnn.transition(model))',
    `    plt.${{ linear: "plot", log: "semilogy", "log-log": "loglog" }[scale]}(alpha, ewnn.solve(model, alpha).${field})`,
    "plt.show()\n",
  ].join("\n");
}
