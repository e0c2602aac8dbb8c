"""Build the site or the PDF from executed chapters."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from book.tools import downloads, vendor
from book.tools.chapters import Page
from book.tools.live import site as live
from book.tools.stage import stage


def _sphinx(builder: str, chosen: Sequence[Page], notebooks: Path, out: Path, strict: bool) -> Path:
    from jupyter_book.sphinx import build_sphinx  # slow to import, and running chapters does not need it

    tree, target = out / "stage", out / builder
    stage(chosen, notebooks, tree, on_paper=builder == "latex")
    shutil.rmtree(target, ignore_errors=True)
    status = build_sphinx(
        tree,
        target,
        noconfig=True,
        path_config=tree / "_config.yml",
        confoverrides={
            "external_toc_path": str(tree / "_toc.yml"),
            "latex_individualpages": False,
            "ewnn_vendor": builder == "html" and vendor.fetch(),
        },
        doctreedir=tree / ".doctrees",
        builder=builder,
        quiet=True,
        warningiserror=strict,
        keep_going=True,
    )
    if status:
        raise ValueError("Sphinx reported the problems above")
    return target


def html(chosen: Sequence[Page], notebooks: Path, out: Path, *, strict: bool = True) -> Path:
    """Build `out`/html, with warnings as errors if `strict`."""
    site = _sphinx("html", chosen, notebooks, out, strict)
    downloads.prepare(site)
    live.prepare(site, chosen, notebooks, vendored=(site / "_static/vendor").exists())
    return site


def pdf(chosen: Sequence[Page], notebooks: Path, out: Path) -> Path:
    """Build `out`/latex/ewnn.pdf."""
    if not (shutil.which("latexmk") and shutil.which("xelatex")):
        raise ValueError("the PDF needs latexmk and XeLaTeX: see the page Contributing")
    folder = _sphinx("latex", chosen, notebooks, out, strict=True)
    command = ["make", "all-pdf", "LATEXMKOPTS=-interaction=nonstopmode -halt-on-error"]
    if subprocess.run(command, cwd=folder, capture_output=True).returncode:
        raise ValueError(f"LaTeX failed: see {folder / 'ewnn.log'}")
    return folder / "ewnn.pdf"
