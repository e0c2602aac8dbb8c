"""A reader who edits and runs the cells of the built site, with the copy of Pyodide."""

import threading
from contextlib import contextmanager

from book.tools import BUILD
from book.tools.live import runtime
from book.tools.live.serve import server

AT_MOST = 900_000  # ms that a chapter may take before it counts as hanging


@contextmanager
def served():
    """The site's address, under a sub-path as on GitHub Pages."""
    with server(BUILD, runtime.COPY) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}/html/"
        serving.shutdown()


class Reader:
    def __init__(self, tab, address):
        self.tab, self.requests, self.errors = tab, [], []
        tab.set_default_timeout(60_000)
        tab.on("request", lambda request: self.requests.append(request.url))
        tab.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        tab.on("dialog", lambda dialog: dialog.accept())
        tab.goto(address)
        self.bar, self.status = tab.locator(".live-bar"), tab.locator(".live-status p")

    def cell(self, text):
        """The first cell that was built with this text in it."""
        cells = self.tab.locator("article div.cell")
        return cells.nth(
            cells.evaluate_all("(all, text) => all.findIndex(e => e.textContent.includes(text))", text)
        )

    def edit(self, cell):
        if not cell.locator("textarea").count():
            if (fold := cell.locator("details:not([open]) > summary")).count():
                fold.click()
            cell.get_by_role("button", name="Edit and run").click()
        return cell.locator("textarea")

    def replace(self, cell, old, new):
        source = self.edit(cell).input_value()
        assert old in source
        self.edit(cell).fill(source.replace(old, new))

    def run(self, cell, source=None):
        if source:
            self.edit(cell).fill(source)
        self.edit(cell).press("Shift+Enter")
        self.wait()
        return "".join(cell.locator(".live-output pre").all_text_contents())

    def press(self, label):
        self.bar.get_by_role("button", name=label).click()

    def wait(self):
        self.tab.locator(".live-bar:not(.live-busy)").wait_for(timeout=AT_MOST)
