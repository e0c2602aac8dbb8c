// Learning curves for any Gaussian noise, from branches that were traced once.
// Along a branch the noise enters only through alpha = B (delta + V) and I = I0 + alpha J / gamma.

function atNoise({ phase, aligned, B, V, I0 }, delta, gamma) {
  const alpha = B.map((b, i) => b * (delta + V[i]));
  const slope = V.map((v) => Math.log1p(v / delta) / (2 * gamma)); // dI/dalpha = J/gamma
  return { phase, aligned, alpha, V, slope, I: I0.map((value, i) => value + alpha[i] * slope[i]) };
}

// The stable solution of least information at this alpha. Stable parts are those where alpha rises.
function best(branches, at) {
  let winner = { I: Infinity };
  for (const { phase, alpha, V, I, slope } of branches) {
    for (let i = 1; i < alpha.length; i++) {
      const width = alpha[i] - alpha[i - 1];
      if (!(width > 0 && alpha[i - 1] <= at && at <= alpha[i])) continue;
      const t = (at - alpha[i - 1]) / width;
      const information = I[i - 1] + t * (I[i] - I[i - 1]) + (t * (1 - t) * width * (slope[i - 1] - slope[i])) / 2;
      if (information < winner.I) winner = { phase, I: information, V: V[i - 1] ** (1 - t) * V[i] ** t };
    }
  }
  return winner;
}

// Where a solution with q_W > 0 first has less information than the universal one, (6).
function transition(universal, aligned, grid) {
  const wins = (at) => best(aligned, at).I < best(universal, at).I;
  const first = grid.findIndex(wins);
  if (first < 0) return Infinity;
  let [low, high] = [grid[first - 1] ?? 0, grid[first]];
  for (let step = 0; step < 20; step++) {
    const middle = (low + high) / 2;
    [low, high] = wins(middle) ? [low, middle] : [middle, high];
  }
  return high;
}

function learningPanel(frame, state, { alpha_max, colours, labels }) {
  const delta = Number(state.delta.toPrecision(3)); // exactly what the slider shows
  const branches = frame.branches.map((branch) => atNoise(branch, delta, frame.gamma));
  const [universal, special] = ["universal", "specialisation"].map((p) => branches.filter((b) => b.phase === p));
  const grid = Array.from({ length: 401 }, (_, i) => (alpha_max * Math.max(i, 0.1)) / 400);
  const alphaSp = transition(universal, special.filter((branch) => branch.aligned), grid);
  const [key, ylog] = [["V", "I"][state.quantity], state.scale === 1];

  const equilibrium = (label, within, x) => {
    return { label, x, y: x.map((at) => best(within, at)[key]), colour: colours[label], style: "solid" };
  };
  const curves = [equilibrium("universal", universal, [...grid.filter((at) => at < alphaSp), Math.min(alphaSp, alpha_max)])];
  if (alphaSp < alpha_max) {
    curves.push(equilibrium("specialisation", special, [alphaSp, ...grid.filter((at) => at > alphaSp)]));
  }
  const heights = curves.flatMap((curve) => curve.y).filter(Number.isFinite);

  for (const { phase, alpha, [key]: values } of branches) {
    const part = (sign) => values.map((v, i) => ([i, i + 1].some((j) => sign * (alpha[j] - alpha[j - 1]) > 0) ? v : null));
    const [stable, unstable] = [part(1), part(-1)];
    curves.push({ label: `${phase}, metastable`, x: alpha, y: stable, colour: colours[phase], style: "dotted" });
    if (unstable.some((v, i) => v !== null && alpha[i] < alpha_max)) {
      curves.push({ label: "unstable", x: alpha, y: unstable, colour: colours.unstable, style: "dashed" });
    }
  }

  const top = Math.max(...heights) * (key === "I" ? 1.25 : 1.05);
  return {
    xlabel: labels.alpha,
    ylabel: labels[key],
    xlim: [0, alpha_max],
    ylim: ylog ? [Math.max(Math.min(...heights) / 1.3, top * 1e-5), top * 1.3] : [0, top],
    ylog,
    curves,
    marks: [[alphaSp < alpha_max ? `α_sp = ${alphaSp.toPrecision(3)}` : `α_sp beyond ${alpha_max}`, Math.min(alphaSp, 2 * alpha_max)]],
    valuesAt: (at) =>
      [best(universal, at), best(special, at)]
        .filter(({ phase }) => phase)
        .map((s) => [s.phase + ((s.phase === "universal") === at < alphaSp ? " (equilibrium)" : ""), s[key]]),
  };
}
