// The theories, for Gaussian noise: all of the book's mathematics that runs in a browser.
// Along a curve of solutions, a parameter t gives B, the error V and a cost. The noise then enters only
// through α = B (Δ + V) and I = cost + α J(V)/γ. At each α, the solution of least I is the equilibrium.
// The tables come from _tables.py.

const LARGEST_ALPHA = 1e4; // as in ewnn.solve
const LEAST_ERROR = 1e-12; // a smaller one is shown as this bound, since its digits would not be true
const LEAST_JUMP = 0.004; // in E v² (1 - q_W), as in ewnn.transition
const NEGLIGIBLE = 1e-16; // an error whose changes are not followed

// The ingredients.

// mmse_S and ι at one width. The table holds ln[(1 + snr) mmse_S], against ln snr and ln γ.
function denoising(table, grids, gamma) {
  const grid = grids.snr;
  const logRatio = tabulated(grid, table.map((row) => tabulated(grids.gamma, row)(Math.log(gamma))));
  const logMmse = (snr) => logRatio(Math.log(snr)) - Math.log1p(snr);
  const mmse = (snr) => Math.exp(logMmse(snr));

  // ι′ = mmse_S/4, integrated in ln snr. Beyond the table's ends, (1 + snr) mmse_S is constant.
  const slope = (x) => (Math.exp(x) * mmse(Math.exp(x))) / 4;
  const nodes = nodesOf(grid);
  const sums = [Math.log1p(Math.exp(grid.start)) / 4];
  for (let i = 1; i < nodes.length; i++) sums.push(sums[i - 1] + simpson(slope, nodes[i - 1], nodes[i]));
  const iota = (snr) => {
    const i = Math.min(Math.floor((Math.log(snr) - grid.start) / grid.step), grid.size - 1);
    return i < 0 ? Math.log1p(snr) / 4 : sums[i] + simpson(slope, nodes[i], Math.log(snr));
  };

  // q̂_⋆, at which mmse_S is β. No signal is harder to denoise than a Gaussian one, so it is below 1/β.
  const equivalentSnr = (beta) => Math.exp(root((x) => Math.log(beta) - logMmse(Math.exp(x)), -30, 1 - Math.log(beta)));

  // c = (m - β)/mmse_S′(q̂_⋆). Both parts are divided by β, which may be tiny.
  const coupling = (qStar, q2Hat) => {
    if (q2Hat < 1e-6 * qStar) return q2Hat; // the limit, where the difference below is lost in rounding
    const x = Math.log(qStar);
    const fall = -Math.expm1(logRatio(Math.log(qStar + q2Hat)) - logRatio(x) - Math.log1p(q2Hat / (1 + qStar)));
    const steepness = 1 / (1 + qStar) - (logRatio(x + 0.02) - logRatio(x - 0.02)) / (0.04 * qStar);
    return fall / steepness;
  };
  return { mmse, iota, equivalentSnr, coupling };
}

function ingredients(tables, { activation, prior, readout, gamma, delta }) {
  const { grids } = tables;
  const { mu2_squared, g1, by_prior } = tables.activations[activation];
  const columns = { ...tables.priors[prior], ...by_prior[prior] };
  const [logMiss, weightCost, logGapOverMiss, logSlope] = ["log_miss", "cost", "log_gap_over_miss", "log_slope"].map(
    (name) => tabulated(grids.qw_hat, columns[name]),
  );
  // A hidden unit at t = ln q̂_W.
  const unit = (t) => {
    const [miss, qw] = [Math.exp(logMiss(t)), -Math.expm1(logMiss(t))];
    return {
      qwHat: Math.exp(t),
      qw,
      miss, // 1 - q_W
      beta: miss * (1 + qw), // 1 - q_W²
      gap: g1 > 0 ? miss * Math.exp(logGapOverMiss(t)) : 0, // g(1) - g(q_W)
      slope: g1 > 0 ? Math.exp(logSlope(t)) : 0, // g′(q_W)
      cost: weightCost(t), // Γ_W
    };
  };
  const ignorant = { qwHat: 0, qw: 0, miss: 1, beta: 1, gap: g1, slope: 0, cost: 0 };
  const { log_ratio, sizes } = tables.readouts[readout];
  return { grids, gamma, delta, mu2_squared, g1, unit, ignorant, sizes, S: denoising(log_ratio, grids, gamma) };
}

// The paper's specialisation system (102). What the units leave of S is taken to be Gaussian.

function specialised({ gamma, mu2_squared }, B, { beta, gap, cost }) {
  const q2Hat = mu2_squared * B;
  const m = beta / (1 + q2Hat * beta);
  const costOfMatrix = (Math.log1p(q2Hat * beta) - q2Hat * m) / 4;
  return { B, m, V: (mu2_squared * m) / 2 + gap, cost: cost + costOfMatrix / gamma };
}

// With q_W = 0, traced in t = ln B.
const unalignedCurve = (model) => (t) => {
  const point = specialised(model, Math.exp(t), model.ignorant);
  return { ...point, unstable: 1 - point.m > model.gamma };
};

// With q_W > 0, traced in t = ln q̂_W. The equation for q̂_W is the quadratic a B² + b B = c.
const alignedCurve = (model) => (t) => {
  const { gamma, mu2_squared } = model;
  const unit = model.unit(t);
  const [a, c] = [mu2_squared * unit.beta * unit.slope, gamma * unit.qwHat];
  const b = mu2_squared * (unit.qw - c * unit.beta) + unit.slope;
  return specialised(model, (2 * c) / (b + Math.sqrt(b * b + 4 * a * c)), unit);
};

// The unified system. The units' overlaps count as one more look at S, at the snr q̂_⋆.

function unified({ gamma, mu2_squared, S }, B, qStar, { miss, gap, cost }) {
  const q2Hat = mu2_squared * B;
  const m = S.mmse(qStar + q2Hat);
  const costOfMatrix = S.iota(qStar + q2Hat) - S.iota(qStar) - (q2Hat * m) / 4;
  return { B, miss, gap, V: (mu2_squared * m) / 2 + gap, cost: cost + costOfMatrix / gamma };
}

// With q_W = 0 it is the universal system (89), traced in t = ln B.
const universalCurve = (model) => (t) => unified(model, Math.exp(t), 0, model.ignorant);

// Finds the B at which a rising function of it is zero; Infinity if that is far beyond the range of α.
// Along a curve each answer is near the last, so it looks there first.
function precisionFinder({ grids }) {
  let x = 0; // ln B
  return (f) => {
    const ofLog = (x) => f(Math.exp(x));
    const near = x < endOf(grids.B) ? root(ofLog, x - 0.6, x + 0.6) : Infinity;
    x = Math.abs(near - x) < 0.5 ? near : root(ofLog, grids.B.start, endOf(grids.B) + 1);
    return Math.exp(x);
  };
}

// Read-outs of one size, traced in t = ln q̂_W. B solves γ q̂_W = c q_W + B g′(q_W).
function oneSizeCurve(model) {
  const { gamma, mu2_squared, S } = model;
  const precisionAt = precisionFinder(model);
  return (t) => {
    const unit = model.unit(t);
    const qStar = S.equivalentSnr(unit.beta);
    const drive = (B) => S.coupling(qStar, mu2_squared * B) * unit.qw + B * unit.slope;
    const B = precisionAt((B) => Math.log(drive(B) / (gamma * unit.qwHat)));
    return unified(model, B, qStar, unit);
  };
}

// A continuous law of read-outs, traced in t = ln q̂_⋆. B is such that the units leave β = mmse_S(q̂_⋆).
function manySizesCurve(model) {
  const { mu2_squared, S } = model;
  const [respond, precisionAt] = [unitsResponse(model), precisionFinder(model)];
  return (t) => {
    const qStar = Math.exp(t);
    const units = (B) => respond(S.coupling(qStar, mu2_squared * B), B);
    const B = precisionAt((B) => Math.log(S.mmse(qStar) / units(B).beta));
    return B < Infinity ? unified(model, B, qStar, units(B)) : { B };
  };
}

// Given c and B, a unit with read-out v minimises γ Γ_W + v² [c (1 - q_W²)/4 + B (g(1) - g(q_W))/2].
// Cut the way from q_W = 0 to 1 into small steps. Each has a price γ q̂_W dq_W/2, and gains v² times
// (c q_W + B g′) dq_W/2. So it is taken by the units whose v² is above price/gain.
// The response to c and B is a mean unit: its cost is averaged over v, and the rest with the weight v².
function unitsResponse({ grids, gamma, unit, ignorant, sizes }) {
  const nodes = nodesOf(grids.qw_hat).filter((t) => unit(t).miss > 1e-40);
  const levels = [ignorant, ...nodes.map(unit)];
  const steps = nodes.map((t, i) => {
    const { qwHat, qw, slope } = unit(t - grids.qw_hat.step / 2);
    const [from, to] = [levels[i], levels[i + 1]];
    const half = (from.miss - to.miss) / 2; // dq_W/2
    return { from, to, price: gamma * qwHat * half, gainPerC: qw * half, gainPerB: slope * half };
  });
  const leastV2 = ({ price, gain }) => price / gain;
  const largestV2 = Math.exp(endOf(sizes.grid));
  const logShareBelow = tabulated(sizes.grid, sizes.log_share_below);
  const logWeightBelow = tabulated(sizes.grid, sizes.log_weight_below);

  return (c, B) => {
    // A step cannot be taken before the one below it. If it is the better bargain, the two are taken
    // together, in a leap. This is Maxwell's construction.
    const leaps = [];
    for (const { from, to, price, gainPerC, gainPerB } of steps) {
      const leap = { from, to, price, gain: c * gainPerC + B * gainPerB };
      while (leaps.length && leastV2(leap) < leastV2(leaps[leaps.length - 1])) {
        const below = leaps.pop();
        leap.from = below.from;
        leap.price += below.price;
        leap.gain += below.gain;
      }
      leaps.push(leap);
    }
    // Start from the last level that any unit reaches, and undo each leap for the units that do not take it.
    while (leaps.length && leastV2(leaps[leaps.length - 1]) > largestV2) leaps.pop();
    let { cost, miss, beta, gap } = leaps.at(-1)?.to ?? ignorant;
    for (const leap of leaps) {
      const logV2 = Math.log(leastV2(leap));
      const share = Math.exp(logShareBelow(logV2));
      const weight = Math.exp(logWeightBelow(logV2));
      cost += share * (leap.from.cost - leap.to.cost);
      miss += weight * (leap.from.miss - leap.to.miss);
      beta += weight * (leap.from.beta - leap.to.beta);
      gap += weight * (leap.from.gap - leap.to.gap);
    }
    return { cost, miss, beta, gap };
  };
}

// From curves to the equilibrium.

const informationRate = ({ gamma, delta }, V) => Math.log1p(V / delta) / (2 * gamma); // dI/dα = J(V)/γ
const logError = ({ V }) => Math.log(V + NEGLIGIBLE);

// Points of a curve, from t = `start` to `end`, so close that ln V is linear in ln α between them.
function trace(model, curve, start, end) {
  const at = (t) => {
    const point = curve(t);
    const alpha = point.B < Infinity ? point.B * (model.delta + point.V) : Infinity;
    return { ...point, alpha, I: point.cost + alpha * informationRate(model, point.V) };
  };
  const isFar = ({ B, alpha }) => !(alpha < Infinity && Math.log(B) < endOf(model.grids.B));
  const place = (point) => [20 * Math.log(point.alpha), logError(point)]; // V can fall as fast as α^-20
  const isShort = (left, _, right) => Math.abs(logError(left) - logError(right)) < 0.6; // or an S may pass for a line
  const suffice = (...three) => three.every(isFar) || (isShort(...three) && offLine(...three.map(place)) < 2e-3);
  return refined(at, nodesOf({ start, step: 0.5, size: Math.ceil((end - start) / 0.5) + 1 }), suffice);
}

// The solution at an α between two neighbouring points.
function between(model, left, right, alpha) {
  const share = (at) => Math.log(at / left.alpha) / Math.log(right.alpha / left.alpha);
  const V = (at) => left.V + (left.V + NEGLIGIBLE) * Math.expm1(share(at) * (logError(right) - logError(left)));
  const I = left.I + simpson((at) => informationRate(model, V(at)), left.alpha, alpha);
  const linear = (key) => left[key] + share(alpha) * (right[key] - left[key]);
  return { V: V(alpha), I, miss: linear("miss"), gap: linear("gap") };
}

// A function of α that gives the solution of least I on a curve. A solution is stable where α rises along
// the curve, and `piece` counts those stretches.
function leastOn(model, points) {
  const pieces = [];
  points.forEach((point, i) => {
    if (points[i - 1]?.alpha < point.alpha && point.alpha < Infinity) pieces.at(-1).push(point);
    else pieces.push([point]);
  });
  const rising = pieces.filter((piece) => piece.length > 1);
  return (alpha) => {
    let best = { I: Infinity };
    rising.forEach((own, piece) => {
      if (!(own[0].alpha <= alpha && alpha < own.at(-1).alpha)) return;
      const i = own.findIndex((point) => alpha < point.alpha);
      const found = between(model, own[i - 1], own[i], alpha);
      if (found.I < best.I) best = { ...found, piece };
    });
    return best;
  };
}

const againstB = (model, curve) => trace(model, curve(model), model.grids.B.start, endOf(model.grids.B));

function againstQwHat(model, curve) {
  const points = trace(model, curve(model), model.grids.qw_hat.start, endOf(model.grids.qw_hat) - 0.5);
  // If σ has a jump, g′(1) is infinite. The curve then ends at B = 0, and q_W = 1 is a solution at every B.
  const last = points.at(-1);
  const known = () => (t) => ({ ...last, B: Math.exp(t) });
  return last.B < 1 && last.V < NEGLIGIBLE ? [...points, ...againstB(model, known)] : points;
}

const lesser = (a, b) => (b.I < a.I ? b : a);

// Each theory gives its equilibrium and its universal phase at any α, its transition, and the α of its jumps.
const THEORIES = {
  universal(model) {
    const universal = leastOn(model, againstB(model, universalCurve));
    return { equilibrium: universal, universal, alphaSp: Infinity, jumps: [] };
  },

  // It also gives its other phase, and all its curves.
  paper(model) {
    const curves = {
      universal: againstB(model, universalCurve),
      unaligned: againstB(model, unalignedCurve),
      aligned: againstQwHat(model, alignedCurve),
    };
    const [universal, unaligned, aligned] = Object.values(curves).map((points) => leastOn(model, points));
    const specialisation = (alpha) => lesser(unaligned(alpha), aligned(alpha));
    const alphaSp = firstTrue((alpha) => aligned(alpha).I < universal(alpha).I, 1e-3, LARGEST_ALPHA); // (6)
    const equilibrium = (alpha) => (alpha < alphaSp ? universal(alpha) : specialisation(alpha));
    return { equilibrium, universal, specialisation, aligned, curves, alphaSp, jumps: [alphaSp] };
  },

  unified(model) {
    // One curve: the universal one, as far as the B at which the solutions with an overlap leave it.
    const without = againstB(model, universalCurve);
    const withOverlap = model.sizes
      ? trace(model, manySizesCurve(model), -10, 1.5 * endOf(model.grids.qw_hat))
      : againstQwHat(model, oneSizeCurve);
    const before = without.filter(({ B }) => B < withOverlap[0].B);
    const equilibrium = leastOn(model, [...before, ...withOverlap]);

    const jumps = jumpsOf(equilibrium);
    const alphaSp = unifiedTransition(model, equilibrium, jumps);
    return { equilibrium, universal: leastOn(model, without), alphaSp, jumps };
  },
};

// Where half of the higher orders is learnt. A quadratic σ has none. It specialises at the first jump that
// ends with the weights more than half learnt, or else where they come to be so.
function unifiedTransition({ g1 }, equilibrium, jumps) {
  const firstWith = (holds) => firstTrue((alpha) => holds(equilibrium(alpha)), 1e-6, LARGEST_ALPHA);
  if (g1 > 0) return firstWith(({ gap }) => gap <= g1 / 2);
  const specialises = (alpha) => {
    const [before, after] = [equilibrium(alpha * (1 - 1e-7)), equilibrium(alpha)];
    return after.miss < 1 / 2 && before.miss - after.miss > LEAST_JUMP;
  };
  return jumps.find(specialises) ?? firstWith(({ miss }) => miss < 1 / 2);
}

// The equilibrium jumps where it passes from one piece of its curve to a later one.
function jumpsOf(equilibrium) {
  const jumps = [];
  let alpha = 1e-6;
  for (;;) {
    const { piece } = equilibrium(alpha);
    alpha = firstTrue((later) => equilibrium(later).piece > piece, alpha, LARGEST_ALPHA);
    if (alpha === Infinity) return jumps;
    jumps.push(alpha);
  }
}

// α_1, at which one unit saves as many nats as its weights cost, as in threshold.py. Infinity if there is none.
function oneUnitThreshold({ grids, activations, priors, readouts }, { activation, prior, readout, gamma, delta }) {
  if (!priors[prior].has_one_size || !readouts[readout].has_one_size) return Infinity;
  const { mu2_squared, g1 } = activations[activation];
  const at = (logGamma) => denoising(readouts[readout].log_ratio, grids, Math.exp(logGamma));
  const [low, high] = [Math.max(Math.log(gamma) - 0.01, grids.gamma.start), Math.min(Math.log(gamma) + 0.01, endOf(grids.gamma))];
  const [narrower, S, wider] = [low, Math.log(gamma), high].map(at);
  const V = (B) => (mu2_squared * S.mmse(mu2_squared * B)) / 2 + g1;
  const worth = (B) => (B * V(B)) / 2 + (wider.iota(mu2_squared * B) - narrower.iota(mu2_squared * B)) / (high - low);
  const B = Math.exp(root((x) => Math.tanh(worth(Math.exp(x)) / (gamma * Math.LN2) - 1), grids.B.start, endOf(grids.B)));
  return B < Infinity ? B * (delta + V(B)) : Infinity;
}
