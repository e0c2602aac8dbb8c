// Draws a panel of curves as SVG, or a matrix as a heat map. _panels.py describes both.

const HEIGHT = 320;
const MARGIN = { left: 62, right: 12, top: 10, bottom: 44 };
const DASHES = { solid: "none", dotted: "1 5", dashed: "6 5" };
const ARROW = "m-5,0h10m-5,0v-9m-3,3l3,-3l3,3"; // upward from a bar, for a lower bound
const SVG_TAGS = new Set(["svg", "path", "line", "text", "g"]);

// Every text goes in as a text node, never as markup.
function add(parent, tag, attributes = {}, text = "") {
  const space = SVG_TAGS.has(tag) ? "2000/svg" : "1999/xhtml";
  const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  // "q_W" has a subscript.
  text.split(/_(sp|W)\b/).forEach((part, i) => {
    if (i % 2 === 0) return node.append(part);
    const sub = node.appendChild(document.createElementNS(node.namespaceURI, tag === "text" ? "tspan" : "sub"));
    if (tag === "text") sub.setAttribute("style", "baseline-shift: -0.3em; font-size: 80%");
    sub.append(part);
  });
  return parent.appendChild(node);
}

function show(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded);
}

function ticks([low, high], wantsLog, count) {
  const log = wantsLog && high > 10 * low; // a shorter stretch may hold no round logarithm
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high];
  const rough = (to - from) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = log ? Math.ceil(rough) : unit * [1, 2, 5, 10].find((factor) => factor * unit >= 0.8 * rough);
  const values = [];
  for (let i = Math.floor(from / step); i * step <= to + 1e-9; i++) {
    if (!log) values.push(i * step);
    else values.push(...(to - from < 3 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** (i * step)));
  }
  const slack = 1e-9 * Math.abs(low);
  return values.filter((value) => value >= low - slack && value <= high + 1e-9 * Math.abs(high));
}

// Maps a value to a pixel, and back with .invert.
function scale(limits, log, start, end) {
  const [there, back] = log ? [(v) => Math.log(Math.max(v, 1e-300)), Math.exp] : [(v) => v, (v) => v];
  const [low, high] = limits.map(there);
  const pixel = (v) => Math.max(-1e5, Math.min(1e5, start + ((there(v) - low) / (high - low)) * (end - start)));
  pixel.invert = (p) => back(low + ((p - start) / (end - start)) * (high - low));
  return pixel;
}

// The look is set by attributes, so that a saved SVG has it too.
function stroke(parent, { colour, style, thin }, d) {
  const width = style === "points" ? 8 : thin ? 1 : 2.2;
  const look = { fill: "none", stroke: colour, "stroke-width": width, "stroke-linecap": "round" };
  return add(parent, "path", { d, ...look, "stroke-dasharray": DASHES[style] ?? "none" });
}

// A null breaks the line.
function outline({ x, y, style }, X, Y) {
  const known = (i) => Number.isFinite(x[i]) && Number.isFinite(y[i]);
  const step = (i) => {
    const point = `${X(x[i]).toFixed(1)},${Y(y[i]).toFixed(1)}`;
    if (style === "bounds") return `M${point}${ARROW}`;
    return style !== "points" && known(i - 1) ? `L${point}` : `M${point}h0`; // h0 shows a lone point
  };
  return x.map((_, i) => (known(i) ? step(i) : "")).join("");
}

function errorBars({ x, y, error }, X, Y) {
  return x.map((at, i) => `M${X(at)},${Y(y[i] - error[i])}V${Y(y[i] + error[i])}`).join("");
}

function drawKey(parent, curve) {
  stroke(parent, curve, { points: "M13,6h0", bounds: `M13,11${ARROW}` }[curve.style] ?? "M2,6H24");
}

// The marks and the curves, as lines.
function linesOf({ marks, curves, ylim }) {
  const upright = ([label, x], i) => ({ label, x: [x, x], y: ylim, colour: "#888", thin: true, style: i ? "dashed" : "solid" });
  return [...marks.map(upright), ...curves];
}

// The first line of each label.
function legendOf(panel) {
  return linesOf(panel).filter((line, i, all) => all.findIndex(({ label }) => label === line.label) === i);
}

// Returns the SVG, and its two scales.
function drawAxes(box, panel, width) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, HEIGHT - MARGIN.bottom];
  const X = scale(panel.xlim, panel.xlog, left, right);
  const Y = scale(panel.ylim, panel.ylog, bottom, top);
  const svg = add(box, "svg", { width, height: HEIGHT, fill: "currentColor" });
  const grid = { stroke: "currentColor", "stroke-opacity": 0.1 };

  let taken = -Infinity;
  for (const value of ticks(panel.xlim, panel.xlog, (right - left) / 55)) {
    add(svg, "line", { ...grid, x1: X(value), x2: X(value), y1: top, y2: bottom });
    const room = 4 * show(value, 6).length;
    if (X(value) - room < taken) continue;
    taken = X(value) + room;
    add(svg, "text", { x: Math.min(X(value), width - room), y: bottom + 17, "text-anchor": "middle" }, show(value, 6));
  }
  for (const value of ticks(panel.ylim, panel.ylog, 7)) {
    add(svg, "line", { ...grid, x1: left, x2: right, y1: Y(value), y2: Y(value) });
    add(svg, "text", { class: "ewnn-y", x: left - 6, y: Y(value) + 4, "text-anchor": "end" }, show(value, 6));
  }
  add(svg, "path", { d: `M${left},${top}V${bottom}H${right}`, stroke: "currentColor", fill: "none" });
  add(svg, "text", { x: (left + right) / 2, y: HEIGHT - 7, "text-anchor": "middle" }, panel.xlabel);
  const upright = `translate(13,${(top + bottom) / 2}) rotate(-90)`;
  add(svg, "text", { transform: upright, "text-anchor": "middle" }, panel.ylabel);

  // An inner SVG clips the curves to the axes.
  const [w, h] = [right - left, bottom - top];
  const area = add(svg, "svg", { class: "ewnn-area", x: left, y: top, width: w, height: h });
  area.setAttribute("viewBox", `${left} ${top} ${w} ${h}`);
  for (const line of linesOf(panel)) {
    stroke(area, line, outline(line, X, Y));
    if (line.error) stroke(area, { colour: line.colour, thin: true }, errorBars(line, X, Y));
  }
  return { svg, area, X };
}

function drawPanel(box, panel) {
  if (panel.cells) return drawMatrix(box, panel);
  const axes = drawAxes(box, panel, box.clientWidth);
  const legend = add(box, "div", { class: "ewnn-legend" });
  for (const line of legendOf(panel)) {
    const entry = add(legend, "span", {}, line.label);
    entry.prepend(add(entry, "svg", { width: 30, height: 12, "aria-hidden": true }));
    drawKey(entry.firstChild, line);
    if (line.remove) add(entry, "button", { type: "button", "aria-label": `Remove ${line.label}` }, "×").onclick = line.remove;
  }
  addPointer(box, panel, axes);
}

// Each cell is a letter, from "a" for 0 to "z" for 1. It sets an opacity, so that either theme suits it.
function drawMatrix(box, { title, size, cells, found }) {
  const levels = [...cells].map((letter) => (letter.charCodeAt(0) - 97) / 25);
  const diagonal = levels.reduce((sum, level, i) => sum + (i % (size + 1) ? 0 : level), 0) / size;
  const text = `${title}: the diagonal averages ${diagonal.toFixed(1)}`;
  add(box, "div", {}, title);
  const canvas = add(box, "canvas", { width: size, height: size, role: "img", "aria-label": text });
  const pixels = Uint8ClampedArray.from(levels.flatMap((level) => [0, 114, 178, 255 * level]));
  canvas.getContext("2d").putImageData(new ImageData(pixels, size), 0, 0);
  add(box, "div", {}, `${found} of ${size} units found`);
}
