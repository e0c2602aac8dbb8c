"""The chapters' checks bite: each mistake that chapters/ lists fails one."""

import os
import shutil
import subprocess
import sys

import pytest

from book.tools import ROOT
from book.tools.chapters import pages
from tests.book.expected import EXPECTED

MISTAKES = [
    (place, chapter, *mistake)
    for chapter, expected in EXPECTED.items()
    for place, mistakes in expected.get("mistakes", {}).items()
    for mistake in mistakes
]


def source(place, chapter):
    if place != "cells":
        return (ROOT / "ewnn" / place).read_text(encoding="utf-8")
    return "\n".join(cell.source for cell in pages([chapter])[0].notebook().cells if cell.cell_type == "code")


def test_each_mistake_changes_exactly_one_place():
    assert len(MISTAKES) >= 40
    assert [right for place, chapter, right, _ in MISTAKES if source(place, chapter).count(right) != 1] == []


@pytest.mark.validate
@pytest.mark.parametrize(("place", "chapter", "right", "wrong"), MISTAKES)
def test_a_mistake_fails_its_chapter(tmp_path, place, chapter, right, wrong):
    environment = {"MPLBACKEND": "agg", "PYTHONPATH": str(tmp_path)}
    code, mistaken = source("cells", chapter), source(place, chapter).replace(right, wrong)
    if place == "cells":
        code = mistaken
    else:
        package = shutil.copytree(ROOT / "ewnn", tmp_path / "ewnn")
        (package / place).write_text(mistaken, encoding="utf-8")
        if place.startswith("sampling/"):  # compiled code holds a copy of what it calls
            shutil.rmtree(package / "sampling/__pycache__", ignore_errors=True)
    (tmp_path / "chapter.py").write_text(code, encoding="utf-8")

    done = subprocess.run(
        [sys.executable, tmp_path / "chapter.py"],
        cwd=pages([chapter])[0].source.parent,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )
    # It must be a check that fails, and not the code that breaks.
    last_line = done.stderr.strip().rpartition("\n")[2]
    assert last_line.startswith("AssertionError") and "should be" in last_line, done.stderr or "it passed"
