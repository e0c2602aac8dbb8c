"""A Sphinx extension: the site's own scripts, and what the theme and the PDF need besides."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import number_reference
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util.fileutil import copy_asset

from book.tools import equations, markup, vendor
from book.tools.live import quotes
from book.tools.stage import newcommands

STATIC = Path(__file__).with_name("static")
_UNUSED = re.compile("thebe|toggle", re.IGNORECASE)
_TO_DOCS = re.compile(r'(?P<start>id="(?P<name>[\w.]+)">\s*<a class="viewcode-back" href=")[^"]*"')


def configure(app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(STATIC))
    config.html_favicon = str(STATIC / "favicon.svg")
    preamble = (STATIC.parent / "preamble.tex").read_text(encoding="utf-8")
    macros = newcommands(config.mathjax3_config["tex"]["macros"])
    config.latex_elements["preamble"] = "\n".join([preamble, *macros])
    config.mathjax_path = f"{vendor.CDN}/{vendor.MATHJAX}/tex-chtml.js"
    if config.ewnn_vendor:
        config.mathjax_path = "vendor/mathjax/tex-chtml.js"
        config.mathjax3_config["loader"]["paths"] = {"fonts": "[mathjax]/fonts"}
        config.nb_ipywidgets_js = {
            "vendor/requirejs/require.js": {},
            "widget-paths.js": {},
            "vendor/html-manager/embed-amd.js": {},
        }


def copy_vendor(app: Sphinx, error: Exception | None) -> None:
    # Not through html_static_path: Jupyter Book would put every script there on every page.
    if app.config.ewnn_vendor and app.builder.format == "html":
        copy_asset(vendor.VENDOR, Path(app.outdir, "_static/vendor"))


def _is_unused(file: Any) -> bool:
    is_data = file.attributes.get("type", "").endswith("json")  # the widgets' state may hold any word
    return not is_data and bool(_UNUSED.search(f"{file.filename} {file.attributes}"))


def mend_page(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    # Thebe is off, and the folds need no script. Both scripts throw errors.
    for files in (context["script_files"], context["css_files"]):
        files[:] = [file for file in files if not _is_unused(file)]
    # Sphinx wraps every formula of several lines in a table, inside which MathJax cannot break them.
    if "body" in context:
        context["body"] = re.sub(r"\\(begin|end)\{split\}", "", context["body"])
    # The repository holds each chapter as text. .binder/postBuild has JupyterLab open it as a notebook.
    for group in context.get("header_buttons", []):
        for button in group.get("buttons", []):
            if button.get("text") == "Binder":
                button["url"] = f"{button['url'].removesuffix('.ipynb')}.md"


def mend_links_to_docs(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """viewcode takes all that a file defines to be documented under one module's name."""
    if not page.startswith("_modules/"):
        return
    module = page.removeprefix("_modules/").replace("/", ".")
    objects = app.env.domaindata["py"]["objects"]

    def mended(match: re.Match[str]) -> str:
        entry = objects.get(f"{module}.{match['name']}")  # also has an alias for what is documented elsewhere
        if not entry:
            return match[0]
        return f'{match["start"]}{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"'

    context["body"] = _TO_DOCS.sub(mended, context["body"])


def typeset_search_results(app: Sphinx, env: BuildEnvironment) -> None:
    # Sphinx gives MathJax only to pages with formulas, and search.js quotes some.
    env.domaindata["math"]["has_equations"]["search"] = True


def make_cells_live(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if context.get("page_source_suffix") == ".ipynb":
        attributes: dict[str, Any] = {"type": "module", "data-page": page}
        app.add_js_file("live/page.js", **attributes)
        app.add_css_file("live/live.css")


def spell_out_exercises(app: Sphinx, doctree: nodes.document, page: str) -> None:
    # In LaTeX, sphinx-exercise leaves a reference to another chapter's exercise as "??".
    if app.builder.format == "latex":
        for reference in list(doctree.findall(number_reference)):
            if "#ex-" in reference.get("refuri", ""):
                reference.replace_self(nodes.inline(text=reference.astext()))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("ewnn_vendor", False, "env")
    app.add_css_file("book.css")
    for script in ("book.js", "formulas.js", "search.js"):
        app.add_js_file(script, priority=600)  # after MathJax's settings
    app.connect("config-inited", configure)
    app.connect("html-page-context", make_cells_live)
    app.connect("html-page-context", mend_links_to_docs)
    app.connect("env-updated", typeset_search_results)
    app.connect("doctree-resolved", equations.index_numbers)
    app.connect("html-page-context", mend_page, priority=900)
    app.connect("doctree-resolved", spell_out_exercises)
    app.connect("autodoc-process-docstring", markup.set_subscripts, priority=100)
    app.connect("doctree-read", equations.annotate)
    app.connect("doctree-read", quotes.marks_to_classes, priority=50)
    app.connect("doctree-read", markup.add_narrow_figures, priority=100)  # before the images are collected
    app.connect("env-get-updated", markup.letter_figures, priority=900)
    app.connect("doctree-resolved", markup.fold, priority=900)
    app.connect("doctree-resolved", markup.keep_punctuation)
    app.connect("build-finished", copy_vendor)
    return {"parallel_read_safe": True}
