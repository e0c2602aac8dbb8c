// The values at a place on the x axis, which a mouse, a finger or the arrow keys choose.

const SNAP = 4; // pixels within which one of a panel's `landmarks`, such as a simulation, takes the pointer

// A panel that can compute its values gives them anywhere, unless it names `nodes`. Any other has true ones only at its curves' nodes.
function stops({ xlim: [from, to], valuesAt, nodes, curves, landmarks = [] }, X) {
  const pixels = Array.from({ length: Math.floor(X(to) - X(from)) }, (_, i) => X(from) + i + 1);
  const all = nodes ?? (valuesAt ? pixels.map((p) => Number(show(X.invert(p)))) : curves.flatMap(({ x }) => x ?? []));
  return [...new Set([...all, ...landmarks])].filter((x) => x !== null && x >= from && x <= to).sort((a, b) => a - b);
}

function storedAt({ curves }, at) {
  return curves.flatMap(({ label, x, y }) => x.flatMap((node, i) => (node === at && y[i] != null ? [[label, y[i]]] : [])));
}

function addPointer(box, panel, { svg, area, X }) {
  const name = `${panel.ylabel} against ${panel.xlabel}. The arrow keys read its values.`;
  Object.entries({ tabindex: 0, role: "application", "aria-label": name }).forEach((pair) => svg.setAttribute(...pair));
  const cursor = add(area, "line", { class: "ewnn-cursor", y1: 0, y2: HEIGHT });
  const tip = add(box, "div", { class: "ewnn-tip", role: "status" });
  const places = stops(panel, X);
  let index = -1;

  const moveTo = (wanted) => {
    if (!places.length) return;
    index = Math.max(0, Math.min(wanted, places.length - 1));
    const [at, width] = [places[index], box.clientWidth];
    box.classList.add("ewnn-pointing");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, X(at));
    tip.replaceChildren();
    for (const [label, value] of [[panel.xlabel, show(at, 5)], ...(panel.valuesAt?.(at) ?? storedAt(panel, at))]) {
      add(tip, "div", {}, `${label}: ${typeof value === "number" ? show(value) : value}`);
    }
    const beside = X(at) < width / 2 ? X(at) + 12 : X(at) - 12 - tip.offsetWidth;
    tip.style.left = `${Math.max(0, Math.min(beside, width - tip.offsetWidth))}px`;
  };
  const follow = (event) => {
    const distances = places.map((x) => Math.abs(X(x) - (event.clientX - svg.getBoundingClientRect().left)));
    const pulled = distances.map((distance, i) => (distance < SNAP && panel.landmarks?.includes(places[i]) ? distance - SNAP : distance));
    moveTo(pulled.indexOf(Math.min(...pulled)));
  };
  const hide = () => box.classList.remove("ewnn-pointing");

  for (const type of ["pointermove", "pointerdown"]) svg.addEventListener(type, follow);
  svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide()); // they stay after a tap
  svg.addEventListener("blur", hide);
  svg.addEventListener("keydown", (event) => {
    const step = Math.ceil(places.length / 40);
    // A step ends at the first landmark on its way.
    const toward = (sign) => {
      const way = Array.from({ length: step }, (_, i) => index + sign * (i + 1));
      return way.find((i) => panel.landmarks?.includes(places[i])) ?? way.at(-1);
    };
    const next = { ArrowLeft: toward(-1), ArrowRight: toward(1), Home: 0, End: Infinity }[event.key];
    if (event.key === "Escape") hide();
    if (next === undefined) return;
    event.preventDefault();
    moveTo(next);
  });
}
