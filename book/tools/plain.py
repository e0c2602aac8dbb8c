"""Rewrite MyST as the Markdown that Jupyter shows, with the names and numbers that the built site gave."""

import posixpath
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag
from pybtex.database import BibliographyData, parse_file
from pybtex.richtext import Text

from book.tools import ROOT
from book.tools.chapters import pages

_BOX = re.compile(
    r"^(?::{3,}|`{3,})\{(?:prf:)?([a-z]+)(?:-start)?\} *(.*)\n((?::[\w-]+:.*\n)*)", re.MULTILINE
)
_EQUATION = re.compile(r"\$\$ *\(([\w-]+)\)")
_ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
_LINK = re.compile(r"\[([^]]+)\]\(((?:sec|ch|ref)-[\w-]+)\)")


@cache
def _sources() -> BibliographyData:
    return parse_file(ROOT / "book/references.bib")


def _citation(key: str, *, in_brackets: bool) -> str:
    """A source by author and year, with a link if it has an arXiv number or a DOI."""
    entry = _sources().entries[key]
    names = [Text.from_latex(" ".join(each.last_names)).render_as("text") for each in entry.persons["author"]]
    authors = f"{names[0]} et al." if len(names) > 2 or "others" in names else " and ".join(names)
    text = f"{authors}, {entry.fields['year']}" if in_brackets else f"{authors} ({entry.fields['year']})"
    for field, address in (("eprint", "https://arxiv.org/abs"), ("doi", "https://doi.org")):
        if field in entry.fields:
            return f"[{text}]({address}/{entry.fields[field]})"
    return text


class Target(NamedTuple):
    """What a label points to: its page, its anchor there, and its name, such as "(4.2)" or "Fig. 3.1"."""

    page: str
    anchor: str
    name: str


def targets(site: Path) -> dict[str, Target]:
    """Read every label's target off the built pages."""
    found = {}
    for page in pages():
        if (file := site / f"{page.path}.html").exists():
            # Highlighted code has no labels, and is most of what there would be to parse.
            html = re.sub(r"(?s)<pre>.*?</pre>", "", file.read_text(encoding="utf-8"))
            soup = BeautifulSoup(html, "html.parser")
            for element in soup.find_all(id=re.compile("^(equation-eq|fig|ex|ass|prop|sec|ch|ref)-")):
                anchor = str(element["id"])
                found[anchor.removeprefix("equation-")] = Target(page.path, anchor, _name(element))
    return found


def _name(element: Tag) -> str:
    if element.name != "span" and (number := element.find(class_=["eqno", "caption-number"])):
        return number.get_text().strip("# ")
    section = element if element.name == "section" else element.find_parent("section")
    heading = section.find(re.compile(r"^h\d")) if section else None
    return re.sub(r"^[\d.]+ |#$|\\[()]", "", heading.get_text()) if heading else ""


@dataclass(frozen=True)
class Links:
    """Links from one page. They lead to the site if it has an `address`.

    A download has no other chapter beside it. So without an address, a reference to one is text, which
    `linked` turns into a link where the notebooks lie together.
    """

    known: dict[str, Target]
    page: str
    address: str = ""

    def name(self, label: str) -> str:
        return self.known[label].name if label in self.known else label  # a preview lacks most pages

    def heading(self, label: str, kind: str) -> str:
        """The bold name of a figure or a box, as the anchor for links to it."""
        return f'<a id="{label}"></a>**{self.name(label) if label in self.known else kind}.**'

    def link(self, label: str, text: str = "") -> str:
        text = text or self.name(label)
        if label not in self.known:
            return text
        page, anchor, _ = self.known[label]
        if page == self.page:
            return f"[{text}](#{label})"
        if self.address:
            return f"[{text}]({self.address.rstrip('/')}/{page}.html#{anchor})"
        if not pages([page])[0].is_chapter:
            return f"*{text}*"
        path = posixpath.relpath(page, posixpath.dirname(self.page) or ".")
        return f"<span data-link='{path}.ipynb#{label}'>{text}</span>"


def linked(text: str) -> str:
    """Turn the references to other notebooks into links."""
    return re.sub(r"<span data-link='([^']+)'>(.*?)</span>", r"[\2](\1)", text)


def plain_markdown(text: str, links: Links) -> str:
    """Return a cell's text without MyST's boxes, roles and labels."""

    def box(match: re.Match[str]) -> str:
        kind, title, options = match.groups()
        if kind in ("admonition", "dropdown", "rubric"):
            return f"**{title}**\n\n"
        if label := re.search(r":label: *(\S+)", options):
            return f"{links.heading(label[1], kind.capitalize())} {title}\n\n"
        return f"**{kind.capitalize()}.** {'' if kind == 'solution' else title}\n\n"

    def role(match: re.Match[str]) -> str:
        kind, target = match.groups()
        if kind.startswith("cite"):
            cited = "; ".join(
                _citation(key.strip(), in_brackets=kind == "cite:p") for key in target.split(",")
            )
            return f"({cited})" if kind == "cite:p" else cited
        if kind.startswith("py:"):
            return f"`{target}`"
        text, _, label = target.rstrip(">").rpartition(" <")
        return links.link(label, text)

    def equation(match: re.Match[str]) -> str:
        return f'\\tag{{{links.name(match[1]).strip("()")}}}$$\n<a id="{match[1]}"></a>'

    text = re.sub(r"^(% .*|:{3,}(\{solution-end\})?) *$\n?", "", text, flags=re.MULTILINE)
    text = re.sub(r"^\(([\w-]+)\)=$", r'<a id="\1"></a>\n', text, flags=re.MULTILINE)
    text = _LINK.sub(lambda match: links.link(match[2], match[1]), text)
    return _ROLE.sub(role, _EQUATION.sub(equation, _BOX.sub(box, text)))
