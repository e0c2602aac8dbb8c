// The chapter as a notebook, with the reader's edits in it.

import { download, element } from "./dom.js";

export async function saveNotebook(chapter) {
  const notebook = await (await download(`../../_sources/${chapter.page}.ipynb`)).json();
  const code = notebook.cells.filter(({ cell_type }) => cell_type === "code");
  for (const cell of chapter.cells) {
    // The built outputs stay only where they still belong to the code.
    if (chapter.recipe(cell) === cell.asBuilt) continue;
    Object.assign(code[cell.index], { source: cell.source, outputs: [], execution_count: null });
  }
  for (const [i, source] of chapter.orphans.entries()) {
    const text = `An edit of a cell that this chapter no longer has:\n\n${source}`;
    notebook.cells.push({ cell_type: "raw", id: `edit-${i}`, metadata: {}, source: text });
  }
  const href = URL.createObjectURL(new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" }));
  element("a", { href, download: `${chapter.page.split("/").at(-1)}.ipynb` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
