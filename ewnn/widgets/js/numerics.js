// Tables, roots, integrals and curves. Nothing here is of the paper.

// A grid is {start, step, size}, with evenly spaced nodes.
const nodesOf = ({ start, step, size }) => Array.from({ length: size }, (_, i) => start + i * step);
const endOf = ({ start, step, size }) => start + (size - 1) * step;

// The cubic through the four nearest nodes. Beyond the grid it keeps the value at the end.
function tabulated({ start, step, size }, values) {
  return (x) => {
    const position = Math.min(Math.max((x - start) / step, 0), size - 1);
    const i = Math.min(Math.max(Math.floor(position), 1), size - 3);
    const u = position - i;
    const outer = (u * (u - 1) * ((u + 1) * values[i + 2] - (u - 2) * values[i - 1])) / 6;
    const inner = ((u + 1) * (u - 2) * ((u - 1) * values[i] - u * values[i + 1])) / 2;
    return outer + inner;
  };
}

const simpson = (f, a, b) => ((b - a) * (f(a) + 4 * f((a + b) / 2) + f(b))) / 6;

// Where a rising function passes through zero, by Chandrupatla's method. Infinity if it has not by `high`.
function root(f, low, high) {
  let [a, fa, b, fb] = [low, f(low), high, f(high)];
  if (!(fb > 0)) return Infinity;
  if (!(fa < 0)) return low;
  let share = 0.5;
  while (Math.abs(b - a) > 1e-7 && fa !== 0) {
    const x = a + share * (b - a);
    const fx = f(x);
    // a is the newest point, b the other end of the bracket, and c the point that has just left it.
    const sameSide = fx < 0 === fa < 0;
    const [c, fc] = sameSide ? [a, fa] : [b, fb];
    if (!sameSide) [b, fb] = [a, fa];
    [a, fa] = [x, fx];
    // Interpolate x as a parabola in f where that is monotonic, and otherwise bisect.
    const [xi, phi] = [(a - b) / (c - b), (fa - fb) / (fc - fb)];
    const parabola = (fa / (fb - fa)) * (fc / (fb - fc)) + ((c - a) / (b - a)) * (fa / (fc - fa)) * (fb / (fc - fb));
    const margin = 0.5e-7 / Math.abs(b - a);
    share = phi ** 2 < xi && (1 - phi) ** 2 < 1 - xi ? Math.min(Math.max(parabola, margin), 1 - margin) : 0.5;
  }
  return Math.abs(fa) < Math.abs(fb) ? a : b;
}

// The least x from `low` to about `high` at which `holds` is true; Infinity if there is none.
function firstTrue(holds, low, high) {
  let [below, above] = [low, low];
  while (!holds(above)) {
    if (above > high) return Infinity;
    [below, above] = [above, 1.1 * above];
  }
  while (above > below * (1 + 1e-9)) {
    const middle = (below + above) / 2;
    if (holds(middle)) above = middle;
    else below = middle;
  }
  return above;
}

// The points at(t) of a curve: at the nodes, and between two of them until `suffice(left, middle, right)`.
function refined(at, nodes, suffice) {
  const points = [at(nodes[0])];
  const fill = (from, to, left, right) => {
    const halfway = (from + to) / 2;
    const middle = at(halfway);
    if (suffice(left, middle, right) || to - from < 1e-9) return points.push(middle, right);
    fill(from, halfway, left, middle);
    fill(halfway, to, middle, right);
  };
  for (let i = 1; i < nodes.length; i++) fill(nodes[i - 1], nodes[i], points.at(-1), at(nodes[i]));
  return points;
}

// How far the point `middle` lies from the line through the other two. Each is [x, y].
function offLine([x0, y0], [x, y], [x1, y1]) {
  return Math.abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) / (Math.hypot(x1 - x0, y1 - y0) || 1);
}
