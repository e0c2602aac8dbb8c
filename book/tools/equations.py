"""Under each equation of the site, give its number in the paper and its function. Index its numbers."""

import re
from collections import defaultdict
from functools import cache

from docutils import nodes
from sphinx.addnodes import index, pending_xref
from sphinx.application import Sphinx

from book.tools import ROOT

_TAG = re.compile(r"\s*\\paper\{(.*?)\}")
_ROW = re.compile(r"\{eq\}`([\w-]+)` \| \{py:obj\}`~?([\w.]+)` \|")


@cache
def functions() -> dict[str, list[str]]:
    """Return the dotted names that the equation index gives for each label."""
    found: dict[str, list[str]] = defaultdict(list)
    for label, name in _ROW.findall((ROOT / "book/reference/equations.md").read_text(encoding="utf-8")):
        if name not in found[label]:
            found[label].append(name)
    return dict(found)


def short_name(name: str) -> str:
    """Return a function's own name, after that of its class or module if another function shares it."""
    *_, owner, own = name.split(".")
    namesakes = {other for names in functions().values() for other in names if other.endswith(f".{own}")}
    return f"{owner}.{own}" if len(namesakes) > 1 else own


def paper_numbers(tag: str) -> list[int]:
    """Return the numbers in a tag such as "4, 58-61"."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", tag)
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


def breakable(formula: str) -> str:
    """Of equations that stand side by side, ask for a line to be broken between two, and not within one."""
    parts = formula.split(r"\qquad")
    if len(parts) == 1 or any(part.count(r"\begin") != part.count(r"\end") for part in parts):
        return formula
    return r"\qquad\goodbreak".join(f"{{{part}}}" for part in parts)


def annotate(app: Sphinx, doctree: nodes.document) -> None:
    """On paper the tag stays in the formula. On a phone it would take a third of the width."""
    if app.builder.format != "html":
        return
    for equation in list(doctree.findall(nodes.math_block)):
        notes: list[nodes.Node] = []
        tag = _TAG.search(equation.astext())
        equation[:] = [nodes.Text(breakable(_TAG.sub("", equation.astext())))]
        if tag:
            equation["paper"] = paper_numbers(tag[1])
            notes.append(nodes.inline(text=f"[paper {tag[1].replace('-', '–')}]"))
        if names := functions().get(equation.get("label"), []):
            notes.append(nodes.inline(text="in code:"))
        for name in names:
            text = nodes.literal(text=short_name(name))
            notes.append(pending_xref("", text, refdomain="py", reftype="obj", reftarget=name))
        if notes:
            line = nodes.paragraph("", "", *notes, classes=["equation-notes"])
            equation.parent.insert(equation.parent.index(equation) + 1, line)


def index_numbers(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Let a search find an equation by its number, here or in the paper. Sphinx's own skips numbers."""
    if app.builder.format != "html":
        return
    numbered = app.env.toc_fignumbers.get(page, {}).get("displaymath", {})
    entries = []
    for equation in doctree.findall(nodes.math_block):
        for anchor in equation["ids"][:1]:
            own = [".".join(map(str, numbered[anchor]))] if len(numbered.get(anchor, ())) > 1 else []
            numbers = [*own, *equation.get("paper", [])]
            entries += [("single", f"({number})", anchor, "main", None) for number in numbers]
    doctree.append(index(entries=entries))
