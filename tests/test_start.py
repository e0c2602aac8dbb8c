"""It starts wherever it claims to, and stops with a reason."""

import itertools
import os
import re
import subprocess
import sys
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import psutil
import pytest
from packaging.specifiers import SpecifierSet

from ewnn import _notices, _system

ROOT = Path(__file__).parents[1]
KERNEL = "import ewnn; print(ewnn.Activation.named('he3').g(0.5))"  # it calls one small kernel


def python(code, **environment):
    environment = os.environ | {"EWNN_QUIET": ""} | environment
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_help_imports_nothing_heavy():
    code = (
        "import sys, ewnn.cli; ewnn.cli.app(['solve', '--help'], standalone_mode=False); print(*sys.modules)"
    )
    assert {"numpy", "scipy", "numba", "pandas"}.isdisjoint(python(code).stdout.split())


def test_it_runs_with_nowhere_to_cache():
    assert float(python(KERNEL, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator").stdout) == pytest.approx(
        1 / 8
    )


def test_it_runs_with_the_compiler_switched_off():
    command = ["solve", "--activation", "relu", "--gamma", "0.5", "--delta", "0.1", "--alpha", "1"]
    code = f"import ewnn.cli; ewnn.cli.app({command})"
    assert python(code, NUMBA_DISABLE_JIT="1").stdout == python(code).stdout != ""


def test_slow_compiling_is_announced_and_a_damaged_cache_is_rebuilt(tmp_path):
    def said(patience=600):
        code = f"from ewnn import _notices; _notices.PATIENCE = {patience}; {KERNEL}"
        done = python(code, NUMBA_CACHE_DIR=str(tmp_path))
        assert float(done.stdout) == pytest.approx(1 / 8)
        return done.stderr

    assert "compiling" in said(patience=0)
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(b"")
    assert "damaged, and is being rebuilt" in said()
    assert said() == ""


def test_a_slow_step_says_what_it_is(monkeypatch, capsys):
    monkeypatch.delenv("EWNN_QUIET", raising=False)
    with _notices.if_slow("being quick"):
        pass
    monkeypatch.setattr(_notices, "PATIENCE", 0)
    with _notices.if_slow("being slow"):
        python("pass")
    assert capsys.readouterr().err == "ewnn: still being slow\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_memory_guard_knows_ulimit():
    code = """
import resource, ewnn
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
try:
    ewnn.generate(ewnn.Model("he2", 0.5, delta=0.1), 1000, 1.3)
except ValueError as error:
    print(error)
"""
    assert "GB of memory" in python(code, OPENBLAS_NUM_THREADS="1").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such limit")
def test_the_memory_guard_knows_a_containers_limit(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(_system, "_CONTAINER_LIMITS", [tmp_path / "absent", limit])
    limit.write_text("max\n", encoding="utf-8")
    assert _system.free_memory() > 2e7
    limit.write_text(f"{psutil.Process().memory_info().rss + 10**7}\n", encoding="utf-8")
    assert _system.free_memory() == pytest.approx(1e7, rel=0.5)


@pytest.mark.parametrize("threads", [True, False])
def test_tasks_run_to_their_ends_or_stop_at_an_error(monkeypatch, threads):
    monkeypatch.setattr(_system, "has_threads", lambda: threads)
    steps, seen = [], []
    _system.run_tasks([map(steps.append, range(3)) for _ in range(3)], 2, lambda: seen.append(len(steps)))
    assert sorted(steps) == [0, 0, 0, 1, 1, 1, 2, 2, 2] and seen[-1] == 9
    with pytest.raises(ZeroDivisionError):
        _system.run_tasks([(1 / x for x in [1, 0]), itertools.count()], 2, lambda: None)


@pytest.mark.parametrize("version", ["3.11.0", "3.12.0", "3.13.0"])
def test_every_pin_accepts_every_python_that_the_readme_names(version):
    names = re.findall(r"(.*)==", (ROOT / "requirements.txt").read_text(encoding="utf-8"))
    needs = {name: metadata.metadata(name).get("Requires-Python", "") for name in names}
    assert {name: need for name, need in needs.items() if version not in SpecifierSet(need)} == {}


@pytest.mark.validate
def test_the_readme_runs_on_the_lowest_versions(tmp_path):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    lowest = [re.split("[,;]", need)[0].replace(">=", "==") for need in needs]
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    venv.create(tmp_path, symlinks=True)
    old = tmp_path / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", old, "install", "--quiet", *lowest, ROOT], check=True
    )
    grid = ROOT / "tests/compatibility/released/gamp.toml"
    for arguments in (["-c", example], ["-m", "ewnn", "--help"], ["-m", "ewnn", "run", grid, "--out", "out"]):
        subprocess.run([old, *arguments], cwd=tmp_path, check=True)
