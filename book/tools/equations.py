"""Under each equation of the site, give its number in the paper, and link to its function."""

import re
from collections import defaultdict
from functools import cache

from docutils import nodes
from sphinx.addnodes import pending_xref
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
            notes.append(nodes.inline(text=f"[paper {tag[1].replace('-', '–')}]"))
        for name in functions().get(equation.get("label"), []):
            text = nodes.literal(text=name.rpartition(".")[2])
            notes.append(pending_xref("", text, refdomain="py", reftype="obj", reftarget=name))
        if notes:
            line = nodes.paragraph("", "", *notes, classes=["equation-notes"])
            equation.parent.insert(equation.parent.index(equation) + 1, line)
