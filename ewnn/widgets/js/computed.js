// Curves that only Python can compute. _computed.py answers.

const TYPED = "typed";
const needsPython = ({ activation, channel }) => activation === TYPED || channel !== "gaussian";

class Computer {
  answers = new Map(); // by request, the latest last
  // An expression may come from a link, so each one waits for a click. So does the download of Python.
  allowed = new Set();

  constructor(model, state) {
    Object.assign(this, { model, state });
  }

  // What theory.js would give for this model, on this grid only; {refusal}; or undefined, until `settle`.
  solved(model, theory, grid, others) {
    const request = JSON.stringify({ model, theory, grid, others });
    const answer = this.answers.get(request);
    if (!answer) this.wanted ??= { request, expression: model.expression };
    if (!answer || answer.refusal) return answer;
    const on = ({ V, I }) => (alpha) => ({ V: V[answer.alpha.indexOf(alpha)], I: I[answer.alpha.indexOf(alpha)] });
    const lines = { equilibrium: on(answer.equilibrium), universal: on(answer.universal) };
    return { ...answer, ...lines, alphaSp: answer.alpha_sp ?? Infinity, alpha1: answer.alpha_1 ?? Infinity, jumps: [], isComputed: true };
  }

  // Go for the first curve that the last view lacked, and say so among the `notes`.
  settle(notes) {
    const { request, expression } = this.wanted;
    this.wanted = undefined;
    if (this.allowed.has(expression)) {
      add(notes, "p", {}, "Python is computing this curve…");
      if (!this.busy) this.compute(request);
      return;
    }
    const size = window.ewnnPython && !this.hasRun ? ` The first time, that is a download of about ${ewnnPython.megabytes} MB.` : "";
    add(notes, "p").textContent = `${expression ? `The curve for σ(z) = ${expression}` : "This curve"} needs Python.${size}`;
    add(add(notes, "div", { class: "ewnn-buttons" }), "button", { type: "button" }, "Compute it").onclick = () => {
      this.allowed.add(expression).add("");
      this.state.say();
    };
  }

  async compute(request) {
    this.busy = true;
    try {
      this.answers.set(request, JSON.parse(await this.ask(request)));
      if (this.answers.size > REMEMBERED) this.answers.delete(this.answers.keys().next().value);
      this.hasRun = true;
    } catch (problem) {
      this.allowed.clear();
      this.state.messages = [problem.message];
    }
    this.busy = false;
    this.state.redraw();
  }

  ask(request) {
    if (window.ewnnPython) return ewnnPython.call("ewnn.widgets._computed:curve", request);
    if (isSavedPage()) throw new Error("This page has no Python. Run the widget in a notebook.");
    return new Promise((resolve) => {
      const take = (message) => {
        if (message.request !== request) return; // another view of this widget has asked
        this.model.off("msg:custom", take);
        resolve(message.answer);
      };
      this.model.on("msg:custom", take);
      this.model.send({ request });
    });
  }
}
