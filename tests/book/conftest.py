"""These tests read what `make book` left in _build, so that each chapter runs only once."""

import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from book.tools import BUILD, ROOT
from book.tools.browser import find

DESKTOP = {"width": 1280, "height": 1000}
# MathJax has finished, and so has each widget.
READY = """async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
}"""
DRAWN = """() =>
    document.querySelectorAll('.ewnn-plot:has(svg), .ewnn-plot:empty + .ewnn-notes:has(p)').length
    == document.querySelectorAll('script[type="application/vnd.jupyter.widget-view+json"]').length"""


def need(available, remedy):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(remedy)


@pytest.fixture(scope="session")
def tools():
    """Run the book's command line."""

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "book.tools", *map(str, arguments)]
        return subprocess.run(
            command, cwd=ROOT, env=os.environ | environment, capture_output=True, encoding="utf-8"
        )

    return run


@pytest.fixture(scope="session")
def notebooks():
    need((BUILD / "notebooks/index.ipynb").exists(), "run `make book` first")
    return BUILD / "notebooks"


@pytest.fixture(scope="session")
def site():
    need((BUILD / "html/index.html").exists(), "run `make book` first")
    return BUILD / "html"


@pytest.fixture(scope="session")
def site_url(site):
    """The site's address, under a sub-path as on GitHub Pages."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        need(path := find(playwright), "run `make browser` to install Chromium")
        window = playwright.chromium.launch(executable_path=path).new_context(
            viewport=DESKTOP, has_touch=True, permissions=["clipboard-read", "clipboard-write"]
        )
        window.new_page()  # keeps the window open: a new one costs seconds, and a new tab does not
        yield window


@pytest.fixture
def visit(browser, site, site_url):
    """Open pages of the site. Any console error, or request to another address, fails the test."""
    need((site / "_static/vendor").exists(), "install npm: without it the site loads its scripts from CDNs")
    tab = browser.new_page()
    tab.set_default_timeout(90_000)
    problems = []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    tab.route(lambda url: not url.startswith((site_url, "blob:", "data:")), refuse)
    tab.on("pageerror", lambda error: problems.append(error.stack or error.message))
    tab.on("console", lambda line: line.type == "error" and problems.append(f"{line.text} {line.location}"))

    def open_page(path, ending="", viewport=None):
        if viewport:
            tab.set_viewport_size(viewport)
        tab.goto(f"{site_url}{path}.html{ending}")
        tab.evaluate(READY)
        tab.wait_for_function(DRAWN)
        return tab

    yield open_page
    tab.close()
    assert problems == []
