"""An IPython extension that draws each figure a second time, for a phone: narrow, with its panels stacked."""

import base64
import io

from IPython.core.formatters import BaseFormatter
from IPython.core.interactiveshell import InteractiveShell
from matplotlib.artist import Artist
from matplotlib.figure import Figure

#: The type of the outputs that hold such a drawing.
NARROW = "application/vnd.ewnn.narrow.v1+json"
_WIDTH, _PANEL_HEIGHT, _LEGEND_ROW = 4.4, 2.9, 0.25  # inches


def stack(figure: Figure) -> None:
    """Put the panels in one column, and the legends in two columns at most."""
    panels = [ax for ax in figure.axes if ax.get_subplotspec() and ax.get_label() != "<colorbar>"]
    panels.sort(key=lambda ax: ax.get_position().x0)
    column = figure.add_gridspec(len(panels), 1)
    ylabel = panels[0].get_ylabel()
    for row, ax in enumerate(panels):
        ax.set_subplotspec(column[row])
        ax.tick_params(labelleft=True, labelbottom=True)  # they may have been shared
        ax.set_ylabel(ax.get_ylabel() or ylabel)
        ax.set_xlabel(ax.get_xlabel() or panels[-1].get_xlabel())
    height = _PANEL_HEIGHT * len(panels) if len(panels) > 1 else min(figure.get_figheight(), 4.6)
    drawn: dict[str, Artist] = {}
    for ax in panels:
        originals, names = ax.get_legend_handles_labels()
        drawn |= zip(names, originals, strict=True)
    for legend in list(figure.legends):
        labels = [text.get_text() for text in legend.texts]
        columns = 2 if max(map(len, labels)) < 24 else 1
        legend.remove()
        # A legend keeps only the line of a point with an error bar, so prefer what the panels drew.
        copies = zip(labels, legend.legend_handles, strict=True)
        handles = [drawn.get(label, copy) for label, copy in copies if copy]
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        height += _LEGEND_ROW * len(labels) / columns
    figure.set_size_inches(_WIDTH, height)


class _NarrowFormatter(BaseFormatter):
    def __call__(self, shown: object) -> dict[str, str] | None:
        if not isinstance(shown, Figure):
            return None
        stack(shown)
        shown.savefig(buffer := io.BytesIO(), format="png", dpi=190, bbox_inches="tight")
        return {"png": base64.b64encode(buffer.getvalue()).decode()}


def load_ipython_extension(shell: InteractiveShell) -> None:
    """The formatter goes last, since it changes the figure that the others draw."""
    assert shell.display_formatter
    shell.display_formatter.formatters[NARROW] = _NarrowFormatter()
