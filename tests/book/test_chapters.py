"""The chapters' runs: their results, and that their checks can fail."""

import ast
import re
import shutil
from decimal import Decimal

import nbformat
import pytest

from book.tools import ROOT
from book.tools.chapters import pages
from book.tools.stage import records
from tests.book.expected import EXPECTED

CHAPTERS = [page for page in pages() if page.is_chapter]
NUMBERED = [chapter for chapter in CHAPTERS if "/" in chapter.path and "reference/" not in chapter.path]
COLUMN = 84  # characters of code that fit the page at 1280 px
RESULTS = {name: each["results"] for name, each in EXPECTED.items() if "results" in each}

every_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def read(path):
    return nbformat.read(path, as_version=4)


def names_read(code):
    nodes = ast.walk(ast.parse(code))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def count_checks(code):
    """The calls of `check` that depend on some variable."""
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    checks = [call for call in calls if ast.unparse(call.func) in ("check", "plots.check")]
    return sum(any(names_read(ast.unparse(side.value)) for side in call.keywords) for call in checks)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def tags(cell):
    return set(cell.metadata.get("tags", []))


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


def test_every_page_is_in_the_table_of_contents():
    files = {file for file in (ROOT / "book").rglob("*.md") if ".ipynb_checkpoints" not in file.parts}
    assert files == {page.source for page in pages()}


@every_chapter
def test_chapter_has_parameters_and_checks(chapter):
    code = "\n".join(cell.source for cell in code_cells(chapter.notebook()) if "parameters" not in tags(cell))
    assert chapter.parameters
    assert set(chapter.parameters) <= names_read(code)
    assert count_checks(code) >= 1


def test_a_word_in_a_comment_is_neither_a_parameter_nor_a_check():
    code = "# check(alpha)\nalpha_max = 'check(d)'\nd = 3"
    assert names_read(code) == set() and count_checks(code) == 0
    assert count_checks("check('d', formula=1, found=d)\ncheck('d', formula=1, found=1)") == 1


@every_chapter
def test_every_derived_equation_has_a_cell_that_shows_its_verdict(notebooks, chapter):
    """A cell's tags name the equations that it checks."""
    labels = re.findall(r"\$\$ \(eq-([\w-]+)\)", chapter.source.read_text(encoding="utf-8"))
    checked = set()
    for cell in code_cells(read(chapter.executed(notebooks))):
        if claimed := {tag.removeprefix("eq-") for tag in tags(cell) if tag.startswith("eq-")}:
            assert not tags(cell) & {"hide-cell", "remove-cell"}
            assert count_checks(cell.source) and re.search("agree|differ|holds", printed(cell)), claimed
            checked |= claimed
    assert checked == set(labels) - set(EXPECTED.get(chapter.name, {}).get("defined", []))


@every_chapter
def test_every_verdict_is_in_sight(notebooks, chapter):
    for cell in code_cells(read(chapter.executed(notebooks))):
        if count_checks(cell.source) and "def " not in cell.source:
            assert printed(cell) and not tags(cell) & {"hide-cell", "hide-output", "remove-cell"}, cell.source


@pytest.mark.parametrize("chapter", NUMBERED, ids=lambda chapter: chapter.name)
def test_a_chapter_ends_with_further_reading(chapter):
    reading = chapter.source.read_text(encoding="utf-8").rpartition("\n## ")[2]
    assert reading.startswith("Further reading") and "{cite" in reading


@every_chapter
def test_open_code_fits_the_column(chapter):
    folded = {"hide-cell", "hide-input", "remove-cell", "remove-input"}
    cells = [cell for cell in code_cells(chapter.notebook()) if not tags(cell) & folded]
    assert [line for cell in cells for line in cell.source.splitlines() if len(line) > COLUMN] == []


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


THEORY = [chapter.name for chapter in CHAPTERS if chapter.path.startswith("theory/")]
SETTINGS = [
    "gamma=1 activation=tanh readout=uniform prior=ternary",
    "activation=he23 delta=1.25 readout=rademacher prior=gaussian",
    "gamma=0.25 activation=gelu readout=gaussian prior=ternary",
    "gamma=2 activation=elu delta=0.5 seed=1",
]


@pytest.mark.parametrize(
    ("setting", "names"),
    [
        ("gamma=1 activation=tanh prior=ternary", ["specialisation"]),
        *(pytest.param(setting, THEORY, marks=pytest.mark.validate) for setting in SETTINGS),
    ],
)
def test_theory_holds_under_other_parameters(tools, tmp_path, setting, names):
    options = [word for assignment in setting.split() for word in ("-p", assignment)]
    done = tools("run", *names, *options, "--out", tmp_path, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(names)
    used = {name for path in tmp_path.iterdir() for name in read(path).metadata.papermill.parameters}
    assert used == {assignment.partition("=")[0] for assignment in setting.split()}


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
