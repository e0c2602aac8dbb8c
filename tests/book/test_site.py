"""The built site, as a reader meets it."""

import json
import re
from functools import cache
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


def test_a_link_into_a_fold_opens_it(visit):
    tab = visit("reference/equations")
    tab.locator('a[href$="#equation-eq-replica-general"]').first.click()
    tab.locator("#equation-eq-replica-general mjx-math").wait_for(state="visible")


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
    assert [(site / "reference" / link).exists() for link in links] == [True, True]


def test_search_finds_a_chapter(visit):
    tab = visit("search")
    tab.goto(f"{tab.url}?q=metastable")
    tab.locator('#search-results a[href*="specialisation"]').first.wait_for()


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
