"""The README's and the manual's examples run, and the API page lists what the package exports."""

import re
from pathlib import Path

import pytest

import ewnn

ROOT = Path(__file__).parents[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("page", ["README.md", "book/reference/extending.md", "book/reference/api.md"])
def test_examples_run_without_a_warning(page, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), flags=re.DOTALL)
    exec("\n".join(blocks), {})
    printed = capsys.readouterr().out
    assert printed and "nan" not in printed.lower()


def test_the_api_page_is_complete():
    page = (ROOT / "book/reference/api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"auto(?:class|function|exception):: ewnn\.(\w+)", page)) == set(ewnn.__all__)
