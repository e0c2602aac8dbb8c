// Draws panels of curves as SVG, with axes, a legend and the values under the pointer.
// A panel is {xlabel, ylabel, xlim, ylim, xlog, ylog, curves, marks}; see _figure.py.

const HEIGHT = 320;
const MARGIN = { left: 62, right: 12, top: 10, bottom: 44 };
const DASHES = { solid: "none", dotted: "1 5", dashed: "6 5" };
const SVG_TAGS = new Set(["svg", "path", "line", "text", "circle"]);

// Every text goes in as a text node, never as markup.
function add(parent, tag, attributes = {}, text = "") {
  const space = SVG_TAGS.has(tag) ? "2000/svg" : "1999/xhtml";
  const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  // "q_W" has a subscript.
  text.split(/_(\w+)/).forEach((part, i) => {
    if (i % 2 === 0) return node.append(part);
    const sub = node.appendChild(document.createElementNS(node.namespaceURI, tag === "text" ? "tspan" : "sub"));
    sub.setAttribute("class", "ewnn-sub");
    sub.append(part);
  });
  return parent.appendChild(node);
}

function show(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded);
}

function ticks([low, high], log, count) {
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high];
  const rough = (to - from) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = log ? Math.ceil(rough) : unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const values = [];
  for (let i = Math.floor(from / step); i * step <= to + 1e-9; i++) {
    if (!log) values.push(i * step);
    else values.push(...(rough < 0.4 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** (i * step)));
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

function stroke(parent, curve, d) {
  const { colour, style } = curve;
  if (style === "points") return add(parent, "path", { d, stroke: colour, "stroke-width": 9 });
  return add(parent, "path", { d, stroke: colour, "stroke-width": 2.2, "stroke-dasharray": DASHES[style] });
}

// A null breaks the line.
function outline({ x, y, style }, X, Y) {
  const known = (i) => x[i] != null && y[i] != null;
  const step = (i) => {
    const point = `${X(x[i]).toFixed(1)},${Y(y[i]).toFixed(1)}`;
    return style !== "points" && known(i - 1) ? `L${point}` : `M${point}h0`; // h0 shows a lone point
  };
  return x.map((_, i) => (known(i) ? step(i) : "")).join("");
}

// Each labelled line's values at `at`, read off the line as it is drawn.
function valuesAt(panel, at, X) {
  return panel.curves.flatMap(({ label, x, y, style }) => {
    const spans = (i) => ![x[i], y[i], x[i + 1], y[i + 1]].some((v) => v == null) && x[i] <= at !== x[i + 1] <= at;
    const i = label && style !== "points" ? x.findIndex((_, j) => spans(j)) : -1;
    if (i < 0) return [];
    const t = (X(at) - X(x[i])) / (X(x[i + 1]) - X(x[i]));
    return [[label, panel.ylog ? y[i] * (y[i + 1] / y[i]) ** t : y[i] + t * (y[i + 1] - y[i])]];
  });
}

function drawPanel(box, panel) {
  const width = box.clientWidth;
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, HEIGHT - MARGIN.bottom];
  const X = scale(panel.xlim, panel.xlog, left, right);
  const Y = scale(panel.ylim, panel.ylog, bottom, top);
  const description = `${panel.ylabel} against ${panel.xlabel}`;
  const svg = add(box, "svg", { width, height: HEIGHT, role: "img", "aria-label": description });

  for (const value of ticks(panel.xlim, panel.xlog, (right - left) / 60)) {
    add(svg, "line", { class: "ewnn-grid", x1: X(value), x2: X(value), y1: top, y2: bottom });
    add(svg, "text", { x: X(value), y: bottom + 17, "text-anchor": "middle" }, show(value, 6));
  }
  for (const value of ticks(panel.ylim, panel.ylog, 7)) {
    add(svg, "line", { class: "ewnn-grid", x1: left, x2: right, y1: Y(value), y2: Y(value) });
    add(svg, "text", { x: left - 6, y: Y(value) + 4, "text-anchor": "end" }, show(value, 6));
  }
  add(svg, "path", { d: `M${left},${top}V${bottom}H${right}`, stroke: "currentColor" });
  add(svg, "text", { x: (left + right) / 2, y: HEIGHT - 7, "text-anchor": "middle" }, panel.xlabel);
  const upright = `translate(13,${(top + bottom) / 2}) rotate(-90)`;
  add(svg, "text", { transform: upright, "text-anchor": "middle" }, panel.ylabel);

  // An inner SVG clips the curves to the axes.
  const [w, h] = [right - left, bottom - top];
  const area = add(svg, "svg", { class: "ewnn-area", x: left, y: top, width: w, height: h });
  area.setAttribute("viewBox", `${left} ${top} ${w} ${h}`);
  const legend = add(box, "div", { class: "ewnn-legend" });
  const listed = new Set([""]);
  const marks = panel.marks.map(([label, x]) => ({ label, x: [x, x], y: panel.ylim, colour: "#888", style: "solid" }));
  for (const curve of [...marks, ...panel.curves]) {
    const thin = marks.includes(curve) ? "ewnn-mark" : "ewnn-curve";
    stroke(area, curve, outline(curve, X, Y)).setAttribute("class", thin);
    if (listed.has(curve.label)) continue;
    listed.add(curve.label);
    const entry = add(legend, "span", {}, curve.label);
    const key = add(entry, "svg", { width: 30, height: 12 });
    stroke(key, curve, curve.style === "points" ? "M13,6h0" : "M2,6H24").setAttribute("class", thin);
    entry.prepend(key);
  }

  const cursor = add(area, "line", { class: "ewnn-cursor", y1: top, y2: bottom });
  const tip = add(box, "div", { class: "ewnn-tip" });
  const point = (event) => {
    const pixel = event.clientX - svg.getBoundingClientRect().left;
    const at = Number(show(X.invert(pixel), 3));
    const inside = event.type !== "pointerleave" && pixel > left && pixel <= right;
    box.classList.toggle("ewnn-pointing", inside);
    if (!inside) return;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, X(at));
    tip.replaceChildren();
    for (const [label, value] of [[panel.xlabel, at], ...(panel.valuesAt?.(at) ?? valuesAt(panel, at, X))]) {
      add(tip, "div", {}, `${label}: ${show(value)}`);
    }
    const beside = pixel < (left + right) / 2 ? pixel + 12 : pixel - 12 - tip.offsetWidth;
    tip.style.left = `${Math.max(0, Math.min(beside, width - tip.offsetWidth))}px`;
  };
  for (const type of ["pointermove", "pointerdown", "pointerleave"]) svg.addEventListener(type, point);
}

// Python sends each distinct array once, and {array: index} wherever it is used.
function unpack(text) {
  const { arrays, content } = JSON.parse(text);
  return JSON.parse(JSON.stringify(content), (_, value) => (value?.array === undefined ? value : arrays[value.array]));
}

function render({ model, el }) {
  const root = add(el, "div", { class: "ewnn-plot" });
  let data = unpack(model.get("data"));
  const draw = () => {
    if (!root.clientWidth) return;
    const state = Object.fromEntries(model.get("controls").map((name) => [name, model.get(name)]));
    const frame = data.axes.reduce((frames, name) => frames[state[name]], data.frames);
    const panels = frame.branches ? [learningPanel(frame, state, data)] : frame;
    root.replaceChildren();
    panels.map(() => add(root, "div", { class: "ewnn-panel" })).forEach((box, i) => drawPanel(box, panels[i]));
  };
  for (const name of model.get("controls")) model.on(`change:${name}`, draw);
  model.on("change:data", () => {
    data = unpack(model.get("data"));
    draw();
  });
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (width !== (width = root.clientWidth)) requestAnimationFrame(draw);
  });
  observer.observe(root);
  return () => observer.disconnect();
}

export default { render };
