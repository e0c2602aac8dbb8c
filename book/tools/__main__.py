"""Run the book's chapters, and build the site or the PDF from those runs."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from book.tools import BUILD, build, chapters, downloads, stage
from book.tools.live import runtime
from book.tools.live.serve import server
from ewnn._system import cores

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)

NOTEBOOKS = BUILD / "notebooks"
Names = Annotated[
    list[str] | None, typer.Argument(help="Pages by file name, such as universal. Default: all.")
]
Notebooks = Annotated[Path, typer.Option(help="The folder of executed notebooks.")]
Out = Annotated[Path, typer.Option(help="The folder to build in.")]


@app.command()
def run(
    names: Names = None,
    parameter: Annotated[
        list[str] | None, typer.Option("--parameter", "-p", help="name=value, for each chapter that has it.")
    ] = None,
    out: Notebooks = NOTEBOOKS,
    jobs: Annotated[int, typer.Option(min=1, help="Chapters to run at once.")] = min(cores(), 8),
) -> None:
    """Run chapters with papermill, and leave the executed notebooks. A failed check gives exit status 1."""
    pages = chapters.pages(names or ())
    if names and (prose := [page.name for page in pages if not page.is_chapter]):
        raise ValueError(f"there is no code to run in: {', '.join(prose)}")
    chosen = [page for page in pages if page.is_chapter]
    overrides = chapters.parse_overrides(parameter or (), chosen)
    failed = []
    for outcome in chapters.run(chosen, overrides, out, jobs):
        chapter = outcome.chapter
        verdict = "FAILED" if outcome.error else "ok"
        lacks = [name for name in overrides if name not in chapter.parameters]
        note = f"  (has no {', '.join(lacks)})" if lacks else ""
        print(
            f"{verdict:6} {outcome.seconds:5.1f} s  {os.path.relpath(chapter.executed(out))}{note}",
            flush=True,
        )
        if outcome.error:
            print(re.sub(r"\x1b\[[\d;]*m", "", outcome.error), file=sys.stderr)
            failed.append(chapter.name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


@app.command("list")
def list_parameters(names: Names = None) -> None:
    """List each chapter's parameters with their defaults."""
    for page in chapters.pages(names or ()):
        if page.is_chapter:
            print(f"{page.name}:", *(f"{name}={value!r}" for name, value in page.parameters.items()))


@app.command()
def html(names: Names = None, notebooks: Notebooks = NOTEBOOKS, out: Out = BUILD) -> None:
    """Build the site from the last runs. Name pages to preview those alone, with warnings allowed."""
    print(
        "The site is in", build.html(chapters.pages(names or ()), notebooks, out.resolve(), strict=not names)
    )


@app.command()
def pyodide() -> None:
    """Fetch the copy of Pyodide that the tests and `serve` use."""
    print("The copy of Pyodide is in", runtime.fetch())


@app.command()
def serve(port: Annotated[int, typer.Option(min=0, max=65535)] = 8000, out: Out = BUILD) -> None:
    """Serve the built site with that copy, so that its cells run with no network."""
    if not (out / "html/_static/live").exists():
        raise ValueError(f"there is no site in {out / 'html'}; run `make book` first")
    try:
        serving = server(out / "html", runtime.fetch(), port)
    except OSError as problem:
        raise ValueError(f"cannot serve on port {port}: {problem.strerror}. Choose another") from None
    print(f"The book is at http://127.0.0.1:{serving.server_port}/ until you press Ctrl-C.", flush=True)
    serving.serve_forever()


@app.command()
def pdf(notebooks: Notebooks = NOTEBOOKS, out: Out = BUILD) -> None:
    """Build the PDF from the last runs."""
    print("The PDF is", build.pdf(chapters.pages(), notebooks, out.resolve()))


@app.command()
def figure(name: str, file: Path, notebooks: Notebooks = NOTEBOOKS) -> None:
    """Save a figure of the last runs, such as fig-simulation-top, as a PNG file."""
    file.write_bytes(stage.figure(name, notebooks))


@app.command()
def copy(folder: Path) -> None:
    """Copy the built site's notebooks and stored runs to a folder. Files that are there stay as they are."""
    print(f"{downloads.copy(BUILD / 'html', folder)} files were added to {folder}")


if __name__ == "__main__":
    try:
        app(prog_name="python -m book.tools")
    except ValueError as problem:
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(2)
