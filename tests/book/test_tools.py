"""The runner, the staging and the build's options."""

import re
import subprocess
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup

from book.tools import downloads, stage, vendor
from book.tools.chapters import pages, parse_overrides
from book.tools.plain import Links, Target, plain_markdown

QUOTES = {
    name: {"text": text} for name, text in dict(a="0.25", tiny="-3.1e-07", share="12%", never="inf").items()
}


def test_a_misspelt_parameter_is_refused_before_anything_runs(tools, tmp_path):
    done = tools("run", "universal", "-p", "gama=1", "--out", tmp_path)
    assert done.returncode == 2
    assert "unknown parameter 'gama'" in done.stderr and "gamma" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_overrides_are_literals_or_else_text():
    chosen = pages(["book/theory/universal.md"])
    assert parse_overrides(["gamma=1e-1", "activation=tanh"], chosen) == {"gamma": 0.1, "activation": "tanh"}
    assert parse_overrides(["activation=[0, 1, 2]"], chosen) == {"activation": [0, 1, 2]}
    assert parse_overrides(["activation=exit(1)"], chosen) == {"activation": "exit(1)"}
    with pytest.raises(ValueError, match="name=value"):
        parse_overrides(["gamma"], chosen)


def test_an_unknown_page_is_refused():
    with pytest.raises(ValueError, match="unknown page 'universe'.*universal"):
        pages(["universe"])


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("is {glue:text}`a` or {glue:text}`share`", "is 0.25 or 12%"),
        ("$x$ is {glue:text}`tiny`", r"$x$ is $-3.1\times10^{-7}$"),
        ("$x = {glue:text}`tiny`$", r"$x = -3.1\times10^{-7}$"),
        ("$$\nx = {glue:text}`share`\n$$ {glue:text}`never`", "$$\nx = 12\\%\n$$ $\\infty$"),
    ],
)
def test_quotes_suit_prose_and_formulas(text, filled):
    assert stage.fill_quotes(text, QUOTES) == filled


def test_quoting_an_unknown_result_is_an_error():
    with pytest.raises(ValueError, match="'b'"):
        stage.fill_quotes("{glue:text}`b`", QUOTES)


KNOWN = {
    "eq-x": Target("theory/replica", "equation-eq-x", "(4.2)"),
    "ex-y": Target("theory/replica", "ex-y", "Exercise 4.1"),
    "ref-z": Target("reference/cli", "ref-z", "Command line"),
}


def test_downloads_are_in_plain_markdown():
    myst = "$$\nx\n$$ (eq-x)\n:::{exercise} Why\n:label: ex-y\nProve {eq}`eq-x`.\n:::\n"
    assert plain_markdown(myst, Links(KNOWN, "theory/replica")) == (
        '$$\nx\n\\tag{4.2}$$\n<a id="eq-x"></a>\n'
        '<a id="ex-y"></a>**Exercise 4.1.** Why\n\nProve [(4.2)](#eq-x).\n'
    )


def test_a_reference_leads_to_the_site_or_else_to_the_other_notebook():
    text = "{eq}`eq-x` and {ref}`ref-z`"
    assert plain_markdown(text, Links(KNOWN, "beyond/glass")) == (
        "[(4.2)](../theory/replica.ipynb#eq-x) and *Command line*"
    )
    assert plain_markdown(text, Links(KNOWN, "beyond/glass", "https://example.org/book/")) == (
        "[(4.2)](https://example.org/book/theory/replica.html#equation-eq-x)"
        " and [Command line](https://example.org/book/reference/cli.html#ref-z)"
    )


@pytest.mark.parametrize("chapter", [page for page in pages() if page.is_chapter], ids=lambda page: page.name)
def test_a_download_has_its_captions_and_no_reference_is_left_unresolved(site, chapter):
    cells = nbformat.read(site / f"_sources/{chapter.path}.ipynb", as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for name in re.findall(r"name: (fig-[\w-]+)", chapter.source.read_text(encoding="utf-8")):
        assert re.search(rf'<a id="{name}"></a>\*\*Fig\. \S+\*\* \S', text)

    prose = re.sub(r'<a id="[\w-]+">|\]\([^)]*#[\w-]+\)', "", text)
    assert re.findall(r"\{[a-z:]+\}`.*?`|:::|\b(?:eq|fig|ex|ass|prop|sec|ch|ref)-[a-z]+[\w-]*", prose) == []
    for page, label in re.findall(r"\]\(([\w./]*)#([\w-]+)\)", text):
        file = (site / "_sources" / chapter.path).parent / (page or f"{chapter.name}.ipynb")
        assert f'<a id=\\"{label}\\">' in file.read_text(encoding="utf-8"), label


def preview(name, notebooks, out, setting):
    """Build one page after `setting`, a line of Python. Return the site and what the build printed.

    It gets a process of its own: sphinx-external-toc inspects every live object, and trips over the dead
    weak references that other tests leave behind.
    """
    code = f"from pathlib import Path; from book.tools import __main__, stage, vendor; import os; {setting}"
    arguments = ["html", name, "--notebooks", notebooks, "--out", out]
    command = [sys.executable, "-c", f"{code}; __main__.app()", *arguments]
    done = subprocess.run(command, cwd=stage.ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return out / "html", done.stdout


def test_binder_buttons_follow_the_repository_url(notebooks, tmp_path):
    def binder_links(url):
        config = (stage.ROOT / "_config.yml").read_text(encoding="utf-8")
        (tmp_path / "_config.yml").write_text(
            re.sub(r"(?m)^  url:.*", f'  url: "{url}"', config), encoding="utf-8"
        )
        setting = f"stage.CONFIG = Path({str(tmp_path / '_config.yml')!r})"
        site, _ = preview("regime", notebooks, tmp_path, setting)
        page = BeautifulSoup((site / "problem/regime.html").read_text(encoding="utf-8"), "html.parser")
        return [link["href"] for link in page.select('a[href*="mybinder"]')]

    assert binder_links("") == []
    (link,) = binder_links("https://github.com/OWNER/NAME")
    assert "/gh/OWNER/NAME/main?urlpath=lab/tree/book/problem/regime.md" in link


def test_without_npm_the_site_uses_cdns_and_says_so(notebooks, tmp_path):
    setting = f"vendor.VENDOR = Path({str(tmp_path / 'vendor')!r}); os.environ['PATH'] = ''"
    site, printed = preview("index", notebooks, tmp_path, setting)
    assert "npm is missing" in printed
    page = BeautifulSoup((site / "index.html").read_text(encoding="utf-8"), "html.parser")
    remote = " ".join(script["src"] for script in page.select('script[src^="https://"]'))
    assert all(name in remote for name in ("mathjax", "require", "html-manager"))


def test_copies_of_the_chapters_find_their_data_and_keep_a_readers_edits(site, tmp_path):
    assert downloads.copy(site, tmp_path) > 0
    assert (tmp_path / "beyond/../data/hard_phase/results.csv").exists()
    assert "{glue:text}" not in (tmp_path / "beyond/glass.ipynb").read_text(encoding="utf-8")

    (tmp_path / "index.ipynb").write_text("my notes", encoding="utf-8")
    (tmp_path / "beyond/glass.ipynb").unlink()
    assert downloads.copy(site, tmp_path) == 1
    assert (tmp_path / "index.ipynb").read_text(encoding="utf-8") == "my notes"
    with pytest.raises(ValueError, match="make book"):
        downloads.copy(tmp_path / "nothing", tmp_path)


def test_an_npm_that_fails_is_as_good_as_none(tmp_path, monkeypatch, capsys):
    (tmp_path / "npm").write_text("#!/bin/sh\nexit 1\n", encoding="utf-8")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(vendor, "VENDOR", tmp_path / "vendor")
    assert not vendor.fetch()
    assert "npm failed" in capsys.readouterr().out and not vendor.VENDOR.exists()
