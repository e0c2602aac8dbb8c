// Widgets that the browser's Python makes. comms.py is the other end of their messages.

import { element } from "./dom.js";
import settings from "./settings.js";

const listeners = new Map(); // by the id of a comm
let manager;
let handled = Promise.resolve();

function script(address) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error(`${address} could not be downloaded`));
    document.head.append(element("script", { src: new URL(address, import.meta.url), onload, onerror }));
  });
}

async function makeManager() {
  // A chapter that was built without a widget has none of these yet.
  if (!window.requirejs) await script(`${settings.scripts.requirejs}require.js`);
  if (!window.requirejs.specified("@jupyter-widgets/html-manager")) {
    if (settings.scripts.requirejs.startsWith("..")) await script("../widget-paths.js");
    await script(`${settings.scripts["html-manager"]}embed-amd.js`);
  }
  const modules = ["@jupyter-widgets/html-manager", "@jupyter-widgets/html-manager/dist/libembed-amd"];
  const [{ HTMLManager }, { requireLoader }] = await new Promise((resolve, reject) => {
    window.requirejs(modules, (...loaded) => resolve(loaded), reject);
  });
  return new HTMLManager({ loader: requireLoader });
}

// What ipywidgets expects of a comm. `tell` sends a message to Python.
function comm(comm_id, tell) {
  listeners.set(comm_id, {});
  return {
    comm_id,
    on_msg: (listener) => (listeners.get(comm_id).comm_msg = listener),
    on_close: (listener) => (listeners.get(comm_id).comm_close = listener),
    close() {},
    send(data, callbacks) {
      // A widget holds its next message back until the kernel is idle again.
      const idle = () => callbacks?.iopub?.status?.({ content: { execution_state: "idle" } });
      tell({ content: { comm_id, data } }).then(idle, idle);
      return comm_id;
    },
  };
}

// Take Python's messages in their order.
export function receive(message, tell) {
  const { kind, content } = message;
  const full = { ...message, buffers: message.buffers.map((bytes) => new DataView(Uint8Array.from(bytes).buffer)) };
  handled = handled.catch(() => {}).then(async () => {
    manager ??= await makeManager();
    if (kind === "comm_open") await manager.handle_comm_open(comm(content.comm_id, tell), full);
    else await listeners.get(content.comm_id)?.[kind]?.(full);
  });
}

export async function showWidget(id, node) {
  await handled;
  await manager.display_view(manager.create_view(await manager.get_model(id)), node);
}
