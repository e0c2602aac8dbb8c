"""What the site serves beside its pages: notebooks that stand alone, the data and the wheel."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

from book.tools import ROOT
from book.tools.live.quotes import unmarked
from book.tools.plain import Links, linked, plain_markdown, targets
from book.tools.stage import config, figure_options, newcommands


def preface(notebook: NotebookNode, wheel: str) -> str:
    """Return a first cell that says what the chapter needs, and defines the book's macros."""
    settings = config()
    site, repository = settings["html"]["baseurl"].rstrip("/"), settings["repository"]["url"]
    how = (
        f"`pip install {site}/{wheel}`"
        if site
        else f"get `{wheel}` from the book's site, and `pip install` it"
    )
    title = f"[*{settings['title']}*]({site}/)" if site else f"*{settings['title']}*"
    source = f" ([source]({repository}))" if repository else ""
    data = f"[`data.zip`]({site}/data.zip)" if site else "`data.zip` from the top of the site"
    text = f"A chapter of {title}{source}. To run it, {how}."
    if runs := notebook.metadata.ewnn.stored_runs:
        text += (
            f" It reads the stored runs {', '.join(f'`{name}`' for name in runs)}: set `data_dir` to the"
            f" repository's `book/data`, or to an unpacked copy of {data}."
        )
    macros = newcommands(settings["sphinx"]["config"]["mathjax3_config"]["tex"]["macros"])
    return f"{text}\n${' '.join(macros)}$"


def standalone(notebook: NotebookNode, links: Links, wheel: str) -> None:
    """Rewrite a staged chapter for plain Jupyter."""
    cells = [nbformat.v4.new_markdown_cell(preface(notebook, wheel))]
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, links)
        elif figure := figure_options(cell):
            caption = f"{links.heading(figure['name'], 'Figure')} {plain_markdown(figure['caption'], links)}"
            cells.append(nbformat.v4.new_markdown_cell(caption))
        # A widget comes back when its cell is run, and shows its static figure until then.
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.metadata.pop("widgets", None)
    notebook.cells = cells


def build_wheel(site: Path) -> str:
    """Build the package's wheel into the site, and return its name. A copy keeps the checkout clean."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "ewnn", Path(folder, "ewnn"), ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, folder)
        options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", str(site)]
        subprocess.run([sys.executable, "-m", "pip", "wheel", *options, folder], check=True)
    return next(site.glob("ewnn-*.whl")).name


def citation() -> str:
    """Return CITATION.cff, with those of the site's and the repository's addresses that are set."""
    settings = config()
    addresses = {"url": settings["html"]["baseurl"], "repository-code": settings["repository"]["url"]}
    fields = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    return yaml.safe_dump(fields | {key: url for key, url in addresses.items() if url}, sort_keys=False)


def prepare(site: Path) -> None:
    """Rewrite the notebooks behind the download buttons, and add the other files to download."""
    wheel, known, address = build_wheel(site), targets(site), config()["html"]["baseurl"]
    for path in (site / "_sources").rglob("*.ipynb"):
        notebook = nbformat.reads(unmarked(path.read_text(encoding="utf-8")), as_version=4)
        page = path.relative_to(site / "_sources").with_suffix("").as_posix()
        standalone(notebook, Links(known, page, address), wheel)
        nbformat.write(notebook, path)
    shutil.make_archive(str(site / "data"), "zip", ROOT / "book", "data")
    (site / "CITATION.cff").write_text(citation(), encoding="utf-8")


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
                if target.suffix == ".ipynb":
                    target.write_text(linked(target.read_text(encoding="utf-8")), encoding="utf-8")
                added += 1
    return added
