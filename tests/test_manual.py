"""The README's and the manual's examples give the right values, and the API page lists every export."""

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
def test_the_readmes_example_passes_its_diagnostics_and_agrees_with_the_theory(capsys):
    names = run_examples("README.md")
    alpha_sp, before, after, gamp, chains = map(
        float, re.findall(r"[\d.]+(?:e-\d+)?", capsys.readouterr().out)
    )
    assert (alpha_sp, before, after) == pytest.approx((1.741732, 0.040501, 0.000868), rel=1e-3)
    theory = ewnn.solve(names["model"], 0.3, d=50).mmse
    # One teacher at d = 50 scatters about the theory by 4.5%, as measured over 40 seeds of GAMP-RIE.
    assert (gamp, chains) == pytest.approx((theory, theory), rel=4 * 0.045)


@pytest.mark.filterwarnings("error")
def test_the_api_pages_example_agrees_with_the_theory(capsys):
    run_examples("book/reference/api.md")
    measured, theory = map(float, capsys.readouterr().out.split())
    assert measured == pytest.approx(theory, rel=4 * 0.027)  # the same scatter, at this size and rate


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
