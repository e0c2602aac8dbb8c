"""The examples of the manual's page on training give no warning, and the values that it promises."""

import re
from pathlib import Path

import pytest

import ewnn

PAGE = Path(__file__).parents[2] / "book/reference/training.md"


@pytest.mark.filterwarnings("error")
def test_each_example_beats_the_universal_error():
    adam, passing, search = re.findall(
        r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL
    )
    names = {}
    exec(adam, names)
    assert names["fit"].mmse() < ewnn.solve(names["model"], 5, phase="universal").mmse
    exec(passing, names)
    assert names["fit"].mmse() < names["model"].activation.g1 / 10
    exec(search, names)
    assert names["fit"].converged
    assert ewnn.overlaps(names["data"].teacher, names["fit"].network, match=True).qw > 0.95
