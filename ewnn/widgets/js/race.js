// One frame of a recorded run: the search and Metropolis on the same data. See _race.py.

function raceView(data, { alpha, progress }) {
  const { epochs, matrices, found, panel, outcome } = data.runs[alpha];
  const frame = Math.round((progress / 100) * (epochs.length - 1));
  const maps = Object.entries(matrices).map(([title, frames]) => ({ title, size: data.size, cells: frames[frame], found: found[title][frame] }));
  const marks = [[`epoch ${epochs[frame]}`, epochs[frame]]];
  return { panels: [...maps, { ...panel, marks }], notes: [outcome] };
}

// ipywidgets has a Play control, but its icons break in a page that has a Font Awesome of its own.
function addPlayButton(parent, state) {
  const row = add(parent, "div", { class: "ewnn-buttons" });
  parent.prepend(row);
  const button = add(row, "button", { type: "button" }, "Play");
  let timer = null;
  const moveTo = (progress) => state.enter({ progress: String(progress) });
  const pause = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  button.addEventListener("click", () => {
    if (timer) return pause();
    if (state.get("progress") === 100) moveTo(0);
    button.textContent = "Pause";
    timer = setInterval(() => (state.get("progress") < 100 ? moveTo(state.get("progress") + 1) : pause()), 80);
  });
}
