"""Turn the site's copy of each chapter into a notebook that reads and runs by itself."""

import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from book.tools import ROOT
from book.tools.stage import config, newcommands

BOX = re.compile(r"^(?::{3,}|`{3,})\{(?:prf:)?([a-z]+)(?:-start)?\} *(.*)\n(?::[\w-]+:.*\n)*", re.MULTILINE)
EQUATION = re.compile(r"\$\$ *\(([\w-]+)\)")
ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
CITED = {
    "barbier2025optimal": "Barbier et al. (2025a)",
    "barbier2025statistical": "Barbier et al. (2025b)",
    "maillard2024bayes": "Maillard et al. (2024)",
}
KINDS = {
    "eq": "an equation",
    "fig": "a figure",
    "ex": "an exercise",
    "ass": "an assumption",
    "sec": "a section",
}


def describe(label: str) -> str:
    """Say in words what a label such as ch-replica or eq-replica-split points to."""
    kind, stem, *_ = f"{label}-".split("-")
    for page in (ROOT / "book").rglob(f"{stem}.md"):
        title = re.findall(r"^# (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)[0]
        return f"*{title}*" if kind in ("ch", "ref") else f"{KINDS.get(kind, 'a result')} of *{title}*"
    return f"`{label}`"


def plain_markdown(text: str, numbers: dict[str, int]) -> str:
    """Rewrite MyST as the Markdown that Jupyter shows. `numbers` has the chapter's equations."""

    def box(match: re.Match[str]) -> str:
        kind, title = match.groups()
        if kind in ("admonition", "dropdown", "rubric"):
            return f"**{title}**\n\n"
        return f"**{kind.capitalize()}.** {'' if kind == 'solution' else title}\n\n"

    def role(match: re.Match[str]) -> str:
        kind, target = match.groups()
        if target in numbers:
            return f"({numbers[target]})"
        if kind.startswith("cite"):
            return "; ".join(CITED[key.strip()] for key in target.split(","))
        return target.partition(" <")[0] if " <" in target else describe(target)

    text = re.sub(r"^(% .*|\([\w-]+\)=|:{3,}(\{solution-end\})?) *$\n?", "", text, flags=re.MULTILINE)
    text = EQUATION.sub(lambda match: rf"\tag{{{numbers[match[1]]}}}$$", BOX.sub(box, text))
    return ROLE.sub(role, text)


def preface(notebook: NotebookNode) -> str:
    """Return a first cell that says what the chapter needs, and defines the book's macros."""
    settings = config()
    url = settings["repository"]["url"]
    source = f"git+{url}" if url else "PATH/TO/THE/REPOSITORY"
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    extra = " sympy" if re.search(r"^\s*(import|from) sympy", code, re.MULTILINE) else ""
    text = f"A chapter of *{settings['title']}*. To run it: `pip install {source}{extra}`."
    if runs := notebook.metadata.ewnn.stored_runs:
        text += (
            f" It reads the stored runs {', '.join(f'`{name}`' for name in runs)}: set `data_dir` to the"
            " repository's `book/data`, or to an unpacked copy of `data.zip` from the top of the site."
        )
    macros = newcommands(settings["sphinx"]["config"]["mathjax3_config"]["tex"]["macros"])
    return f"{text}\n${' '.join(macros)}$"


def prepare(site: Path) -> None:
    """Rewrite the notebooks behind the download buttons, and pack the stored runs beside them."""
    for path in (site / "_sources").rglob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        labels = EQUATION.findall("\n".join(cell.source for cell in prose))
        numbers = {label: number for number, label in enumerate(labels, start=1)}
        for cell in prose:
            cell.source = plain_markdown(cell.source, numbers)
        # A widget comes back when its cell is run, and shows its static figure until then.
        notebook.metadata.pop("widgets", None)
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(preface(notebook)))
        nbformat.write(notebook, path)
    shutil.make_archive(str(site / "data"), "zip", ROOT / "book", "data")


def copy(site: Path, folder: Path) -> int:
    """Lay out the downloads and the stored runs as in book/, without overwriting. Count the new files."""
    if not (site / "data.zip").exists():
        raise ValueError(f"there is no site in {site}; run `make book` first")
    added = 0
    for root, pattern in [(site / "_sources", "**/*.ipynb"), (ROOT / "book", "data/**/*.*")]:
        for source in root.glob(pattern):
            if not (target := folder / source.relative_to(root)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)
                added += 1
    return added
