"""A cell's Markdown output, such as a table with formulas, marked up as Sphinx marks up the built one."""

from html import escape
from typing import Any


def html(markdown: str) -> str:
    """Any HTML in the Markdown stays text."""
    from markdown_it import MarkdownIt  # most cells have no table, and need not wait for these
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def for_mathjax(formula: str, options: dict[str, Any]) -> str:
        return rf"\[{escape(formula)}\]" if options["display_mode"] else rf"\({escape(formula)}\)"

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.use(dollarmath_plugin, renderer=for_mathjax).render(markdown)
