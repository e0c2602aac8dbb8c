"""Mark each number that the prose quotes from a cell, so that the page can say when an edit has outdated it.

A quote may stand in a formula or a caption, where no role would be read. So it is written between characters
that no text uses, and those become a class once Sphinx has parsed the page.
"""

import re

from docutils import nodes
from sphinx.application import Sphinx

_MARKED = re.compile("\ue000(\\d+)\ue001(.*?)\ue002")


def marked(number: int, text: str) -> str:
    """The text of the chapter's quote with this number, between its marks."""
    return f"\ue000{number}\ue001{text}\ue002"


def unmarked(text: str) -> str:
    """The text without any marks."""
    return _MARKED.sub(r"\2", text)


def marks_to_classes(app: Sphinx, doctree: nodes.document) -> None:
    """A number in the text gets the classes `quoted` and `quoted-N`, and so does a formula that holds one."""
    for text in list(doctree.findall(nodes.Text)):
        before, *rest = _MARKED.split(text)
        if not rest:
            continue
        numbers, values, afters = rest[::3], rest[1::3], rest[2::3]
        if isinstance(text.parent, nodes.math | nodes.math_block):
            text.parent["classes"] += ["quoted", *(f"quoted-{number}" for number in numbers)]
            text.parent.replace(text, nodes.Text(unmarked(str(text))))
            continue
        parts: list[nodes.Node] = [nodes.Text(before)]
        for number, value, after in zip(numbers, values, afters, strict=True):
            parts += [nodes.inline(text=value, classes=["quoted", f"quoted-{number}"]), nodes.Text(after)]
        text.parent.replace(text, parts)
