"""The equation index lists all of the paper's equations, and points only at things that exist."""

import pkgutil
import re
from pathlib import Path

import pytest

BOOK = Path(__file__).parents[2] / "book"
ROW = re.compile(
    r"\| \((?P<number>\d+)\) \| \S.* \| \{eq\}`(?P<label>[\w-]+)` \| (?:\{py:obj\}`~(?P<code>[\w.]+)` )?\|"
)
EQUATION = re.compile(r"^\$\$\n(?P<body>[^$]*)^\$\$ \((?P<label>[\w-]+)\)$", re.MULTILINE)


def tags(formula):
    r"""The numbers in a formula's tag, which may be \paper{4}, \paper{27, 30} or \paper{58-61}."""
    numbers = set()
    for tag in re.findall(r"\\paper\{(.*?)\}", formula):
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", tag):
            numbers.update(range(int(first), int(last or first) + 1))
    return numbers


@pytest.fixture(scope="module")
def rows():
    lines = (BOOK / "reference/equations.md").read_text(encoding="utf-8").splitlines()
    matches = {line: ROW.fullmatch(line) for line in lines if line.startswith("| (")}
    assert [line for line, match in matches.items() if not match] == []
    return list(matches.values())


@pytest.fixture(scope="module")
def equations():
    """The paper's numbers that each labelled equation of the book is tagged with."""
    pages = (path.read_text(encoding="utf-8") for path in BOOK.glob("*/*.md"))
    return {match["label"]: tags(match["body"]) for page in pages for match in EQUATION.finditer(page)}


def test_tags_are_read_as_numbers_lists_and_ranges():
    assert tags(r"x_{12} = 3 . \paper{4, 58-60}") == {4, 58, 59, 60}


def test_every_equation_is_listed_once_and_in_order(rows):
    assert [int(row["number"]) for row in rows] == list(range(1, 121))


def test_every_row_leads_to_an_equation_tagged_with_its_number(rows, equations):
    assert [row[0] for row in rows if int(row["number"]) not in equations.get(row["label"], ())] == []


def test_no_tag_names_an_equation_that_the_paper_lacks(equations):
    assert set().union(*equations.values()) <= set(range(1, 121))


def test_every_dotted_name_is_in_the_package(rows):
    names = {row["code"] for row in rows} - {None}
    assert names
    for name in names:
        assert name.startswith("ewnn.")
        pkgutil.resolve_name(name)
