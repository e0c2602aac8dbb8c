"""What the site serves for its cells to run: scripts, the pure Python, the sources and the stored runs."""

import hashlib
import json
import shutil
import zipfile
from collections import Counter
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from book.tools import ROOT, vendor
from book.tools.chapters import Page
from book.tools.live.needs import needs
from book.tools.stage import config, records
from ewnn.plots._notebook import RECORD

HERE = Path(__file__).parent
#: Taken from Pyodide's own distribution, with all that they depend on.
FROM_PYODIDE = ["numpy", "scipy", "pandas", "matplotlib", "scikit-learn"]
#: Served by the site, in the versions that built it.
PURE = """
    ipython ipython-pygments-lexers matplotlib-inline traitlets typing-extensions pygments prompt-toolkit
    wcwidth stack-data asttokens executing pure-eval ipywidgets comm anywidget psygnal markdown-it-py
    mdit-py-plugins mdurl lazy-loader tqdm cloudpickle arviz-stats
""".split()  # noqa: SIM905
_OF_NO_USE = {".pyc", ".pyi", ".so", ".js", ".map"}  # in a browser's Python
_KERNEL = [
    "narrow",
    "live/comms",
    "live/kernel",
    "live/needs",
    "live/products",
    "live/streams",
    "live/tables",
]


def prepare(site: Path, chosen: Sequence[Page], notebooks: Path, *, vendored: bool) -> None:
    """Fill _static/live of a built site, which must already have the package's wheel."""
    folder = site / "_static/live"
    shutil.copytree(HERE / "js", folder)
    for page in chosen:
        if page.is_chapter:
            described = describe(nbformat.read(page.executed(notebooks), as_version=4))
            (folder / f"{page.name}.json").write_text(json.dumps(described), encoding="utf-8")

    stored = sorted(path.name for path in (ROOT / "book/data").iterdir() if path.is_dir())
    for name in stored:
        shutil.make_archive(str(folder / "data" / name), "zip", ROOT / "book/data", name)
    settings = config()["pyodide"] | {
        "packages": FROM_PYODIDE,
        "library": _pack_library(folder, next(site.glob("ewnn-*.whl"))),
        "stored": stored,
        "scripts": vendor.addresses(vendored),
    }
    (folder / "settings.js").write_text(f"export default {json.dumps(settings)};\n", encoding="utf-8")


def describe(notebook: NotebookNode) -> dict[str, Any]:
    """What js/chapter.js needs to know of an executed chapter."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    seen: Counter[str] = Counter()
    described = []
    quoted_by: dict[str, int] = {}
    for index, (cell, needed) in enumerate(zip(cells, needs([cell.source for cell in cells]), strict=True)):
        recorded = [output.data[RECORD] for output in cell.outputs if RECORD in output.get("data", {})]
        quoted_by |= {record["quote"]: index for record in recorded if "quote" in record}
        seen[cell.source] += 1
        described.append(
            {
                # A reader's edit is kept under it, and so finds its cell after the chapter has been revised.
                "id": _digest(f"{seen[cell.source]} {cell.source}".encode()),
                "source": cell.source,
                "tags": cell.metadata.get("tags", []),
                "needs": needed,
                "stored": [record["stored"] for record in recorded if "stored" in record],
                "streams": next((record["streams"] for record in recorded if "streams" in record), None),
            }
        )
    quotes = [record | {"cell": quoted_by[name]} for name, record in records(notebook, "quote").items()]
    return {"cells": described, "quotes": quotes}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]


def _pack_library(folder: Path, wheel: Path) -> str:
    """Zip all the pure Python, and return the file's name. That changes with its content, for caches."""
    with zipfile.ZipFile(wheel) as package:
        files = {name: package.read(name) for name in package.namelist()}
    files |= {f"book/tools/{name}.py": (HERE.parent / f"{name}.py").read_bytes() for name in _KERNEL}
    for distribution in PURE:
        for file in metadata.files(distribution) or ():
            if file.suffix not in _OF_NO_USE and not {"..", "tests"} & set(file.parts):
                files[file.as_posix()] = file.read_binary()

    name = f"library-{_digest(b''.join(files.values()))}.zip"
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as library:
        for path, content in files.items():
            library.writestr(path, content)
    return name
