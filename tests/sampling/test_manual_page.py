"""The manual's and the README's examples of sampling pass their diagnostics, and give the right errors."""

import re
from pathlib import Path

import pytest

import ewnn

pytestmark = pytest.mark.filterwarnings("error")
PAGE = Path(__file__).parents[2] / "book/reference/samplers.md"


def assert_optimal(post, alpha):
    """The theory's error, within what one instance of this size allows."""
    assert post.diagnostics.passed
    samples = sum(map(len, post.samples))
    expected = ewnn.solve(post.model, alpha, d=post.data.d).mmse * (1 + 1 / samples)
    # Over instances the error scatters by 2/d to 4/d of itself, and its mean is up to 6/d below the theory.
    assert post.mmse() == pytest.approx(expected, rel=16 / post.data.d)


def test_the_examples_of_the_page_on_samplers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL))
    exec(code, names := {})
    assert_optimal(names["post"], 0.5)
    assert_optimal(names["smooth"], 1.0)
    assert names["resumed"].trace.equals(names["post"].trace)
    quoted = re.findall(r"(\w+)\.mmse\(\) +# ([\d.]+)", code)
    assert [f"{names[name].mmse():.2f}" for name, _ in quoted] == [value for _, value in quoted] != []


def test_the_example_of_the_readme():
    model = ewnn.Model("relu", 0.5, delta=0.1)
    data = ewnn.generate(model, d=50, alpha=0.3, seed=0)
    assert_optimal(ewnn.metropolis(model, data, sweeps=1000, chains=2, seed=1), 0.3)
