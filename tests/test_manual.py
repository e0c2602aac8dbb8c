"""The README's and the manual's examples run, and the API page lists what the package exports."""

import re
from pathlib import Path

import pytest

import ewnn

ROOT = Path(__file__).parents[1]


def run_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), flags=re.DOTALL)
    exec("\n".join(blocks), names := {})
    return names


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "page", ["README.md", *(f"book/reference/{name}.md" for name in ("extending", "api", "training"))]
)
def test_examples_run_without_a_warning(page, capsys):
    run_examples(page)
    printed = capsys.readouterr().out
    assert printed and "nan" not in printed.lower()


def test_the_api_page_is_complete():
    page = (ROOT / "book/reference/api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"auto(?:class|function|exception):: ewnn\.(\w+)", page)) == set(ewnn.__all__)


def test_the_recipes_for_other_libraries_run_and_arviz_agrees_with_the_diagnostics():
    names = run_examples("book/reference/interfaces.md")
    summary, diagnostics = names["az"].summary(names["chains"], round_to="none"), names["post"].diagnostics
    assert summary["r_hat"].max() == pytest.approx(diagnostics.rhat)
    assert summary["ess_bulk"].min() == pytest.approx(diagnostics.ess)


def test_the_experiment_with_ones_own_objects_runs(tmp_path, monkeypatch, computed):
    page = (ROOT / "book/reference/experiments.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(import numpy.*?)```", page, flags=re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert list(names["results"]["status"]) == 2 * ["ok"]


def test_the_tour_names_only_files_that_exist():
    paths = re.findall(
        r"`([\w/]+(?:\.pyi?|/))`", (ROOT / "book/reference/tour.md").read_text(encoding="utf-8")
    )
    assert len(paths) > 30
    assert [path for path in paths if not ((ROOT / "ewnn" / path).exists() or (ROOT / path).exists())] == []
