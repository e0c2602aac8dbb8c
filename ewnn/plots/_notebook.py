"""What a chapter needs besides figures. All of it works in any notebook, without the book's tools."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from IPython.display import Markdown, display
from numpy.typing import ArrayLike

import ewnn

if TYPE_CHECKING:
    import pandas as pd

#: The type of the outputs that a notebook keeps for the book's tools, and does not show.
RECORD = "application/vnd.ewnn.record.v1+json"


def quote(name: str, value: ArrayLike, spec: str = ".3g") -> None:
    """Record a result, for the prose to quote and for the tests to compare with its stored value.

    Parameters
    ----------
    name
        The key by which the chapter's ``glue:text`` roles refer to it.
    value
        A number, or a string, which is quoted as it is.
    spec
        The number's format, as in an f-string.
    """
    single = np.asarray(value).item()
    text = single if isinstance(single, str) else format(single, spec)
    display({RECORD: {"quote": name, "text": text}}, raw=True)


def stored(data_dir: str | Path, name: str) -> Path:
    """Return the path of the stored runs `name`, or say how to get them."""
    path = Path(data_dir) / name
    if not path.exists():
        raise FileNotFoundError(
            f"This chapter needs the stored runs {name!r}, which are not in {str(data_dir)!r}. Set data_dir "
            "to the folder book/data of the repository, or to an unpacked copy of the site's data.zip."
        )
    display({RECORD: {"stored": name}}, raw=True)
    return path


def table(frame: "pd.DataFrame", spec: str = ".4g") -> Markdown:
    """Return a table whose headings and entries may hold formulas. A named index is its first column."""
    if any(frame.index.names):
        frame = frame.reset_index()

    def row(entries: Iterable[object]) -> str:
        texts = (format(entry, spec) if isinstance(entry, float) else str(entry) for entry in entries)
        return "| " + " | ".join(text.replace("|", r"\|") for text in texts) + " |"

    rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return Markdown("\n".join(map(row, rows)))


def diagnostics(data_dir: str | Path, *names: str) -> Markdown:
    """Return a table of how many runs of each stored set passed their own checks, and of why chains fail.

    The energy is the mean over the runs, and R-hat and the effective sample size (ESS) are medians.
    """
    import pandas as pd

    rows = []
    for name in names:
        runs = ewnn.load_results(stored(data_dir, name))
        passed = f"{runs['converged'].sum()} of {len(runs)}" if "converged" in runs else "no check"
        row = {"stored runs": f"`{name}`", "passed": passed}
        if "rhat" in runs:
            row["energy"] = f"{runs['energy'].mean():.3f} ± {runs['energy'].sem():.3f}"
            row["R-hat"] = f"{runs['rhat'].median():.2f}"
            row["ESS"] = f"{runs['ess'].median():.0f}"
        rows.append(row)
    return table(pd.DataFrame(rows).fillna(""))
