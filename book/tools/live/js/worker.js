// Python, in a worker, so that the page answers while it runs. python.js sends the requests.

import { download } from "./dom.js";

// An endless loop that prints must not bury the page, or Stop could not be pressed.
const MOST_OUTPUTS = 2000;
const MOST_CHARACTERS = 200_000;

let pyodide, kernel;
let current; // the request that is being answered, and how much it has shown
const fetched = new Set();

const post = (output) => postMessage({ number: current.number, output });

function show(output) {
  if (output.kind.startsWith("comm_") || output.kind === "traceback") return post(output);
  if (current.isCut) return undefined;
  const room = MOST_CHARACTERS - current.characters;
  current.characters += output.text?.length ?? 0;
  current.isCut = ++current.outputs > MOST_OUTPUTS || current.characters > MOST_CHARACTERS;
  post(output.text ? { ...output, text: output.text.slice(0, room) } : output);
  return current.isCut && post({ kind: "stderr", text: "The rest of this output is too long to show." });
}

function stream(kind) {
  const decoder = new TextDecoder();
  return {
    write(bytes) {
      show({ kind, text: decoder.decode(bytes, { stream: true }) });
      return bytes.length;
    },
  };
}

const bytesAt = async (address) => (await download(address)).arrayBuffer();

const tasks = {
  async download({ address, packages, library }) {
    const indexURL = new URL(address, location).href;
    // Pyodide waits for ever if a file of its core is missing. Fetched first, they then come from the cache.
    const core = ["pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"].map((name) => bytesAt(indexURL + name));
    const [{ loadPyodide }, zipped] = await Promise.all([import(`${indexURL}pyodide.mjs`), bytesAt(library), ...core]);
    pyodide = await loadPyodide({ indexURL });

    post("Loading NumPy, SciPy, pandas, matplotlib and scikit-learn…");
    const failures = [];
    await pyodide.loadPackage(packages, { messageCallback() {}, errorCallback: (text) => failures.push(text) });
    if (failures.length) throw new Error(failures.at(-1));
    pyodide.unpackArchive(zipped, "zip", { extractDir: pyodide.runPython("import site; site.getsitepackages()[0]") });
  },

  start() {
    // The front page looks for the stored runs in data, and the chapters in ../data.
    pyodide.FS.mkdirTree("/book/data");
    pyodide.FS.mkdirTree("/book/chapter");
    pyodide.FS.symlink("/book/data", "/book/chapter/data");
    pyodide.FS.chdir("/book/chapter");
    kernel = pyodide.pyimport("book.tools.live.kernel").Kernel((text) => show(JSON.parse(text)));
    pyodide.setStdout(stream("stdout"));
    pyodide.setStderr(stream("stderr"));
    pyodide.setStdin({ stdin: () => null });
  },

  async fetchStored(names) {
    for (const name of names.filter((each) => !fetched.has(each))) {
      post(`Fetching the stored runs ${name}…`);
      pyodide.unpackArchive(await bytesAt(`data/${name}.zip`), "zip", { extractDir: "/book/data" });
      fetched.add(name);
    }
  },

  ask(call) {
    try {
      return JSON.parse(kernel.answer(JSON.stringify(call)));
    } catch (problem) {
      throw new Error(`Python has crashed: ${problem.message.trim().split("\n").at(-1)}. The next run starts it again.`);
    }
  },
};

let queue = Promise.resolve();
onmessage = ({ data: { number, task, argument } }) => {
  queue = queue.then(async () => {
    current = { number, outputs: 0, characters: 0 };
    try {
      postMessage({ number, result: await tasks[task](argument) });
    } catch (problem) {
      postMessage({ number, problem: problem.message || String(problem) });
    }
  });
};
