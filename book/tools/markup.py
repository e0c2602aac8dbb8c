"""Changes to the site's pages: folds, figures for phones, punctuation and subscripts."""

import html
import re
from pathlib import Path
from string import ascii_uppercase

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.images import get_image_size

_SUBSCRIPT = re.compile(r"(?<![\w`.])(q̂|mmse|[A-Za-zα-ωΑ-Ω])_(W|K|S|\d|sp|uni|out|pr|[ilv])(?![\w`])")
_GREEK_AND_DIGIT = re.compile(r"([α-ω])(\d)")
_STACKED = {"Left:": "Top:", "Right:": "Bottom:", "(left)": "(top)", "(right)": "(bottom)"}


def fold(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Make each box of class "dropdown" a <details>, which needs no script, and which a search can open."""
    if app.builder.format != "html":
        return
    for box in list(doctree.findall(nodes.Element)):
        if "dropdown" in box["classes"]:
            title, *body = box.children
            start = f'<details class="fold"><summary>{html.escape(title.astext())}</summary>'
            inside = nodes.container("", *body, ids=box["ids"])
            box.parent.replace(box, [_raw(start), inside, _raw("</details>")])


def _raw(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def add_narrow_figures(app: Sphinx, doctree: nodes.document) -> None:
    """Put narrow.py's drawing beside each figure's own. book.css shows the one that suits the screen."""
    if app.builder.format != "html":
        return
    for figure in doctree.findall(nodes.figure):
        for name in figure["names"]:
            if (file := Path(app.srcdir, "narrow", f"{name}.png")).exists():
                alt = next(figure.findall(nodes.image))["alt"]
                image = nodes.image(uri=f"/narrow/{name}.png", alt=alt, classes=["narrow"], loading="lazy")
                # Keep its room until it loads, or the page would jump under the reader.
                width, height = get_image_size(str(file)) or (1, 1)
                room = f"<style>#{name} img.narrow {{ aspect-ratio: {width} / {height} }}</style>"
                figure["classes"].append("has-narrow")
                figure[:0] = [nodes.raw(text=room, format="html"), image]
                _reword_for_stacking(figure)


def _reword_for_stacking(figure: nodes.figure) -> None:
    """The narrow drawing stacks its panels, so there the caption's "Left:" must read "Top:"."""
    for caption in figure.findall(nodes.caption):
        for text in list(caption.findall(nodes.Text)):
            parts: list[nodes.Node] = []
            for part in re.split(f"({'|'.join(map(re.escape, _STACKED))})", text):
                if part in _STACKED:
                    parts.append(nodes.inline(text=part, classes=["wide"]))
                    parts.append(nodes.inline(text=_STACKED[part], classes=["narrow"]))
                else:
                    parts.append(nodes.Text(part))
            text.parent.replace(text, parts)


def letter_figures(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Outside the chapters a figure would be "Fig. 1", as one of the paper's is. Give it a letter."""
    loose = [
        (kinds["figure"], name)
        for kinds in env.toc_fignumbers.values()
        for name, number in kinds.get("figure", {}).items()
        if len(number) == 1
    ]
    for (numbers, name), letter in zip(loose, ascii_uppercase, strict=False):
        numbers[name] = (letter,)  # type: ignore[assignment]
    return []


def keep_punctuation(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """A browser may break the line after a formula, and strand a comma. Move the comma into the formula."""
    if app.builder.format != "html":
        return
    for formula in list(doctree.findall(nodes.math)):
        siblings, after = formula.parent, formula.parent.index(formula) + 1
        text = siblings[after] if after < len(siblings) else None
        if isinstance(text, nodes.Text) and (marks := re.match(r"[,.;:?)]+", text)):
            siblings[after] = nodes.Text(text[marks.end() :])
            formula[:] = [nodes.Text(rf"{formula.astext()}\nobreak\text{{{marks[0]}}}")]


def set_subscripts(app: Sphinx, what: str, name: str, obj: object, options: object, lines: list[str]) -> None:
    """A docstring writes q_W and μ2, to be read in a terminal. On a page they get real subscripts."""
    for pattern in (_SUBSCRIPT, _GREEK_AND_DIGIT):
        lines[:] = [
            line if "``" in line or line.startswith(":") else pattern.sub(r"\1\\ :sub:`\2`\\ ", line)
            for line in lines
        ]
