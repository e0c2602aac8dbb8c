// A Python editor in the place of a cell's built code.

import { element, imported } from "./dom.js";
import settings from "./settings.js";

const PARTS = ["index.js", "extensions/commands/index.js", "prism/languages/python.js", "languages/python.js"];
let styled = false;

export async function makeEditor(code, { source, onChange, onRun }) {
  const folder = new URL(settings.scripts.editor, import.meta.url);
  const [{ createEditor }, commands] = await Promise.all(PARTS.map((part) => imported(`${folder}${part}`)));
  if (!styled) document.head.append(element("link", { rel: "stylesheet", href: `${folder}layout.css` }));
  styled = true;

  // Tab indents, as in any editor. Escape leaves, so that the keyboard is never trapped.
  const leave = () => code.closest(".cell_input").querySelector(".live-tools button").focus();
  const keys = { ...commands.defaultKeymap, "8+Enter": () => (onRun(), true), Escape: () => (leave(), true) };
  const options = { language: "python", value: source(), tabSize: 4, lineNumbers: false };
  const editor = createEditor(code.parentElement, options, commands.editorCommands(keys), commands.editHistory());
  delete editor.keyCommandMap.Escape;
  editor.textarea.ariaLabel = "Python code. Shift-Enter runs it, and Escape leaves the editor.";
  editor.on("update", (text) => text !== source() && onChange(text));
  code.hidden = true;
  return { focus: () => editor.textarea.focus({ preventScroll: true }), show: (value) => editor.setOptions({ value }) };
}
