"""A Sphinx extension: the site's own scripts, and what the theme and the PDF need besides."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from docutils import nodes
from sphinx.addnodes import number_reference
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.fileutil import copy_asset

from book.tools import vendor
from book.tools.stage import newcommands

STATIC = Path(__file__).with_name("static")


def configure(app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(STATIC))
    config.html_favicon = str(STATIC / "favicon.svg")
    preamble = (STATIC.parent / "preamble.tex").read_text(encoding="utf-8")
    macros = newcommands(config.mathjax3_config["tex"]["macros"])
    config.latex_elements["preamble"] = "\n".join([preamble, *macros])
    if config.ewnn_vendor:
        config.mathjax_path = "vendor/mathjax/tex-chtml-full.js"
        config.nb_ipywidgets_js = {
            "vendor/requirejs/require.js": {},
            "widget-paths.js": {},
            "vendor/html-manager/embed-amd.js": {},
        }


def copy_vendor(app: Sphinx, error: Exception | None) -> None:
    # Not through html_static_path: Jupyter Book would put every script there on every page.
    if app.config.ewnn_vendor and app.builder.format == "html":
        copy_asset(vendor.VENDOR, Path(app.outdir, "_static/vendor"))


def mend_page(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    # Thebe is off, yet its scripts are added twice, which throws on every page.
    for files in (context["script_files"], context["css_files"]):
        files[:] = [file for file in files if "thebe" not in f"{file.filename} {file.attributes}".lower()]
    # The repository holds each chapter as text, which Jupytext opens as a notebook.
    for group in context.get("header_buttons", []):
        for button in group.get("buttons", []):
            if button.get("text") == "Binder":
                as_notebook = quote("?factory=Jupytext+Notebook")
                button["url"] = f"{button['url'].removesuffix('.ipynb')}.md{as_notebook}"


def spell_out_exercises(app: Sphinx, doctree: nodes.document, page: str) -> None:
    # In LaTeX, sphinx-exercise leaves a reference to another chapter's exercise as "??".
    if app.builder.format == "latex":
        for reference in list(doctree.findall(number_reference)):
            if "#ex-" in reference.get("refuri", ""):
                reference.replace_self(nodes.inline(text=reference.astext()))


def keep_punctuation(app: Sphinx, doctree: nodes.document, page: str) -> None:
    # A browser may break the line after any formula, which would strand a comma at the start of the next.
    if app.builder.format != "html":
        return
    for formula in list(doctree.findall(nodes.math)):
        siblings, after = formula.parent, formula.parent.index(formula) + 1
        text = siblings[after] if after < len(siblings) else None
        if isinstance(text, nodes.Text) and (marks := re.match(r"[,.;:?)]+", text)):
            siblings[after] = nodes.Text(text[marks.end() :])
            formula.replace_self(unbroken := nodes.inline(classes=["unbroken"]))
            unbroken.extend([formula, nodes.Text(marks[0])])


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("ewnn_vendor", False, "env")
    app.add_css_file("book.css")
    app.add_js_file("mathjax-hub.js")
    app.connect("config-inited", configure)
    app.connect("html-page-context", mend_page, priority=900)
    app.connect("doctree-resolved", spell_out_exercises)
    app.connect("doctree-resolved", keep_punctuation)
    app.connect("build-finished", copy_vendor)
    return {"parallel_read_safe": True}
