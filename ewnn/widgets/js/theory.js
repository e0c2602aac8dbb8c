// The paper's theory for Gaussian noise: all the mathematics that runs in a browser.
// It follows ewnn/theory/curves.py. Along each curve of solutions, a parameter t gives B, V and a cost.
// The noise then enters only through alpha = B (delta + V) and I = cost + alpha J(V) / gamma.
// The tables come from _tables.py.

const LARGEST_ALPHA = 1e4; // as in ewnn.solve

// The cubic through the four nearest nodes of an even grid. `valueAt(i)` is the value at node i.
function interpolate({ start, step, count }, valueAt, x) {
  const position = (x - start) / step;
  const i = Math.min(Math.max(Math.floor(position), 1), count - 3);
  const u = position - i;
  const outer = (u * (u - 1) * ((u + 1) * valueAt(i + 2) - (u - 2) * valueAt(i - 1))) / 6;
  const inner = ((u + 1) * (u - 2) * ((u - 1) * valueAt(i) - u * valueAt(i + 1))) / 2;
  return outer + inner;
}

const nodesOf = ({ start, step, count }) => Array.from({ length: count }, (_, i) => start + i * step);
const tabulated = (grid, values) => (x) => interpolate(grid, (i) => values[i], x);

// The last point at which `holds` is true, between one where it is and one where it is not.
function bisect(holds, inside, outside) {
  for (let step = 0; step < 30; step++) {
    const middle = (inside + outside) / 2;
    if (holds(middle)) inside = middle;
    else outside = middle;
  }
  return inside;
}

// mmse_S and iota, at one width. The table holds ln[(1 + snr) mmse_S], against ln gamma and ln snr.
function denoising(table, grids, gamma) {
  const grid = grids.snr;
  const ratios = nodesOf(grid).map((_, j) => interpolate(grids.gamma, (i) => table[i][j], Math.log(gamma)));
  const ratio = tabulated(grid, ratios);
  const mmse = (snr) => (Math.log(snr) > grid.start ? Math.exp(ratio(Math.log(snr))) : 1) / (1 + snr);

  // iota' = mmse_S / 4, integrated in ln snr by Simpson's rule.
  const slope = (x) => (Math.exp(x) * mmse(Math.exp(x))) / 4;
  const between = (a, b) => ((b - a) * (slope(a) + 4 * slope((a + b) / 2) + slope(b))) / 6;
  const nodes = nodesOf(grid);
  const sums = [Math.log1p(Math.exp(grid.start)) / 4];
  for (let i = 1; i < nodes.length; i++) sums.push(sums[i - 1] + between(nodes[i - 1], nodes[i]));
  const iota = (snr) => {
    const i = Math.min(Math.floor((Math.log(snr) - grid.start) / grid.step), grid.count - 1);
    return i < 0 ? Math.log1p(snr) / 4 : sums[i] + between(nodes[i], Math.log(snr));
  };
  return { mmse, iota };
}

// The three curves: (89); (102) with q_W = 0; and (102) with q_W > 0, traced in t = ln q̂_W.
function curvesOf(tables, { activation, prior, readout, gamma }) {
  const { grids } = tables;
  const { mu2_squared, g1, by_prior } = tables.activations[activation];
  const S = denoising(tables.readouts[readout].log_ratio, grids, gamma);
  const ofOverlap = { ...tables.priors[prior], ...by_prior[prior] };
  const [logMiss, weightCost, logGapOverMiss, logSlope] = ["log_miss", "cost", "log_gap_over_miss", "log_slope"].map(
    (name) => tabulated(grids.qw_hat, ofOverlap[name]),
  );

  const universal = (t) => {
    const B = Math.exp(t);
    const q2Hat = mu2_squared * B;
    const m = S.mmse(q2Hat);
    return { B, V: (mu2_squared * m) / 2 + g1, cost: (S.iota(q2Hat) - (q2Hat * m) / 4) / gamma };
  };
  const specialised = (B, beta, gap, costOfWeights) => {
    const q2Hat = mu2_squared * B;
    const m = beta / (1 + q2Hat * beta);
    const costOfMatrix = (Math.log1p(q2Hat * beta) - q2Hat * m) / 4;
    return { B, m, V: (mu2_squared * m) / 2 + gap, cost: costOfWeights + costOfMatrix / gamma };
  };
  const unaligned = (t) => {
    const point = specialised(Math.exp(t), 1, g1, 0);
    return { ...point, unstable: 1 - point.m > gamma };
  };
  const aligned = (t) => {
    const [qwHat, miss, qw] = [Math.exp(t), Math.exp(logMiss(t)), -Math.expm1(logMiss(t))];
    const beta = miss * (1 + qw);
    const slope = g1 > 0 ? Math.exp(logSlope(t)) : 0; // g'(q_W)
    // The equation for q̂_W is the quadratic a B² + b B = c.
    const [a, c] = [mu2_squared * beta * slope, gamma * qwHat];
    const b = mu2_squared * (qw - c * beta) + slope;
    const B = (2 * c) / (b + Math.sqrt(b * b + 4 * a * c));
    return specialised(B, beta, miss * Math.exp(logGapOverMiss(t)), weightCost(t));
  };
  return { universal: [universal, grids.B], unaligned: [unaligned, grids.B], aligned: [aligned, grids.qw_hat] };
}

// One curve at one noise: its points at the nodes, and its best stable solution at any alpha.
function branch(curve, grid, gamma, delta) {
  const at = (t) => {
    const { B, V, cost, unstable } = curve(t);
    const alpha = B < Infinity ? B * (delta + V) : Infinity;
    return { t, alpha, V, unstable, I: cost + (alpha * Math.log1p(V / delta)) / (2 * gamma) };
  };
  const points = nodesOf(grid).map(at);
  const solve = (alpha) => {
    let best = { I: Infinity };
    for (let i = 1; i < points.length; i++) {
      const [before, after] = [points[i - 1], points[i]];
      if (!(before.alpha <= alpha && alpha < after.alpha)) continue; // a solution is stable where alpha rises
      const found = at(bisect((t) => at(t).alpha <= alpha, before.t, after.t));
      if (found.I < best.I) best = found;
    }
    return best;
  };
  return { points, solve };
}

// The solution of each phase at any alpha, and the transition (6).
function theory(tables, setting) {
  const branches = {};
  for (const [name, [curve, grid]] of Object.entries(curvesOf(tables, setting))) {
    branches[name] = branch(curve, grid, setting.gamma, setting.delta);
  }
  const { universal, unaligned, aligned } = branches;
  const specialisation = (alpha) => {
    const [without, withOverlap] = [unaligned.solve(alpha), aligned.solve(alpha)];
    return withOverlap.I < without.I ? withOverlap : without;
  };

  const loses = (alpha) => !(aligned.solve(alpha).I < universal.solve(alpha).I);
  let alpha = 1e-3;
  while (alpha < LARGEST_ALPHA && loses(alpha)) alpha *= 1.1;
  const alphaSp = loses(alpha) ? Infinity : bisect(loses, alpha / 1.1, alpha);
  return { branches, universal: universal.solve, specialisation, alphaSp };
}
