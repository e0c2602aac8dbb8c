"""Find the book's chapters, and run them with papermill."""

import ast
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
import yaml
from nbformat import NotebookNode

from book.tools import ROOT

_EXTENSIONS = ["book.tools.narrow", "book.tools.live.streams"]


@dataclass(frozen=True)
class Page:
    """An entry of the table of contents. A page with code cells is a chapter."""

    path: str  # from book/, without a suffix

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def source(self) -> Path:
        return ROOT / "book" / f"{self.path}.md"

    @cached_property
    def is_chapter(self) -> bool:
        return self.source.read_text(encoding="utf-8").startswith("---\njupytext:")

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The names and defaults in the cell tagged ``parameters``."""
        cells = [cell for cell in self.notebook().cells if "parameters" in cell.metadata.get("tags", [])]
        try:
            (cell,) = cells
            lines: list[Any] = ast.parse(cell.source).body
            return {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
        except (AttributeError, ValueError):
            raise ValueError(
                f"book/{self.path}.md needs one `parameters` cell, of lines `name = literal`"
            ) from None

    def notebook(self) -> NotebookNode:
        return jupytext.read(self.source)

    def executed(self, folder: Path) -> Path:
        return folder / f"{self.name}.ipynb"


def pages(names: Sequence[str] = ()) -> list[Page]:
    """Return the pages with these names, or all of them in the book's order."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    paths = [toc["root"], *(entry["file"] for part in toc["parts"] for entry in part["chapters"])]
    by_name = {Path(path).name: Page(path) for path in paths}
    chosen = [Path(name).stem for name in names]
    for name in chosen:
        if name not in by_name:
            raise ValueError(f"unknown page {name!r}; the book has: {', '.join(by_name)}")
    return [by_name[name] for name in dict.fromkeys(chosen or by_name)]


def parse_overrides(assignments: Sequence[str], chapters: Sequence[Page]) -> dict[str, Any]:
    """Read ``name=value`` pairs. A name that no chapter has is refused, where papermill would only warn."""
    known = sorted({name for chapter in chapters for name in chapter.parameters})
    overrides = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (equals and text):
            raise ValueError(f"a parameter is set as name=value, got {assignment!r}")
        if name not in known:
            raise ValueError(f"unknown parameter {name!r}; the chosen chapters have: {', '.join(known)}")
        try:
            overrides[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            overrides[name] = text
    return overrides


@dataclass(frozen=True)
class Outcome:
    """How a chapter's run ended. `error` is empty if every check passed."""

    chapter: Page
    seconds: float
    error: str


def run_chapter(chapter: Page, overrides: dict[str, Any], out: Path) -> Outcome:
    """Run a chapter in its own folder, with those overrides that it has. The notebook stays in `out`."""
    start = time.perf_counter()
    target = chapter.executed(out)
    nbformat.write(chapter.notebook(), target)
    error = ""
    try:
        papermill.execute_notebook(
            target,
            target,
            parameters={name: value for name, value in overrides.items() if name in chapter.parameters},
            cwd=chapter.source.parent,
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL", *(f"--ext={name}" for name in _EXTENSIONS)],
        )
    except papermill.PapermillExecutionError as failure:
        error = "\n".join(failure.traceback)
    except RuntimeError as failure:  # the kernel died
        error = repr(failure)
    return Outcome(chapter, time.perf_counter() - start, error)


def run(chapters: Sequence[Page], overrides: dict[str, Any], out: Path, jobs: int) -> Iterator[Outcome]:
    """Run chapters, `jobs` at a time, each in a kernel of its own."""
    out = out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the chapters already fill the cores
    os.environ["EWNN_QUIET"] = "1"  # nobody is waiting for these kernels, and a page must not show a notice
    paths = [os.environ.get("PYTHONPATH"), str(ROOT)]  # where the kernels find the extensions
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if jobs == 1 or len(chapters) <= 1:
        yield from (run_chapter(chapter, overrides, out) for chapter in chapters)
        return
    # Processes, not threads: papermill changes the working directory.
    with ProcessPoolExecutor(jobs, mp_context=get_context("spawn")) as pool:
        yield from pool.map(run_chapter, chapters, [overrides] * len(chapters), [out] * len(chapters))
