"""Lay out the executed chapters and the other pages as a source tree for Jupyter Book."""

import base64
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode

from book.tools import ROOT
from book.tools.chapters import Page, pages
from book.tools.live.quotes import marked
from book.tools.narrow import NARROW
from ewnn.plots._notebook import RECORD

CONFIG = ROOT / "_config.yml"
QUOTE = re.compile(r"\{glue:text\}`([^`]+)`")
_VERDICT = re.compile(r"    (agree|differ|holds)\b")


def config() -> dict[str, Any]:
    """Return _config.yml, with the buttons that need a repository turned on if it names one."""
    settings = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))
    published = bool(settings["repository"]["url"])
    settings["html"] |= {"use_repository_button": published, "use_issues_button": published}
    settings["launch_buttons"] = {
        "binderhub_url": "https://mybinder.org" if published else "",
        "notebook_interface": "jupyterlab",
        "colab_url": "",
    }
    return settings


def newcommands(macros: dict[str, Any]) -> list[str]:
    """Return MathJax's macros as LaTeX definitions."""
    bodies = {name: body if isinstance(body, list) else [body, 0] for name, body in macros.items()}
    return [
        rf"\newcommand{{\{name}}}{f'[{count}]' if count else ''}{{{body}}}"
        for name, (body, count) in bodies.items()
    ]


def records(notebook: NotebookNode, kind: str) -> dict[str, dict[str, str]]:
    """Return what `ewnn.plots.quote` or `ewnn.plots.stored` (the `kind`) recorded, by name."""
    outputs = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    return {data[RECORD][kind]: data[RECORD] for data in outputs if kind in data.get(RECORD, {})}


def fill_quotes(text: str, quotes: dict[str, dict[str, str]], *, mark: bool = False) -> str:
    """Write quoted results into prose. Unlike MyST's own glue, this reaches formulas and downloads too."""

    def written(name: str, value: str) -> str:
        return marked(list(quotes).index(name), value) if mark else value

    def fill(match: re.Match[str]) -> str:
        if match[1] not in quotes:
            raise ValueError(f"the prose quotes {match[1]!r}, which no cell passes to plots.quote")
        plain = quotes[match[1]]["text"]
        in_formula = len(re.findall(r"(?<!\\)\$\$?", text[: match.start()])) % 2
        formula = re.sub(r"^(-?[\d.]+)e\+?(-?)0*(\d+)$", r"\1\\times10^{\2\3}", plain)
        formula = re.sub(r"^(-?)inf$", r"\1\\infty", formula)
        if in_formula:
            return written(match[1], formula.replace("%", r"\%"))
        return written(match[1], plain) if formula == plain else f"${written(match[1], formula)}$"

    return QUOTE.sub(fill, text)


def finished(path: Path, on_paper: bool) -> NotebookNode:
    """Return an executed chapter, with its results written into its prose and captions.

    Paper has no folds, so there the folded code is left out.
    """
    notebook = nbformat.read(path, as_version=4)
    run = notebook.metadata.get("papermill", {})
    if run.get("exception") or not run.get("end_time"):
        raise ValueError("its last run failed, or did not finish")
    quotes = records(notebook, "quote")
    notebook.metadata["ewnn"] = {"stored_runs": list(records(notebook, "stored"))}
    for key in ("papermill", "jupytext"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if cell.cell_type == "markdown":
            cell.source = fill_quotes(cell.source, quotes, mark=not on_paper)
        elif cell.cell_type == "code":
            if on_paper:
                cell.metadata.tags = [
                    tag.replace("hide-", "remove-") for tag in cell.metadata.get("tags", [])
                ]
            elif _is_check(cell):
                prompts = {"code_prompt_show": "Show the check", "code_prompt_hide": "Hide the check"}
                cell.metadata["mystnb"] = prompts | cell.metadata.get("mystnb", {})
            cell.outputs = [output for output in cell.outputs if RECORD not in output.get("data", {})]
            for options in cell.metadata.get("mystnb", {}).values():
                for key in {"caption", "alt"} & set(options if isinstance(options, dict) else ()):
                    options[key] = fill_quotes(options[key], quotes, mark=key == "caption" and not on_paper)
    return notebook


def _is_check(cell: NotebookNode) -> bool:
    """Whether a cell is folded, draws nothing, and prints a verdict of `ewnn.plots.check`."""
    printed = "".join(output.get("text", "") for output in cell.outputs)
    is_folded = "hide-input" in cell.metadata.get("tags", [])
    return is_folded and not figure_options(cell) and bool(_VERDICT.search(printed))


def with_addresses(text: str) -> str:
    """Add the site's and the repository's addresses, if they are set, to the book's BibTeX entry."""
    settings = config()
    site, repository = settings["html"]["baseurl"], settings["repository"]["url"]

    def add(entry: re.Match[str]) -> str:
        note = f"{entry[2]}. Source at {repository}" if site and repository else entry[2]
        url = f"  url    = {{{site or repository}}},\n" if site or repository else ""
        return f"{entry[1]}{note}}},\n{url}"

    return re.sub(r"(@misc\{ewnn,\n(?:  .*\n)*?  note += \{)(.*)\},\n", add, text)


def figure_options(cell: NotebookNode) -> dict[str, str]:
    """Return the name and the caption of the figure that a cell draws, if it draws one."""
    return cell.metadata.get("mystnb", {}).get("figure", {})


def figure(name: str, notebooks: Path) -> bytes:
    """Return the PNG of the figure with this name."""
    for path in notebooks.glob("*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            if figure_options(cell).get("name") == name:
                outputs = (output.get("data", {}) for output in cell.outputs)
                return base64.b64decode(next(data["image/png"] for data in outputs if "image/png" in data))
    raise ValueError(f"no notebook in {notebooks} has a figure named {name!r}")


def _take_out_narrow_figures(notebook: NotebookNode, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if (narrow := output.get("data", {}).pop(NARROW, None)) and figure_options(cell):
                (folder / f"{figure_options(cell)['name']}.png").write_bytes(base64.b64decode(narrow["png"]))


def stage(chosen: Sequence[Page], notebooks: Path, tree: Path, *, on_paper: bool) -> None:
    """Fill `tree` like book/ with the chosen pages, taking each chapter from its run in `notebooks`."""
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(ROOT / "book", tree, ignore=shutil.ignore_patterns("*.md", "*.ipynb", "tools", ".*"))
    for page in chosen:
        if not page.is_chapter:
            text = with_addresses(page.source.read_text(encoding="utf-8"))
            (tree / f"{page.path}.md").write_text(text, encoding="utf-8")
            continue
        try:
            notebook = finished(page.executed(notebooks), on_paper)
        except (ValueError, FileNotFoundError) as problem:
            raise ValueError(f"cannot use the chapter {page.name}: {problem}") from None
        _take_out_narrow_figures(notebook, tree / "narrow")
        nbformat.write(notebook, tree / f"{page.path}.ipynb")

    if list(chosen) == pages():
        toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    else:
        bibliography = "" if "bibliography" in [page.name for page in chosen] else "```{bibliography}\n```\n"
        (tree / "preview.md").write_text(f"# Preview\n\n{bibliography}", encoding="utf-8")
        entries = [{"file": page.path} for page in chosen]
        toc = {"format": "jb-book", "root": "preview", "options": {"numbered": 1}, "chapters": entries}
    for name, content in (("_toc.yml", toc), ("_config.yml", config())):
        (tree / name).write_text(yaml.safe_dump(content), encoding="utf-8")
