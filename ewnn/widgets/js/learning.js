// The learning curve as a panel: the chosen model, the pinned ones, and the stored simulations.

const MODEL_KEYS = ["activation", "prior", "readout", "gamma", "delta", "channel", "expression"];
const THEORY_NOTES = {
  paper: "It holds for weights ±1 and read-outs of one size.",
  unified: "It holds for other weights and read-outs than the paper's. At α_sp the units are half learnt.",
  universal: "It holds for Gaussian weights and a quadratic activation, whose units can never be told apart.",
};
const LEAST_ALPHA = 1e-9; // the tables reach this far at any noise
const REMEMBERED = 20; // solved models: more than can be drawn at once

function modelOf(setting) {
  const expression = setting.activation === TYPED ? setting.expression.trim() : "";
  return { ...Object.fromEntries(MODEL_KEYS.map((key) => [key, setting[key]])), expression };
}
const sameModel = (a, b) => MODEL_KEYS.every((key) => a[key] === b[key]);
function nameOf({ activation, prior, readout, gamma, delta, channel, expression }) {
  const labels = channel === "gaussian" ? "" : `, ${channel} channel`;
  return `${expression ? `σ(z) = ${expression}` : activation}, ${prior}, ${readout}, γ = ${gamma}, Δ = ${delta}${labels}`;
}
const phaseAt = ({ alphaSp }, alpha) => (alpha < alphaSp ? "universal" : "specialisation");

// What theory.js finds for a model, by default in the theory that `ewnn.solve` takes for it.
// The latest are kept, so that a drag does not solve the pinned models again.
function solveModel(data, model, theory = data.theories[[model.activation, model.prior, model.readout].join()]) {
  const name = `${nameOf(model)}; ${data.labels[theory]}`;
  const latest = (data.latest ??= new Map());
  const solved = latest.get(name) ?? { name, model, theory, alpha1: oneUnitThreshold(data.tables, model), ...THEORIES[theory](ingredients(data.tables, model)) };
  latest.delete(name);
  latest.set(name, solved);
  if (latest.size > REMEMBERED) latest.delete(latest.keys().next().value);
  return solved;
}

// The same for any model. One that needs Python has no solution until that has answered.
function solveAny(data, computer, grid, model, { theory, others } = {}) {
  if (!needsPython(model)) return solveModel(data, model, theory);
  const solved = computer.solved(model, theory ?? data.theory, grid, others);
  return solved && { ...solved, model, name: `${nameOf(model)}; ${data.labels[solved.theory]}` };
}

function transitionLabel({ alphaSp, theory }) {
  if (theory === "universal") return "no transition";
  return alphaSp < LARGEST_ALPHA ? `α_sp = ${show(alphaSp, 3)}` : `no α_sp up to ${LARGEST_ALPHA}`;
}

const sidesOf = (alpha) => [alpha * (1 - 1e-7), alpha * (1 + 1e-7)];
const jumpsWithin = ({ alphaSp, jumps }, grid) => [alphaSp, ...jumps].filter((alpha) => alpha > grid[0] && alpha < grid.at(-1));
const sameError = (a, b) => Math.abs(logError(a) - logError(b)) < 1e-6;

// The equilibrium on the grid, and on both sides of each jump, so that these are drawn upright.
function equilibriumLine(solved, grid, key) {
  const sides = jumpsWithin(solved, grid).flatMap(sidesOf);
  const x = [...new Set([...grid, ...sides])].sort((a, b) => a - b);
  return { x, y: x.map((alpha) => solved.equilibrium(alpha)[key]), style: "solid" };
}

// The same, with a colour for each phase.
function phaseLines(solved, grid, key, colours) {
  const { x, y, style } = equilibriumLine(solved, grid, key);
  const lines = ["universal", "specialisation"].map((phase) => {
    const isOwn = (_, i) => phaseAt(solved, x[i]) === phase;
    return { label: phase, x: x.filter(isOwn), y: y.filter(isOwn), colour: colours[phase], style };
  });
  return lines.filter((line) => line.x.length);
}

// A curve's points, with one more on each side of α wherever it passes that.
function cutAt(points, alpha) {
  return points.flatMap((right, i) => {
    const left = points[i - 1];
    if (!(left?.alpha < alpha && alpha < right.alpha && right.alpha < Infinity)) return [right];
    const cut = sidesOf(alpha).map((at) => {
      const share = Math.log(at / left.alpha) / Math.log(right.alpha / left.alpha);
      const V = Math.exp(logError(left) + share * (logError(right) - logError(left))) - NEGLIGIBLE;
      return { ...left, alpha: at, V, I: left.I + share * (right.I - left.I) };
    });
    return [...cut, right];
  });
}

// The paper's other solutions, as _computed.py gives them: stable where α rises along their curve, and
// unstable where it falls. Left out are the equilibrium, and what only repeats the universal phase.
function otherSolutions({ curves, alphaSp, equilibrium, universal }) {
  return Object.entries(curves).flatMap(([name, traced]) => {
    const points = cutAt(traced, alphaSp);
    const isOther = (p) => !sameError(p, equilibrium(p.alpha)) && !(name === "unaligned" && sameError(p, universal(p.alpha)));
    return [1, -1].map((sign) => {
      const goes = (j) => sign * (points[j]?.alpha - points[j - 1]?.alpha) > 0;
      const kept = points.map((p, i) => p.alpha < Infinity && !p.unstable && (goes(i) || goes(i + 1)) && (sign < 0 || isOther(p)));
      const column = (key) => points.map((p, i) => (kept[i] ? p[key] : null));
      const phase = name === "universal" ? name : "specialisation";
      return { phase, stable: sign > 0, alpha: column("alpha"), V: column("V"), I: column("I") };
    });
  });
}

// The lines that "other branches" adds.
function otherLines({ colours, labels }, solved, grid, key) {
  if (solved.theory === "universal") return [];
  if (solved.theory === "unified") {
    const y = grid.map((alpha) => solved.universal(alpha)[key]);
    return [{ label: labels.unaligned, x: grid, y, colour: colours.universal, style: "dotted" }];
  }
  const lines = (solved.others ?? otherSolutions(solved)).map(({ phase, stable, alpha, [key]: y }) =>
    stable
      ? { label: `${phase}, metastable`, x: alpha, y, colour: colours[phase], style: "dotted" }
      : { label: "unstable", x: alpha, y, colour: colours.unstable, style: "dashed" },
  );
  return lines.filter(({ x }) => x.some((alpha) => alpha >= grid[0] && alpha <= grid.at(-1)));
}

// The labelled solutions at one α, for the pointer.
function solutionsAt(data, solved, alpha, others) {
  const [phase, equilibrium] = [phaseAt(solved, alpha), solved.equilibrium(alpha)];
  const rows = [[`${phase} (equilibrium)`, equilibrium]];
  if (!others || solved.theory === "universal") return rows;
  if (solved.theory === "unified") return [...rows, [data.labels.unaligned, solved.universal(alpha)]];
  if (phase === "specialisation") return [...rows, ["universal, metastable", solved.universal(alpha)]];
  // The specialised solution that has no overlap can repeat the universal one, as it does without order 2.
  const found = [solved.specialisation?.(alpha), solved.aligned?.(alpha)].find((each) => each && !sameError(each, equilibrium));
  return found ? [...rows, ["specialisation, metastable", found]] : rows;
}

function simulatedLines(data, model) {
  return data.runs.filter((runs) => sameModel(modelOf({ ...runs.model, channel: "gaussian" }), model)).map((runs) => ({ ...runs.line, style: "points" }));
}

function learningView(data, state, computer) {
  const [setting, pins] = [{ ...data.fixed, ...state.values() }, state.pins];
  const { alpha_min, alpha_max, others } = setting;
  if (alpha_min >= alpha_max) return { panels: [], notes: ["The least α must be below the largest."] };
  const key = setting.quantity === "error" ? "V" : "I";
  const [xlog, ylog] = [setting.scale === "log-log", setting.scale !== "linear"];
  const from = Math.max(alpha_min || Number(show(alpha_max * (xlog ? 1e-3 : 1e-4))), LEAST_ALPHA);
  const spread = (share) => (xlog ? from * (alpha_max / from) ** share : from + share * (alpha_max - from));
  const grid = Array.from({ length: 241 }, (_, i) => Number(spread(i / 240).toPrecision(6)));
  const xlim = [xlog ? from : alpha_min, alpha_max];

  const model = modelOf(setting);
  if (model.activation === TYPED && !model.expression) return { panels: [], notes: ["Type an expression in z beside “or σ(z) =”."] };
  const solved = solveAny(data, computer, grid, model, others ? { others } : {});
  const pinned = pins.map((pin) => solveAny(data, computer, grid, pin));
  const showsPaper = setting.paper && solved?.theory && solved.theory !== "paper";
  const paper = showsPaper ? [solveAny(data, computer, grid, model, { theory: "paper" })] : [];
  const all = [solved, ...pinned, ...paper];
  const refusal = all.find((each) => each?.refusal)?.refusal;
  if (refusal || all.includes(undefined)) return { panels: [], notes: [], refusal };
  const own = phaseLines(solved, grid, key, data.colours);

  // Other equilibria: the pinned ones, and the paper's.
  const besides = pinned.map((other, i) => {
    const place = placeOf(pins[i], pins);
    const look = { colour: PIN_COLOURS[place], remove: () => state.setPins(pins.filter((pin) => pin !== pins[i])) };
    return { solved: other, short: `pinned ${place + 1}`, long: `pinned ${place + 1} (${other.name})`, look };
  });
  if (showsPaper) {
    const look = { colour: data.colours.unstable, style: "dashed" };
    besides.push({ solved: paper[0], short: data.labels.paper, long: data.labels.paper, look });
  }
  const besideLines = besides.map((each) => ({
    label: `${each.long}: ${transitionLabel(each.solved)}`,
    source: each.solved.name,
    ...equilibriumLine(each.solved, grid, key),
    ...each.look,
  }));
  const [pinnedLines, paperLines] = [besideLines.slice(0, pins.length), besideLines.slice(pins.length)];
  const simulated = setting.simulations && key === "V" ? simulatedLines(data, model) : [];
  const behind = others ? otherLines(data, solved, grid, key) : [];

  const notes = [`This is ${data.labels[solved.theory]}. ${THEORY_NOTES[solved.theory]}`];
  const hasThreshold = solved.alpha1 < LARGEST_ALPHA;
  if (hasThreshold) notes.push("From α₁ on, a single unit of the teacher's can be recognised.");
  if (others && !behind.length) notes.push("There is no other branch in this range.");
  if (solved.centred) notes.push("The activation's mean is subtracted, since this channel would see it.");
  if (model.channel === "sign") notes.push("The labels are the signs of λ + noise, and V is the error on λ.");
  if (showsPaper) notes.push(`The grey dashed line is ${data.labels.paper}. ${THEORY_NOTES.paper}`);
  if (setting.simulations && !simulated.length) {
    notes.push(key === "V" ? `No runs are stored for this setting. ${data.runs_hint}` : "Runs measure only the error.");
  }
  const inRange = ({ x, y }) => y.filter((_, i) => x[i] >= xlim[0] && x[i] <= xlim[1]);
  const heights = [...own, ...besideLines, ...simulated].flatMap(inRange);
  const highest = Math.max(...heights);
  if (!(highest > LEAST_ERROR)) notes.push(`The curve is below ${LEAST_ERROR} over this whole range.`);
  const top = highest > LEAST_ERROR ? highest * (ylog ? 1.4 : key === "I" ? 1.25 : 1.05) : 1;
  const bottom = ylog ? Math.max(Math.min(...heights) / 1.4, top * 1e-6) : 0;

  const valuesAt = (alpha) => {
    const rows = [...solutionsAt(data, solved, alpha, others), ...besides.map((each) => [each.short, each.solved.equilibrium(alpha)])];
    const known = rows.filter(([, found]) => Number.isFinite(found.V));
    const measured = simulated.flatMap(({ label, x, y, error }) => {
      const i = x.indexOf(alpha);
      return i < 0 ? [] : [[label, error[i] ? `${show(y[i])} ± ${show(error[i], 2)}` : y[i]]];
    });
    return [...known.map(([label, found]) => [label, found[key] < LEAST_ERROR ? `below ${LEAST_ERROR}` : found[key]]), ...measured];
  };
  const panel = {
    xlabel: data.labels.alpha,
    ylabel: data.labels[key],
    xlim,
    ylim: [bottom, top],
    xlog,
    ylog,
    curves: [...pinnedLines, ...own, ...behind, ...paperLines, ...simulated],
    marks: [[transitionLabel(solved), solved.alphaSp], ...(hasThreshold ? [[`one unit, α₁ = ${show(solved.alpha1, 3)}`, solved.alpha1]] : [])],
    valuesAt,
    nodes: all.some((each) => each.isComputed) ? grid : undefined,
    // At a jump the pointer reads the branch that starts there.
    landmarks: [...jumpsWithin(solved, grid).map((alpha) => sidesOf(alpha)[1]), ...simulated.flatMap(({ x }) => x)],
  };
  const python = pythonFor(data, [solved, ...pinned], { showsPaper, showsOthers: others }, key, panel, from);
  return { panels: [panel], notes, model, title: solved.name, python };
}

// A program that draws the same lines. The first of the `solutions` is for the chosen model.
function pythonFor(data, solutions, { showsPaper, showsOthers }, key, { xlim, ylim, xlog, ylog }, from) {
  // An ingredient of the user's own has no name that ewnn knows.
  const literal = (value) => (data.own_names.includes(value) ? "..." : JSON.stringify(value));
  const call = ({ model, python = literal(model.activation) }) => {
    const keys = ["prior", "readout", "gamma", "delta", ...(model.channel === "gaussian" ? [] : ["channel"])];
    return `    ewnn.Model(activation=${python}, ${keys.map((name) => `${name}=${literal(model[name])}`).join(", ")}),`;
  };
  const [{ theory }] = solutions;
  const field = key === "V" ? "mmse" : "mutual_information";
  const asked = data.theory === "auto" ? "" : `, theory="${data.theory}"`;
  const others = {
    paper: [
      `others = ewnn.branches(models[0], alpha_max=${xlim[1]}${asked}).query("stable or qw > 0")`,
      'for (_, _, stable), piece in others.groupby(["phase", "piece", "stable"]):',
      `    plt.plot(piece.alpha, piece.${field}, ":" if stable else "--", color="grey")`,
    ],
    unified: [`plt.plot(alpha, ewnn.solve(models[0], alpha, phase="universal").${field}, ":", label="${data.labels.unaligned}")`],
    universal: [],
  };
  const paper = `plt.plot(alpha, ewnn.solve(models[0], alpha, theory="paper").${field}, "--", label="paper")`;
  return [
    "import matplotlib.pyplot as plt\nimport numpy as np\n\nimport ewnn\n",
    "models = [",
    ...solutions.map(call),
    "]",
    `alpha = np.${xlog ? "geomspace" : "linspace"}(${from}, ${xlim[1]}, 241)`,
    "for model in models:",
    `    print("alpha_sp =", ewnn.transition(model${asked}))`,
    `    solution = ewnn.solve(model, alpha${asked})`,
    `    plt.plot(alpha, solution.${field}, label=solution.theory)`,
    ...(showsOthers ? others[theory] : []),
    ...(showsPaper ? [paper] : []),
    ...(xlog ? ['plt.xscale("log")'] : []),
    ...(ylog ? ['plt.yscale("log")'] : []),
    `plt.axis([${[...xlim, ...ylim].map((limit) => show(limit)).join(", ")}])`,
    "plt.legend()",
    "plt.show()\n",
  ].join("\n");
}
