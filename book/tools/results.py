"""The results that the chapters quote. Run as a program, store them as the values that the tests expect."""

import json

import nbformat

from book.tools import BUILD, ROOT
from book.tools.chapters import Page, pages
from book.tools.stage import records

EXPECTED = ROOT / "tests/book/results.json"


def quoted(chapter: Page) -> dict[str, str]:
    """Return what the chapter's last run quoted, by name, as the prose shows it."""
    notebook = nbformat.read(chapter.executed(BUILD / "notebooks"), as_version=4)
    return {name: record["text"] for name, record in records(notebook, "quote").items()}


if __name__ == "__main__":
    results = {page.name: quoted(page) for page in pages() if page.is_chapter}
    EXPECTED.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
