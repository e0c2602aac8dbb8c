"""The built site, as a reader meets it."""

import json
import re
from functools import cache
from unittest.mock import ANY
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from book.tools.chapters import pages

every_page = pytest.mark.parametrize("path", [page.path for page in pages()])

BAD_FORMULAS = """() => [...document.querySelectorAll('article .math')]
    .filter(e => !e.querySelector('mjx-container') || e.querySelector('mjx-merror, [style*="color: red"]'))
    .map(e => e.textContent)"""
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('pre, code, script, style, mjx-container').forEach(e => e.remove());
    return article.textContent;
}"""
TYPESET_ALL = """async () => {
    document.querySelectorAll('article details').forEach(e => e.open = true);
    await window.MathJax?.startup?.document.lazyTypesetAll();
}"""
# Displayed formulas that are wider than their box, and inline ones that leave the page.
CUT_OFF = """() => [...document.querySelectorAll('article mjx-container')].filter(e => {
    if (e.getAttribute('display')) return e.scrollWidth > e.clientWidth + 2;
    const right = Math.max(...[...e.querySelectorAll('mjx-c')].map(c => c.getBoundingClientRect().right));
    return right > innerWidth && !e.closest('table');
}).map(e => e.closest('[id]').id + ': ' + e.querySelector('mjx-math').dataset.latex?.slice(0, 60))"""
# A screen with no formula does not count: the wait would end before MathJax had begun.
FIRST_SCREEN_IS_TYPESET = """() => {
    const formulas = [...document.querySelectorAll('article .math')]
        .filter(e => e.checkVisibility() && e.getBoundingClientRect().top < innerHeight);
    return formulas.length > 0 && formulas.every(e => e.querySelector('mjx-math')) && performance.now();
}"""
# An element's height on the screen, once the page has kept still for a while.
SETTLED_TOP = """async (element) => {
    const state = () => [element.getBoundingClientRect().top, document.body.scrollHeight].join();
    for (let before; before !== (before = state()); ) {
        await new Promise(done => setTimeout(done, 400));
        await new Promise(requestIdleCallback);
    }
    return element.getBoundingClientRect().top;
}"""
# Where a formula of this width could show a multiplication sign, and where it does.
SIGNS = """async ([formula, containerWidth]) => {
    const drawn = await MathJax.tex2chtmlPromise(formula, {display: true, containerWidth, em: 16, ex: 8});
    const count = (selector) => drawn.querySelectorAll(selector).length;
    return {possible: count('[linebreakmultchar]'), shown: count('.mjx-cD7')};
}"""
PHONE = {"width": 390, "height": 800}


@cache
def parsed(file):
    return BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")


@every_page
@pytest.mark.parametrize("width", [390, 1280])
def test_page_renders_and_no_formula_is_cut_off(visit, path, width):
    tab = visit(path, viewport={"width": width, "height": 800})
    tab.evaluate(TYPESET_ALL)
    assert tab.evaluate(BAD_FORMULAS) == []
    assert re.findall(r".{0,30}(?:\$|\\[a-zA-Z(]|\?\?\?|:::|\{[a-z:]+\}`).{0,30}", tab.evaluate(PROSE)) == []
    assert tab.evaluate(CUT_OFF) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_a_formula_that_cannot_fit_is_noticed_and_scrolls(visit):
    tab = visit("theory/replica", viewport={"width": 200, "height": 800})
    tab.evaluate(TYPESET_ALL)
    assert tab.evaluate(CUT_OFF)
    style = tab.locator("div.math mjx-container").first.evaluate("e => ({...getComputedStyle(e)})")
    assert style["overflowX"] == "auto" and "gradient" in style["backgroundImage"]  # the shadow that says so


def test_the_first_screen_is_typeset_before_the_rest(visit, record_property):
    """The time is only reported. What keeps it short is that distant formulas wait."""
    tab = visit("theory/denoising", viewport=PHONE)
    record_property("seconds", tab.wait_for_function(FIRST_SCREEN_IS_TYPESET).json_value() / 1000)
    assert tab.locator("article mjx-math").count() < tab.locator("article .math").count() / 4
    distant = tab.locator("article p > .math:not(details *)").last
    assert distant.locator("mjx-math").count() == 0
    distant.evaluate("e => e.scrollIntoView()")
    distant.locator("mjx-math").wait_for(state="visible")


def test_a_link_into_a_fold_opens_it(visit, site):
    path, anchor = next(
        (page.path, equation["id"])
        for page in pages()
        for equation in parsed(site / f"{page.path}.html").select('details.fold [id^="equation-"]')
    )
    visit(path, f"#{anchor}").locator(f"#{anchor} mjx-math").wait_for(state="visible")


def test_an_equation_stays_under_the_header_after_a_link_after_back_and_after_a_turn(visit):
    anchor = "#equation-eq-teacher-r2"
    tab = visit("problem/teacher", anchor, PHONE)
    tab.add_style_tag(content="* { overflow-anchor: none }")  # as in Safari

    def settles_at(height):
        tab.locator(f"{anchor} mjx-math").wait_for()
        assert tab.locator(anchor).evaluate(SETTLED_TOP) == pytest.approx(height, abs=8)

    settles_at(64)
    tab.mouse.wheel(0, -100)
    settles_at(164)  # the reader is not held
    visit("reference/install")
    tab.go_back()
    settles_at(164)
    tab.set_viewport_size({"width": 800, "height": 400})
    settles_at(100)


def test_a_phones_contents_close_on_the_chosen_section(visit):
    tab = visit("reference/install", viewport=PHONE)
    tab.locator("button.secondary-toggle:visible").click()
    tab.locator("dialog[open]").get_by_text("Without numba").click()
    assert tab.locator("dialog[open]").count() == 0
    assert tab.locator(":target").evaluate(SETTLED_TOP) == pytest.approx(64, abs=8)


def test_a_malformed_fragment_is_harmless_and_a_slash_can_be_typed_anywhere(visit):
    tab = visit("reference/install", "#100%")
    field = tab.locator("article p").first
    field.evaluate(
        "e => Object.assign(e, {contentEditable: true, textContent: ''})"
    )  # like a slider's number
    field.press_sequentially("1/4")
    assert field.inner_text() == "1/4"


def test_a_renderer_that_the_site_lacks_is_neither_offered_nor_remembered(visit):
    tab = visit("reference/install")
    tab.evaluate("""localStorage.setItem("MathJax-Menu-Settings", '{"renderer": "SVG", "zoom": "Click"}')""")
    try:
        visit("problem/teacher").locator("article mjx-math").first.wait_for(timeout=20_000)
        assert tab.evaluate("MathJax.startup.document.menu.settings.zoom") == "Click"
        assert tab.evaluate("MathJax.startup.document.menu.menu.findID('Settings', 'Renderer').disabled")
    finally:
        tab.evaluate("localStorage.removeItem('MathJax-Menu-Settings')")


def test_a_product_gets_a_sign_where_it_is_broken_and_nothing_else_does(visit):
    tab = visit("problem/teacher")
    for left, right in [
        (r"\frac{a+b+c}{2}\, \dd P(\theta)", r"\prod_{p=1}^n f(y_p)"),
        (r"\bigl(abcdefg\bigr)^2", r"\bigl(abcdefg\bigr)"),
        (r"e^{abcdefghijk}\,", r"\sqrt{abcdefg}"),
        (r"\frac{a+b+c}{\gamma}", r"\min_m f(abcd)"),
    ]:
        assert tab.evaluate(SIGNS, [left + right, 600]) == {"possible": ANY, "shown": 0}
        assert tab.evaluate(SIGNS, [left + right, 150]) == {"possible": ANY, "shown": 1}
    for other in [r"\E\, f(x)", r"\sum_a \sum_b\, x", r"\frac{\partial}{\partial x}\, f", r"\ln\,(x) +\, y"]:
        assert tab.evaluate(SIGNS, [other, 600])["possible"] == 0, other


def test_a_link_to_a_function_says_that_it_is_one(site):
    notes = parsed(site / "theory/specialisation.html").select_one(
        "#equation-eq-specialisation-error + .equation-notes"
    )
    assert notes.get_text(" ", strip=True).endswith("in code: equations.error")


def test_a_folded_check_is_one_line_over_its_verdict_and_its_code_does_not_wrap(visit):
    tab = visit("problem/teacher")
    cell = tab.locator("div.cell", has_text="Show the check").first
    parts = cell.locator("summary, .cell_output")
    line, verdict = parts.evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")
    assert line["height"] < 32 and 0 <= verdict["y"] - line["y"] - line["height"] < 8
    assert re.search("agree|differ|holds", cell.inner_text())
    assert tab.locator("div.cell:has(figure)", has_text="Show the check").count() == 0
    cell.locator("summary").click()
    assert cell.locator(".cell_input pre").evaluate("e => getComputedStyle(e).whiteSpace") == "pre"
    cell.get_by_role("button", name="Edit and run").click()
    assert "check(" in cell.locator(".pce-nowrap textarea").input_value()


def test_a_solutions_title_opens_that_solution_alone(visit):
    tab = visit("problem/teacher")
    tab.get_by_text("Solution to").nth(1).click()
    (opened,) = tab.locator("article details.fold[open] > summary").all_inner_texts()
    assert "2.2" in opened


@pytest.mark.parametrize("width", [390, 1280])
def test_an_equation_leads_to_its_function_and_that_to_its_source(visit, width):
    tab = visit("theory/specialisation", viewport={"width": width, "height": 800})
    tab.locator("#equation-eq-specialisation-system + .equation-notes a").first.click()
    tab.locator("dt:target").get_by_text("[source]").click()
    assert "def specialisation_system" in tab.locator(":target").inner_text()


def test_a_phone_gets_the_narrow_drawing_of_a_figure(visit):
    tab = visit("theory/replica")
    for width, narrow, words in [(390, True, ["Top", "Bottom"]), (1280, False, ["Left", "Right"])]:
        tab.set_viewport_size({"width": width, "height": 800})
        figure = tab.locator("#fig-replica-laplace")
        assert figure.locator("img:visible").evaluate_all("all => all.map(e => e.matches('.narrow'))") == [
            narrow
        ]
        assert re.findall(r"(\w+):", figure.inner_text()) == words


def test_the_install_page_links_to_files_that_the_site_serves(site):
    links = [link["href"] for link in parsed(site / "reference/install.html").select("article a[download]")]
    assert [(site / "reference" / link).exists() for link in links] == [True] * 3


def test_a_search_quotes_formulas_whole_and_leads_to_the_passage(visit):
    tab = visit("search", "?q=Nishimori")
    result = tab.locator('#search-results li:has(a[href*="problem/teacher"])').first
    result.locator(".context .highlighted").first.wait_for()
    page = r'<article><p>Not this.</p><p>A word and <span class="math">\(\alpha\)</span>.</p></article>'
    result.evaluate("(e, page) => e.append(Search.makeSearchSummary(page, ['word'], ''))", page)
    result.locator(".context", has_text="A word and").locator("mjx-math").wait_for(timeout=20_000)
    assert "\\" not in result.inner_text()

    tab.goto(
        result.locator("a").evaluate("e => e.href") + "+mathcal"
    )  # a word that is TeX must spoil nothing
    tab.evaluate("MathJax.startup.promise")
    assert 64 < tab.locator("article .highlighted").first.evaluate(SETTLED_TOP) < 500
    assert tab.evaluate(BAD_FORMULAS) == []


def test_a_search_finds_an_equation_by_either_number(visit, site):
    anchor = "#equation-eq-specialisation-system"
    own = parsed(site / "theory/specialisation.html").select_one(f"{anchor} .eqno").text.strip("#")
    tab = visit("search", "?q=(102)")
    links = tab.locator(f'#search-results a[href$="{anchor}"]')
    links.wait_for()
    for before, query in enumerate(["eq. 102", own], start=1):
        tab.evaluate("query => Search.performSearch(query)", query)
        links.nth(before).wait_for()


def test_links_from_the_sources_lead_to_their_entries(site):
    sources = (file.read_text(encoding="utf-8") for file in (site / "_modules").rglob("*.html"))
    links = re.findall(r'class="viewcode-back" href="[./]*([^"#]+)#([^"]+)"', "".join(sources))
    anchors = {page: {each["id"] for each in parsed(site / page).select("[id]")} for page in dict(links)}
    assert links and [anchor for page, anchor in links if anchor not in anchors[page]] == []


@every_page
def test_links_lead_somewhere(site, path):
    file = site / f"{path}.html"
    broken = []
    for element in parsed(file).select("[href], [src]"):
        url = urlsplit(element.get("href") or element.get("src") or "")
        if url.scheme:
            continue
        target = (file.parent / unquote(url.path)).resolve() if url.path else file
        exists = target.is_relative_to(site) and target.exists()
        if not exists or (url.fragment and not parsed(target).find(id=unquote(url.fragment))):
            broken.append(url.geturl())
    assert broken == []


@every_page
def test_figures_have_captions_and_descriptions(site, path):
    for image in parsed(site / f"{path}.html").select("article img"):
        assert len(image["alt"].split()) > 3, image["src"]
        assert image.find_parent("figure").figcaption.text.strip()


@every_page
def test_widget_data_is_under_two_megabytes(site, path):
    for state in parsed(site / f"{path}.html").select('script[type$="widget-state+json"]'):
        assert json.loads(state.text)["state"]
        assert len(state.text.encode()) < 2_000_000
