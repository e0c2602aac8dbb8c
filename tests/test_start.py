"""It starts wherever it claims to, and stops with a reason."""

import os
import re
import subprocess
import sys
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from ewnn import _notices, _system

ROOT = Path(__file__).parents[1]
# One small kernel, in a notebook for all that the package can tell.
KERNEL = "import sys, ewnn; sys.modules['ipykernel'] = sys; print(ewnn.Activation.named('he3').g(0.5))"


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


def test_compiling_is_announced_once_and_a_damaged_cache_is_rebuilt(tmp_path):
    def said():
        done = python(KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
        assert float(done.stdout) == pytest.approx(1 / 8)
        return done.stderr

    assert "compiling" in said()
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


@pytest.mark.parametrize(
    ("line", "folder", "limit_file", "statistic"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job", "memory/job", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_the_memory_guard_knows_control_groups(tmp_path, monkeypatch, line, folder, limit_file, statistic):
    (tmp_path / folder).mkdir(parents=True)
    files = {
        "own": line,
        f"{folder}/{limit_file}": "5000",
        f"{folder}/memory.stat": f"file 9\n{statistic} 2000",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.setattr(_system, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(_system, "_ALL_GROUPS", tmp_path)
    assert _system.free_memory() == 3000


@pytest.mark.parametrize("version", ["3.11.0", "3.12.0", "3.13.0"])
def test_every_pin_accepts_every_python_that_the_readme_names(version):
    names = re.findall(r"(.*)==", (ROOT / "requirements.txt").read_text(encoding="utf-8"))
    needs = {name: metadata.metadata(name).get("Requires-Python", "") for name in names}
    assert {name: need for name, need in needs.items() if version not in SpecifierSet(need)} == {}


@pytest.mark.validate
def test_the_readme_runs_on_the_lowest_versions(tmp_path):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    lowest = [need.partition(",")[0].replace(">=", "==") for need in needs]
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
