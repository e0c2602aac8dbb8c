"""The chapters' runs: their results, and that their checks can fail."""

import ast
import json
import shutil
from decimal import Decimal
from pathlib import Path

import nbformat
import pytest

from book.tools import ROOT
from book.tools.chapters import pages
from book.tools.stage import records

CHAPTERS = [page for page in pages() if page.is_chapter]
RESULTS = json.loads(Path(__file__).with_name("results.json").read_text(encoding="utf-8"))

every_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def read(path):
    return nbformat.read(path, as_version=4)


def names_read(code):
    nodes = ast.walk(ast.parse(code))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def count_checks(code):
    """The assertions that depend on some variable."""
    nodes = list(ast.walk(ast.parse(code)))
    conditions = [node.test for node in nodes if isinstance(node, ast.Assert)]
    conditions += [
        node for node in nodes if isinstance(node, ast.Call) and "assert_" in ast.unparse(node.func)
    ]
    return sum(bool(names_read(ast.unparse(condition))) for condition in conditions)


def test_every_page_is_in_the_table_of_contents():
    files = {file for file in (ROOT / "book").rglob("*.md") if ".ipynb_checkpoints" not in file.parts}
    assert files == {page.source for page in pages()}


@every_chapter
def test_chapter_has_parameters_and_checks(chapter):
    cells = [cell for cell in chapter.notebook().cells if cell.cell_type == "code"]
    code = "\n".join(cell.source for cell in cells if "parameters" not in cell.metadata.get("tags", []))
    assert chapter.parameters
    assert set(chapter.parameters) <= names_read(code)
    assert count_checks(code) >= 1


def test_a_word_in_a_comment_is_neither_a_parameter_nor_a_check():
    code = "# assert alpha\nalpha_max = 'assert d'\nd = 3\nassert True"
    assert names_read(code) == set() and count_checks(code) == 0
    assert count_checks("assert d > 1\nnp.testing.assert_allclose(d, 1)") == 2


@every_chapter
def test_chapter_ran_without_warnings(notebooks, chapter):
    outputs = [
        output for cell in read(chapter.executed(notebooks)).cells for output in cell.get("outputs", [])
    ]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@pytest.mark.parametrize("name", RESULTS)
def test_key_results_match_their_stored_values(notebooks, name):
    """To one unit of the last digit that the prose shows."""
    quotes = records(read(notebooks / f"{name}.ipynb"), "quote")
    for key, text in RESULTS[name].items():
        stored, found = Decimal(text), Decimal(quotes[key]["text"])
        assert abs(found - stored) <= Decimal(1).scaleb(stored.as_tuple().exponent), key


def test_theory_holds_under_other_parameters(tools, tmp_path):
    names = [chapter.name for chapter in CHAPTERS if chapter.path.startswith("theory/")]
    done = tools("run", *names, "-p", "gamma=1", "-p", "activation=tanh", "--out", tmp_path, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(names)
    assert read(tmp_path / "universal.ipynb").metadata.papermill.parameters == {
        "gamma": 1,
        "activation": "tanh",
    }


def test_a_wrong_constant_in_the_solver_fails_a_chapter(tools, tmp_path):
    package = shutil.copytree(ROOT / "ewnn", tmp_path / "mutant/ewnn")
    file = package / "theory/equations.py"
    right, wrong = "sigma.mu2**2 * m / 2", "sigma.mu2**2 * m / 2.1"
    source = file.read_text(encoding="utf-8")
    assert right in source
    file.write_text(source.replace(right, wrong), encoding="utf-8")

    done = tools("run", "universal", "--out", tmp_path, PYTHONPATH=str(package.parent))
    assert done.returncode == 1
    assert "AssertionError" in done.stderr

    refused = tools("html", "universal", "--notebooks", tmp_path, "--out", tmp_path)
    assert refused.returncode == 2
    assert "its last run failed" in refused.stderr
