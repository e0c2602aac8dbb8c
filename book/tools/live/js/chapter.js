// A chapter's cells: which to run for one of them, and what an edit has made stale.

import { Cell } from "./cell.js";
import { button, download, element } from "./dom.js";
import { saveNotebook } from "./notebook.js";
import { Python, Stopped } from "./python.js";
import settings from "./settings.js";

const FIRST_RUN = `The first run downloads Python, about ${settings.megabytes} MB, which your browser then keeps.`;

export class Chapter {
  static async open(page, edits, bar) {
    const described = await (await download(`${page.split("/").at(-1)}.json`)).json();
    return new Chapter(page, described, edits, bar);
  }

  // `cells` and `quotes` are as site.py describes them.
  constructor(page, { cells, quotes }, edits, bar) {
    Object.assign(this, { page, quotes, edits, bar, queue: Promise.resolve(), stops: 0 });
    const boxes = [...document.querySelectorAll("article div.cell")];
    this.cells = cells.map((built, index) => {
      return new Cell(this, index, built, built.tags.includes("remove-cell") ? undefined : boxes.shift());
    });
    for (const cell of this.cells) cell.shown = cell.asBuilt = this.recipe(cell);
    this.python = new Python((text) => bar.say(text));
    const actions = {
      "Run the chapter": () => this.runAll(),
      "Reset all": () => this.resetAll(),
      "Download notebook": () => this.save(),
      "Copy a link": () => this.share(),
    };
    bar.offer(actions, () => this.stop());
  }

  // Editing

  async edit(input) {
    const cell = this.cells.find((each) => each.input === input);
    try {
      await cell.openEditor(this.python.started ? "" : FIRST_RUN);
      if (!this.running) this.bar.say(this.python.started ? "Python is ready." : FIRST_RUN);
    } catch (problem) {
      this.bar.say(`The editor could not be downloaded (${problem.message}). Try again, or reload the page.`);
    }
  }

  changed(cell) {
    if (!this.edits.set(cell.built.id, cell.isEdited ? cell.source : undefined)) {
      this.bar.say("This browser does not let the page keep your edits. Download the notebook before you leave.");
    }
    this.mark();
  }

  // Edits of cells that a later edition of the chapter no longer has.
  get orphans() {
    const known = new Set(this.cells.filter((cell) => cell.input).map((cell) => cell.built.id));
    return Object.entries(this.edits.all()).flatMap(([id, source]) => (known.has(id) ? [] : [source]));
  }

  showEdits() {
    const sources = this.edits.all();
    for (const cell of this.cells.filter((each) => each.input)) cell.restore(sources[cell.built.id]);
    this.mark();
    const edited = this.cells.filter((cell) => cell.isEdited);
    const whose = this.edits.fromLink
      ? `This link changes ${count(edited, "cell")}. Nothing runs until you ask: read the code first. `
      : `Your edits of ${count(edited, "cell")} are back, and have not been run. `;
    const lost = ` The chapter has changed, and has no place for ${count(this.orphans, "edit")}: see the downloaded notebook.`;
    this.bar.say(whose, ...edited.slice(0, 1).map((cell) => cell.pointer("Show the first")), this.orphans.length ? lost : "");
    if (this.edits.fromLink) edited[0]?.reveal();
  }

  resetAll() {
    const typed = this.cells.some((cell) => cell.isEdited) || this.orphans.length;
    if (typed && !confirm("Discard the edits on this page?")) return;
    if (this.running) this.stop();
    this.edits.clear();
    for (const cell of this.cells) cell.backToBuilt();
    this.mark();
    this.bar.say("The page is as it was built.");
    if (Object.keys(this.edits.all()).length) this.showEdits(); // the reader's own, which a link had hidden
  }

  save() {
    saveNotebook(this).catch((problem) => this.bar.say(`The notebook could not be downloaded (${problem.message}).`));
  }

  async share() {
    const link = this.edits.link(Object.fromEntries(this.cells.flatMap((cell) => (cell.isEdited ? [[cell.built.id, cell.source]] : []))));
    try {
      await navigator.clipboard.writeText(link);
      this.bar.say("A link with your edits is on the clipboard.");
    } catch {
      this.bar.say("This browser does not let a page copy. Here is ", element("a", { href: link }, "the link"), ".");
    }
  }

  // What is stale

  withNeeds = (cell) => [...cell.needs.map((index) => this.cells[index]), cell];

  // All the code that a cell's result depends on.
  recipe = (cell) => JSON.stringify(this.withNeeds(cell).map((each) => each.source));

  mark() {
    for (const cell of this.cells) cell.isStale = cell.shown !== this.recipe(cell);
    this.quotes.forEach(({ quote, text, cell: index }, number) => {
      const cell = this.cells[index];
      const now = cell.quotedFor === this.recipe(cell) ? cell.quoted[quote] : undefined;
      const outdated = this.recipe(cell) !== cell.asBuilt && now !== text;
      for (const node of document.querySelectorAll(`.quoted-${number}`)) {
        node.outdated = { ...node.outdated, [number]: outdated && (now ? `yours: ${now}` : "built run") };
        const labels = new Set(Object.values(node.outdated).filter(Boolean)); // a formula may hold several quotes
        node.classList.toggle("live-outdated", labels.size > 0);
        node.dataset.label = [...labels].join("; ");
      }
    });
  }

  // Running

  // Jobs take turns. Stop ends the running one, and drops those that wait.
  enqueue(job) {
    const stops = this.stops;
    const result = this.queue.then(async () => {
      if (stops !== this.stops) throw new Stopped();
      this.running = this.bar.busy = true;
      try {
        await this.python.start();
        return await job();
      } catch (problem) {
        this.python.stop(); // whatever went wrong, the next try starts afresh
        for (const cell of this.cells) cell.losePython();
        this.mark();
        this.bar.say(problem.message);
        throw problem;
      } finally {
        this.running = this.bar.busy = false;
      }
    });
    this.queue = result.catch(() => {});
    return result;
  }

  stop() {
    this.stops += 1;
    this.python.stop();
  }

  call(name, text) {
    return this.enqueue(async () => {
      this.bar.say("Computing a curve…");
      const answer = await this.python.ask("call", { function: name, text });
      this.bar.say("Python is ready.");
      return answer;
    });
  }

  // The cell itself, after those of its needs that Python has not run as they are now.
  toRun = (cell) => this.withNeeds(cell).filter((each) => each === cell || each.done !== this.recipe(each));

  isSlow = (cell) => this.toRun(cell).some((each) => each.built.tags.includes("compiled"));

  run(cell, anyway = false) {
    if (this.isSlow(cell) && !anyway) return this.offerNotebook(cell);
    cell.say("Waiting for Python…");
    const job = async () => {
      const sources = await this.plan();
      const wanted = this.toRun(cell);
      for (const [step, each] of wanted.entries()) {
        const doing = each === cell ? "Running…" : `Running the earlier cells that it needs: ${step + 1} of ${wanted.length - 1}…`;
        cell.say(doing);
        this.bar.say(doing);
        if (await this.execute(each, sources, cell)) continue;
        const where = each === cell || !each.input ? [] : [each.pointer("Show it")];
        cell.say(each === cell ? "It failed." : "An earlier cell that it needs has failed. ", ...where);
        return this.bar.say("A cell has failed.");
      }
      cell.say("Done.");
      return this.bar.say("Done.");
    };
    return this.enqueue(job).catch((problem) => cell.say(problem.message));
  }

  offerNotebook(cell) {
    const why = "This needs compiled code, such as the sampler's, and a browser has no compiler. It takes seconds in a notebook, and minutes here. ";
    cell.say(why, button("Download notebook", () => this.save()), " ", button("Run it here anyway", () => this.run(cell, true)));
  }

  runAll() {
    const job = async () => {
      const sources = await this.plan();
      const [failed, blocked, slow] = [[], [], []];
      for (const cell of this.cells) {
        if (this.isSlow(cell)) {
          slow.push(cell);
          this.offerNotebook(cell);
        } else if (failed.some((each) => cell.needs.includes(each.index))) {
          blocked.push(cell);
        } else {
          this.bar.say(`Running cell ${cell.index + 1} of ${this.cells.length}…`);
          cell.say("");
          if (!(await this.execute(cell, sources, cell))) failed.push(cell);
        }
      }
      const parts = [`Done: ${this.cells.length - failed.length - blocked.length - slow.length} of ${this.cells.length} cells ran. `];
      if (slow.length) parts.push(`Left out, for want of a compiler: ${count(slow, "cell")}. `);
      if (failed.length) parts.push(`${count(failed, "cell")} failed, and ${blocked.length} more depend on that. `, failed[0].pointer("Show the first"));
      this.bar.say(...parts);
    };
    return this.enqueue(job).catch(() => {}); // the bar has told of it
  }

  // Bring each cell's needs up to date with the edits. Returns the sources, which the reader may go on editing.
  async plan() {
    const sources = this.cells.map((cell) => cell.source);
    const needs = await this.python.ask("plan", { sources });
    for (const cell of this.cells) cell.needs = needs[cell.index];
    this.mark();
    return sources;
  }

  // Run one cell for the sake of the cell `asked`. Returns whether it succeeded.
  async execute(cell, sources, asked) {
    const source = sources[cell.index];
    const recipe = JSON.stringify([...cell.needs, cell.index].map((index) => sources[index]));
    await this.python.fetchStored(settings.stored.filter((name) => cell.built.stored.includes(name) || source.includes(name)));

    // An earlier cell whose output is up to date is left as it is, so that the page does not move.
    const isSeen = cell.box && (cell === asked || cell.shown !== recipe);
    const quoted = {};
    const take = (output) => {
      const record = output.data?.["application/vnd.ewnn.record.v1+json"];
      if (record) quoted[record.quote] = record.text;
      else if (isSeen) cell.outputs.add(output);
      else if (output.kind === "traceback") (cell.input ? cell : asked).showAlone(output);
    };
    if (isSeen) cell.begin();
    const recorded = recipe === cell.asBuilt ? cell.built.streams : null;
    try {
      const succeeded = await this.python.ask("run", { cell: cell.index, source, after: cell.needs, recorded }, take);
      Object.assign(cell, { done: succeeded ? recipe : undefined, quoted, quotedFor: recipe });
      if (isSeen) cell.shown = recipe;
      return succeeded;
    } finally {
      await cell.end();
      this.mark();
    }
  }
}

const count = (items, noun) => `${items.length} ${noun}${items.length === 1 ? "" : "s"}`;
