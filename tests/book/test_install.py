"""The package and the downloaded chapters, away from the checkout and its environment."""

import ast
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile

import nbformat
import pytest

from book.tools import ROOT
from book.tools.chapters import pages

SOLVE = ["solve", "--activation", "relu", "--gamma", "0.5", "--delta", "0.1", "--alpha", "1"]
INSTALLED_WITH_EWNN = {
    "ewnn",
    "numpy",
    "scipy",
    "numba",
    "pandas",
    "sklearn",
    "matplotlib",
    "ipywidgets",
    "IPython",
}


def run(*command, cwd, check=True):
    environment = os.environ | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a repository of the package's sources, and an environment that has only its wheel."""
    home = tmp_path_factory.mktemp("home")
    source = home / "source"
    shutil.copytree(ROOT / "ewnn", source / "ewnn", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Sources"]):
        run(*git, *arguments, cwd=source)

    (home / "pins.txt").write_text(
        "\n".join(re.findall(r".*==.*", (ROOT / "requirements.txt").read_text(encoding="utf-8"))),
        encoding="utf-8",
    )
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", source, cwd=home)
    venv.create(home / "env", symlinks=True)
    pip_install(home, "--constraint", "pins.txt", next(home.glob("ewnn-*.whl")))
    return home


def pip_install(home, *arguments):
    python = home / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments, cwd=home)


def check_solve(home):
    printed = run(home / "env/bin/ewnn", *SOLVE, cwd=home).stdout
    assert "universal" in printed
    assert "0.040501" in printed  # the error


def download(site, path):
    """The downloadable notebook's preface, and all its code."""
    preface, *cells = nbformat.read(site / f"_sources/{path}.ipynb", as_version=4).cells
    return preface.source, "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def run_download(home, site, path, *, check=True):
    (home / "chapter.py").write_text(download(site, path)[1], encoding="utf-8")
    return run(home / "env/bin/python", "chapter.py", cwd=home, check=check)


def test_the_wheel_solves(home):
    check_solve(home)


def test_a_git_url_installs_and_solves(home):
    pip_install(home, "--force-reinstall", "--no-deps", f"git+{(home / 'source').as_uri()}")
    check_solve(home)


def test_a_downloaded_chapter_runs_with_its_widget(home, site):
    assert "universal → specialisation" in run_download(home, site, "index").stdout


def test_a_downloaded_chapter_names_the_stored_runs_it_lacks(home, site):
    done = run_download(home, site, "experiments/simulation", check=False)
    assert done.returncode
    assert "needs the stored runs" in done.stdout + done.stderr


@pytest.mark.parametrize("path", [page.path for page in pages() if page.is_chapter])
def test_each_download_says_all_that_it_needs(site, path):
    preface, code = download(site, path)
    nodes = list(ast.walk(ast.parse(code)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    extras = {module.partition(".")[0] for module in modules} - INSTALLED_WITH_EWNN - sys.stdlib_module_names
    assert [name for name in extras if name not in preface] == []

    named = re.findall(r"`(\w+)`[,:]", preface)
    assert bool(named) == ("data_dir" in code)
    with zipfile.ZipFile(site / "data.zip") as archive:
        assert all(any(file.startswith(f"data/{name}") for file in archive.namelist()) for name in named)
