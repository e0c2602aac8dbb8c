"""The runner, the staging and the build's options."""

import re
import subprocess
import sys

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup
from pybtex.database import parse_string

from book.tools import downloads, stage, vendor
from book.tools.chapters import pages, parse_overrides
from book.tools.plain import Links, Target, linked, plain_markdown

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


def test_a_reference_leads_to_the_site_or_else_only_to_a_notebook_that_is_there():
    text = "{eq}`eq-x` and {ref}`ref-z`"
    alone = plain_markdown(text, Links(KNOWN, "beyond/glass"))
    assert re.sub("<.*?>", "", alone) == "(4.2) and *Command line*"
    assert linked(alone) == "[(4.2)](../theory/replica.ipynb#eq-x) and *Command line*"
    assert plain_markdown(text, Links(KNOWN, "beyond/glass", "https://example.org/book/")) == (
        "[(4.2)](https://example.org/book/theory/replica.html#equation-eq-x)"
        " and [Command line](https://example.org/book/reference/cli.html#ref-z)"
    )


def test_a_download_cites_by_author_and_year():
    text = "{cite:t}`engel2001statistical,martinelli2023expand` {cite:p}`mezard2009information`"
    assert plain_markdown(text, Links(KNOWN, "index")) == (
        "Engel and Van den Broeck (2001); [Martinelli et al. (2023)](https://arxiv.org/abs/2304.12794)"
        " (Mézard and Montanari, 2009)"
    )


@pytest.mark.parametrize("chapter", [page for page in pages() if page.is_chapter], ids=lambda page: page.name)
def test_a_download_has_its_captions_and_no_reference_is_left_unresolved(site, chapter):
    cells = nbformat.read(site / f"_sources/{chapter.path}.ipynb", as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search(r"\]\([\w./]+\.ipynb", text)  # a download stands alone
    text = linked(text)
    for name in re.findall(r"name: (fig-[\w-]+)", chapter.source.read_text(encoding="utf-8")):
        assert re.search(rf'<a id="{name}"></a>\*\*Fig\. \S+\*\* \S', text)

    prose = re.sub(r'<a id="[\w-]+">|\]\([^)]*#[\w-]+\)', "", text)
    assert re.findall(r"\{[a-z:]+\}`.*?`|:::|\b(?:eq|fig|ex|ass|prop|sec|ch|ref)-[a-z]+[\w-]*", prose) == []
    for page, label in re.findall(r"\]\(([\w./]*)#([\w-]+)\)", text):
        file = (site / "_sources" / chapter.path).parent / (page or f"{chapter.name}.ipynb")
        assert f'<a id=\\"{label}\\">' in file.read_text(encoding="utf-8"), label


def page_of(site, path):
    return BeautifulSoup((site / f"{path}.html").read_text(encoding="utf-8"), "html.parser")


def bibtex(site):
    return parse_string(
        page_of(site, "reference/install").select_one(".highlight-bibtex").text, "bibtex"
    ).entries


def preview(names, notebooks, out, setting):
    """Build some pages after `setting`, a line of Python. Return the site and what the build printed.

    It gets a process of its own: sphinx-external-toc inspects every live object, and trips over the dead
    weak references that other tests leave behind.
    """
    code = f"from pathlib import Path; from book.tools import __main__, stage, vendor; import os; {setting}"
    arguments = ["html", *names.split(), "--notebooks", notebooks, "--out", out]
    command = [sys.executable, "-c", f"{code}; __main__.app()", *arguments]
    done = subprocess.run(command, cwd=stage.ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return out / "html", done.stdout


def test_the_addresses_reach_the_buttons_the_downloads_and_the_citation(notebooks, tmp_path):
    repository, address = "https://github.com/OWNER/NAME", "https://example.org/book"
    settings = yaml.safe_load(stage.CONFIG.read_text(encoding="utf-8"))
    settings["repository"]["url"], settings["html"]["baseurl"] = repository, address
    (tmp_path / "_config.yml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    setting = f"stage.CONFIG = Path({str(tmp_path / '_config.yml')!r})"
    site, _ = preview("regime teacher install", notebooks, tmp_path, setting)

    (binder,) = page_of(site, "problem/regime").select('a[href*="mybinder"]')
    assert "/gh/OWNER/NAME/main?urlpath=lab/tree/book/problem/regime.md" in binder["href"]
    download = (site / "_sources/problem/regime.ipynb").read_text(encoding="utf-8")
    assert f"pip install {address}/ewnn-" in download and f"]({repository})" in download
    assert f"]({address}/problem/teacher.html#" in download
    book = bibtex(site)["ewnn"].fields
    assert book["url"] == address and repository in book["note"]
    cff = yaml.safe_load((site / "CITATION.cff").read_text(encoding="utf-8"))
    assert (cff["url"], cff["repository-code"]) == (address, repository)


def test_there_is_a_binder_button_only_with_a_repository(site):
    buttons = page_of(site, "problem/regime").select('a[href*="mybinder"]')
    assert bool(buttons) == bool(stage.config()["repository"]["url"])


def test_the_bibtex_gives_the_book_and_the_paper_as_the_citation_file_does(site):
    cff = yaml.safe_load((stage.ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    (paper,) = cff["references"]
    assert [(entry.fields["title"], int(entry.fields["year"])) for entry in bibtex(site).values()] == [
        (paper["title"], paper["year"]),
        (cff["title"], cff["date-released"].year),
    ]


def test_a_folded_check_keeps_its_verdict_in_the_download_and_on_paper(site, notebooks):
    def verdicts(notebook, tag):
        folded = [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]
        assert not any({"remove-cell", "remove-output"} & set(cell.metadata.tags) for cell in folded)
        return sum(output.get("text", "").count("    agree") for cell in folded for output in cell.outputs)

    run = notebooks / "specialisation.ipynb"
    count = verdicts(nbformat.read(run, as_version=4), "hide-input")
    assert verdicts(stage.finished(run, on_paper=True), "remove-input") == count > 0
    download = nbformat.read(site / "_sources/theory/specialisation.ipynb", as_version=4)
    assert verdicts(download, "hide-input") == count


def test_without_npm_the_site_uses_cdns_and_says_so(notebooks, tmp_path):
    setting = f"vendor.VENDOR = Path({str(tmp_path / 'vendor')!r}); os.environ['PATH'] = ''"
    site, printed = preview("index", notebooks, tmp_path, setting)
    assert "npm is missing" in printed
    page = page_of(site, "index")
    remote = " ".join(script["src"] for script in page.select('script[src^="https://"]'))
    assert all(name in remote for name in ("mathjax", "require", "html-manager"))


def test_copies_of_the_chapters_find_their_data_and_keep_a_readers_edits(site, tmp_path):
    assert downloads.copy(site, tmp_path) > 0
    assert (tmp_path / "beyond/../data/hard_phase/results.csv").exists()
    chapter = (tmp_path / "beyond/glass.ipynb").read_text(encoding="utf-8")
    assert "{glue:text}" not in chapter
    assert stage.config()["html"]["baseurl"] or "](../theory/" in chapter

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
