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
    article.querySelectorAll('pre, code, script, mjx-container').forEach(e => e.remove());
    return article.textContent;
}"""
OPEN_FOLDS = """() => {
    document.querySelectorAll('article details').forEach(e => e.open = true);
    document.querySelectorAll('.toggle-hidden').forEach(e => e.classList.remove('toggle-hidden'));
}"""


@cache
def parsed(file):
    return BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")


@every_page
def test_page_renders_and_fits_a_phone(visit, path):
    tab = visit(path)
    assert tab.evaluate(BAD_FORMULAS) == []
    assert re.findall(r".{0,30}(?:\$|\\[a-zA-Z(]|\?\?\?|:::|\{[a-z:]+\}`).{0,30}", tab.evaluate(PROSE)) == []
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.evaluate(OPEN_FOLDS)
    tab.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=10_000)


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
