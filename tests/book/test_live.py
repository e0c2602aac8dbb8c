"""Cells that are edited and run in the page. Starting Python is slow, so several tests share one page."""

import gzip
import json
import re
import time

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import ewnn
from book.tools.chapters import pages
from book.tools.live import runtime
from book.tools.stage import config
from tests.book.conftest import need
from tests.book.reader import Reader, served
from tests.book.test_site import parsed
from tests.book.test_widgets import Widget

CHAPTER = "problem/activations"
MEHLER = "generating function"  # is in the chapter's first cell of checks
MARKUP = "<img src=x onerror='window.ran = true'>"
STALE, OUTDATED = re.compile("live-stale"), ".live-outdated"


@pytest.fixture(scope="module")
def address(site):
    need(runtime.COPY.exists(), "run `make pyodide` first")
    with served() as address:
        yield address


@pytest.fixture
def open_page(browser, address):
    """Open pages in a window with nothing stored."""
    window, readers = browser.browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def open_page(path):
        readers.append(Reader(window.new_page(), path if "://" in path else f"{address}{path}.html"))
        return readers[-1]

    yield open_page
    window.close()
    assert [error for each in readers for error in each.errors] == []


@pytest.fixture(scope="module")
def running(browser, address):
    return Reader(browser.new_page(), f"{address}{CHAPTER}.html")


@pytest.fixture
def reader(running):
    yield running
    running.press("Reset all")
    assert running.errors == []
    assert [url for url in running.requests if not re.match(r"http://127\.0\.0\.1|blob:|data:", url)] == []


# Without Python


def test_reading_costs_nothing_and_the_first_click_says_what_running_will(open_page):
    reader = open_page(CHAPTER)
    expect(reader.tab.locator(".live-tools")).to_have_count(reader.tab.locator(".cell_input").count())
    assert [
        url for url in reader.requests if re.search("pyodide|library|vendor/editor|worker|[.]json", url)
    ] == []
    cell = reader.cell(MEHLER)
    expect(reader.edit(cell)).to_be_focused()
    expect(cell.locator(".live-note")).to_contain_text(f"{config()['pyodide']['megabytes']} MB")
    assert cell.locator(".token.keyword").first.inner_text() == "for"
    assert [url for url in reader.requests if re.search("pyodide|library", url)] == []
    reader.edit(cell).press("Escape")
    expect(cell.get_by_role("button", name="Run")).to_be_focused()


def test_the_size_that_is_announced_is_that_of_the_download(site, address):
    files = [*runtime.COPY.iterdir(), *site.glob("_static/live/library-*.zip")]
    megabytes = sum(len(gzip.compress(file.read_bytes(), 1)) for file in files) / 1e6
    assert config()["pyodide"]["megabytes"] == pytest.approx(megabytes, rel=0.1)
    assert f"/v{runtime.VERSION}/" in config()["pyodide"]["address"]


def test_an_edit_marks_what_depends_on_it_and_nothing_else(open_page):
    reader = open_page(CHAPTER)
    cell, later, apart = map(reader.cell, (MEHLER, "short_slope", "400_000"))
    reader.replace(later, "relu.g1", "(2 * relu.g1)")
    expect(reader.tab.locator(OUTDATED)).to_have_text(["7%", "38%"])
    expect(cell).not_to_have_class(STALE)
    later.get_by_role("button", name="Reset").click()
    expect(reader.tab.locator(OUTDATED)).to_have_count(0)
    reader.replace(reader.cell("seed = 0"), "seed = 0", "seed = 1")
    expect(apart).to_have_class(STALE)


def test_edits_survive_a_reload_and_go_into_the_notebook(open_page):
    reader = open_page(CHAPTER)
    reader.replace(reader.cell(MEHLER), "c = 0.6", "c = 0.7  # ρ")
    reader.tab.reload()
    expect(reader.cell(MEHLER).locator(".cell_input")).to_contain_text("c = 0.7  # ρ")
    expect(reader.cell(MEHLER)).to_have_class(STALE)
    with reader.tab.expect_download() as download:
        reader.press("Download notebook")
    text = download.value.path().read_text(encoding="utf-8")
    (edited,) = [cell for cell in json.loads(text)["cells"] if "c = 0.7" in "".join(cell["source"])]
    assert "c = 0.7  # ρ" in edited["source"] and edited["outputs"] == []
    reader.press("Reset all")
    reader.tab.reload()
    assert "c = 0.6" in reader.edit(reader.cell(MEHLER)).input_value()


def test_an_edit_of_a_cell_that_is_gone_is_kept_for_the_notebook(open_page):
    reader = open_page(CHAPTER)
    reader.replace(reader.cell(MEHLER), "c = 0.6", "c = 0.7")
    (key,) = reader.tab.evaluate("Object.keys(localStorage).filter(key => key.startsWith('ewnn'))")
    reader.tab.evaluate("([key, text]) => localStorage[key] = text", [key, json.dumps({"old": "mine = 1"})])
    reader.tab.reload()
    expect(reader.status).to_contain_text("no place for 1 edit")
    with reader.tab.expect_download() as download:
        reader.press("Download notebook")
    assert "mine = 1" in download.value.path().read_text(encoding="utf-8")


def test_a_link_shows_its_code_runs_nothing_and_spares_the_readers_own_edits(open_page):
    sender = open_page(CHAPTER)
    sender.replace(sender.cell("plots.use_style"), "plots.use_style()", f'plots.use_style()  # "{MARKUP}"')
    sender.press("Copy a link")
    expect(sender.status).to_contain_text("clipboard")
    link = sender.tab.evaluate("navigator.clipboard.readText()")
    sender.press("Reset all")
    sender.replace(sender.cell(MEHLER), "c = 0.6", "c = 0.7")

    reader = open_page(link)
    expect(reader.status).to_contain_text("This link changes 1 cell")
    expect(reader.cell("plots.use_style").get_by_text(MARKUP)).to_be_visible()  # though the cell is folded
    assert not reader.tab.evaluate("window.ran") and not any("pyodide" in url for url in reader.requests)
    reader.press("Reset all")
    expect(reader.cell(MEHLER)).to_contain_text("c = 0.7")
    expect(open_page(link[:-20]).status).to_contain_text("cut short")


def test_a_cell_that_needs_the_compiler_says_so_before_it_starts(open_page):
    reader = open_page("beyond/search")
    cell = reader.cell("ewnn.find_teacher(model, ewnn.Data")
    reader.run(cell)
    expect(cell.locator(".live-note")).to_contain_text("no compiler")
    expect(cell.get_by_role("button", name="Download notebook")).to_be_visible()
    assert not any("pyodide" in url for url in reader.requests)


@pytest.mark.parametrize("path", [page.path for page in pages() if page.is_chapter])
def test_each_cell_of_a_page_is_matched_with_its_source(site, path):
    cells = json.loads((site / f"_static/live/{path.split('/')[-1]}.json").read_text(encoding="utf-8"))[
        "cells"
    ]
    page = parsed(site / f"{path}.html")
    shown = [cell for cell in cells if "remove-cell" not in cell["tags"]]
    for cell, box in zip(shown, page.select("article div.cell"), strict=True):
        code = box.select_one(".cell_input pre")
        assert code.text.strip() == cell["source"].strip() if code else "remove-input" in cell["tags"]
    assert not re.search(
        "[\ue000-\ue002]", str(page) + (site / f"_sources/{path}.ipynb").read_text(encoding="utf-8")
    )


# With Python


def test_a_failed_download_keeps_the_built_output_and_a_second_try_works(reader):
    cell = reader.cell(MEHLER)
    reader.tab.context.route("**/scipy-*.whl", lambda route: route.abort())
    assert reader.run(cell) == ""
    reader.tab.context.unroute_all()
    expect(reader.status).to_contain_text("Python could not be downloaded")
    expect(cell.locator(".output.stream")).to_be_visible()
    assert reader.run(cell).count("agree") == 3


def test_a_wrong_formula_fails_its_check(reader):
    cell = reader.cell(MEHLER)
    built = cell.locator(".output.stream").inner_text()
    reader.replace(cell, "factorial(3) * c**3", "factorial(3) * c**2")
    expect(cell).to_have_class(STALE)
    assert re.search(
        r"AssertionError: E He_3.*formula 2\.16 +quadrature 1\.296 +should be =", reader.run(cell)
    )
    expect(cell).not_to_have_class(STALE)
    cell.get_by_role("button", name="Reset").click()
    assert cell.locator(".output:visible").all_inner_texts() == [built]


def test_a_simulation_prints_the_numbers_of_the_book_whatever_has_run_before(reader):
    cell = reader.cell("Wa, v = rng.choice")
    built = cell.locator(".output.stream pre").text_content()
    assert "±" in built
    assert reader.run(cell) == reader.run(cell) == built


def test_what_is_typed_or_printed_stays_text(reader):
    cell = reader.cell(MEHLER)
    source = f'''from IPython.display import HTML
text = """{MARKUP}"""
print(text)
display(plots.table(pd.DataFrame({{"$x^2$": [text]}})), pd.DataFrame([text]), HTML(text))
raise ValueError(text)'''
    assert reader.run(cell, source).count(MARKUP) >= 2
    expect(cell.locator(".live-output td")).to_have_text([MARKUP, MARKUP])
    expect(cell.locator(".live-output th mjx-math")).to_be_visible()
    assert cell.locator("img").count() == 0 and not reader.tab.evaluate("window.ran")


def test_a_chapter_runs_again_with_other_parameters(reader):
    cell = reader.cell("seed = 0")
    reader.replace(cell, '"relu"', '"gelu"')
    reader.replace(cell, "gamma = 0.5", "gamma = 0.25")
    cell.get_by_role("button", name="Run the chapter").click()
    reader.wait()
    expect(reader.status).to_have_text(re.compile(r"Done: (\d+) of \1 cells"))
    expect(reader.tab.locator(".live-stale")).to_have_count(0)
    expect(reader.tab.locator(OUTDATED)).to_have_attribute("data-label", "yours: 0.25")
    expect(reader.tab.locator("figure .live-output img").first).to_be_visible()

    widget = Widget(reader.tab)
    widget.figure = reader.tab.locator(".live-widget")
    expect(widget.control("activation").locator("select")).to_have_value("gelu")
    widget.set(activation="he2")
    z, values = widget.read(0.75)
    assert values["σ"] == pytest.approx(ewnn.Activation.named("he2")(np.array(z)), rel=0.01)


def test_a_live_widget_reaches_python(reader):
    cell = reader.cell(MEHLER)
    reader.run(cell, 'widgets.live_explorer(ewnn.Model("relu", 0.5, delta=0.1))')
    widget = Widget(reader.tab)
    widget.figure = cell.locator(".live-widget")
    widget.set(delta=0.2)
    alpha_sp = ewnn.transition(ewnn.Model("relu", 0.5, delta=0.2))
    expect(widget.figure).to_contain_text(f"= {alpha_sp:.3g}", timeout=60_000)


def test_stored_runs_come_when_a_cell_names_them(reader):
    assert not any("/data/" in url for url in reader.requests)
    source = 'print(len(ewnn.load_results(plots.stored("../data", "descent_gamp"))))'
    assert int(reader.run(reader.cell(MEHLER), source)) == len(ewnn.load_results("book/data/descent_gamp"))
    assert [url.split("/")[-1] for url in reader.requests if "/data/" in url] == ["descent_gamp.zip"]


def test_stop_ends_an_endless_loop(reader):
    cell = reader.cell(MEHLER)
    reader.edit(cell).fill("while True:\n    print('more')")
    cell.get_by_role("button", name="Run").click()
    expect(cell.locator(".cell_output")).to_contain_text("too long to show", timeout=120_000)
    reader.press("Stop")
    expect(reader.status).to_contain_text("Stopped")
    expect(cell).to_have_class(STALE)
    assert reader.run(cell, "print(6 * 7)") == "42\n"


def test_the_explorer_takes_a_typed_activation_and_the_sign_channel(open_page, address):
    reader = open_page(f"{address}index.html?activation=typed&expression=max(z,0)%2Bz^3/6")
    widget = Widget(reader.tab)
    expect(widget.notes).to_contain_text("σ(z) = max(z,0)+z^3/6 needs Python", timeout=60_000)
    assert not any("pyodide" in url for url in reader.requests)
    widget.press("Compute it")
    sigma = ewnn.Activation(lambda z: np.maximum(z, 0) + z**3 / 6)
    for setting, model in [
        ({}, ewnn.Model(sigma, 0.5, delta=0.1)),
        ({"channel": "sign", "gamma": 1}, ewnn.Model(sigma.centred(), 1, delta=0.1, channel="sign")),
    ]:
        widget.set(**setting)
        expect(widget.legend).to_contain_text(f"= {ewnn.transition(model):.3g}", timeout=120_000)
        table = (
            widget.table()
            .query("curve in ['universal', 'specialisation']")
            .drop_duplicates("alpha", keep=False)
        )
        assert table["error V"].to_numpy() == pytest.approx(
            ewnn.solve(model, table.alpha).mmse, rel=1e-3, abs=1e-9
        )

    widget.press("Copy the Python")
    program = widget.figure.locator(".ewnn-code").text_content()
    exec(program.partition("alpha = ")[0], copied := {})
    assert ewnn.transition(copied["models"][0]) == pytest.approx(ewnn.transition(model))

    box = widget.control("expression").locator("input")
    box.fill("__import__('os')")
    box.press("Enter")
    widget.press("Compute it")
    expect(widget.notes).to_contain_text("unknown name __import__")


@pytest.mark.validate
@pytest.mark.parametrize("chapter", [page for page in pages() if page.is_chapter], ids=lambda page: page.name)
def test_every_cell_that_claims_to_run_does(open_page, site, chapter, capsys):
    reader = open_page(chapter.path)
    reader.edit(reader.tab.locator("div.cell:has(.cell_input)").first).wait_for()
    start, peak = time.perf_counter(), 0
    reader.press("Run the chapter")
    while reader.tab.locator(".live-busy").count():
        assert time.perf_counter() - start < 900, reader.status.inner_text()
        peak = max(peak, *map(memory, psutil.Process().children(recursive=True)))
        reader.tab.wait_for_timeout(500)
    seconds, status = time.perf_counter() - start, reader.status.inner_text()
    with capsys.disabled():
        print(f"\n{chapter.name}: {seconds:.0f} s, {peak / 1e6:.0f} MB. {status}")

    assert reader.tab.locator(".live-output:is(.traceback, .stderr)").all_text_contents() == []
    assert status.startswith("Done") and "failed" not in status
    if chapter.path.startswith(("problem/", "theory/")) or chapter.name == "gamp":
        assert "Left out" not in status
    for cell in reader.tab.locator(".live-ran").all():
        built, live = (cell.evaluate(SHOWN, part) for part in (":not(.live-output)", ".live-output"))
        assert live == built


# What a cell's output holds: verdicts, tables, and figures or widgets.
SHOWN = """(cell, part) => {
    const outputs = [...cell.querySelectorAll(`:is(.cell_output, figure) > ${part}:not(figure, figcaption)`)];
    const count = (what) => outputs.filter((e) => e.querySelector(what)).length;
    const printed = outputs.filter((e) => e.matches('.stream')).map((e) => e.textContent).join();
    const verdicts = printed.match(/ {4}(agree|differ|holds)/g)?.length ?? 0;
    return [verdicts, count('table'), count('img, .ewnn-plot')];
}"""


def memory(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
