// The bar at the foot of the window: what Python is doing, Stop, and what acts on the whole chapter.

import { button, element } from "./dom.js";

export class Bar {
  constructor() {
    this.status = element("p", { role: "status" });
    this.stop = button("Stop", () => this.onStop());
    this.actions = element("div", { className: "live-actions" });
    this.node = element("div", { className: "live-bar", role: "region", ariaLabel: "Python in this page", hidden: true });
    this.node.append(element("div", { className: "live-status" }, this.status, this.stop), this.actions);
    this.busy = false;
    document.querySelector("article").append(this.node);
  }

  // `actions` maps each button's label to its function.
  offer(actions, onStop) {
    this.onStop = onStop;
    this.actions.replaceChildren(...Object.entries(actions).map(([label, action]) => button(label, action)));
  }

  say(...parts) {
    this.node.hidden = false;
    this.status.replaceChildren(...parts);
  }

  set busy(isBusy) {
    const hadFocus = document.activeElement === this.stop;
    this.stop.hidden = !isBusy;
    this.node.classList.toggle("live-busy", isBusy);
    if (hadFocus && !isBusy) this.actions.firstChild.focus();
  }
}
