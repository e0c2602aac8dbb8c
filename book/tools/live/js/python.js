// The page's end of the worker that runs Python.

import settings from "./settings.js";
import { receive } from "./widgets.js";

export class Stopped extends Error {
  message = "Stopped. The next run starts Python again.";
}

export class Python {
  waiting = new Map(); // by the number of a request
  requests = 0;

  // `say` shows what is being loaded.
  constructor(say) {
    this.say = say;
  }

  async start() {
    if (this.started) return;
    this.say(`Loading Python: about ${settings.megabytes} MB, unless your browser has kept it…`);
    const worker = (this.worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" }));
    worker.onmessage = ({ data }) => worker === this.worker && this.take(data);
    worker.onerror = (event) => this.stop(new Error(event.message ?? "its script did not arrive"));
    await this.download("Python", this.request("download", settings, this.say));
    this.say("Starting Python…");
    await this.request("start");
    if (matchMedia("(max-width: 560px)").matches) await this.ask("draw_narrow", {}); // the width of book.css
    this.started = true;
  }

  async download(what, arriving) {
    try {
      return await arriving;
    } catch (problem) {
      if (problem instanceof Stopped) throw problem;
      throw new Error(`${what} could not be downloaded (${problem.message}). Check your connection, and try again.`);
    }
  }

  fetchStored = (names) => this.download("The stored runs", this.request("fetchStored", names, this.say));

  // Call a method of kernel.py. `onOutput` gets what it prints and shows.
  ask = (method, values, onOutput) => this.request("ask", [method, values], onOutput);

  // Without special headers a worker cannot be interrupted, so it is ended.
  stop(reason = new Stopped()) {
    this.worker?.terminate();
    this.worker = this.started = undefined;
    for (const { reject } of this.waiting.values()) reject(reason);
    this.waiting.clear();
  }

  request(task, argument, onOutput) {
    return new Promise((resolve, reject) => {
      if (!this.worker) throw new Stopped();
      this.waiting.set(++this.requests, { resolve, reject, onOutput });
      this.worker.postMessage({ number: this.requests, task, argument });
    });
  }

  take({ number, output, result, problem }) {
    const request = this.waiting.get(number);
    if (output?.kind?.startsWith("comm_")) return receive(output, (message) => this.ask("tell_widget", { message }));
    if (output) return request.onOutput?.(output);
    this.waiting.delete(number);
    return problem ? request.reject(new Error(problem)) : request.resolve(result);
  }
}
