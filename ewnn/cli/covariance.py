"""The option ``--covariance``: variances in a row, or a file of variances or of a matrix."""

import csv
from pathlib import Path

import numpy as np


def read_covariance(text: str) -> str | np.ndarray:
    """What `Model` takes as its covariance."""
    if text.strip().lower() == "white":
        return text
    words = text.strip("[] ").split(",")
    if all(map(_is_number, words)):
        return np.array(words, float)
    path = Path(text).expanduser()
    try:
        return np.load(path) if path.suffix.lower() == ".npy" else _table(path)
    except (OSError, ValueError, EOFError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(
            "--covariance takes white, variances such as 0.2,1.8, a .npy file, or a UTF-8 file of numbers. "
            f"{text!r} is none of these: {cause}"
        ) from error


def _table(path: Path) -> np.ndarray:
    """A row or a column of variances, or a matrix. Headings and labels like those of pandas are skipped."""
    text = path.read_text(encoding="utf-8-sig")
    separator = next((each for each in "\t;," if each in text), " ")
    lines = [line.rstrip(separator + " ") for line in text.splitlines()]
    rows = list(csv.reader(filter(None, lines), delimiter=separator, skipinitialspace=True))
    if rows and not _is_number(rows[0][0]):
        headings, rows = rows[0], rows[1:]
        if any(map(_is_number, headings)) and headings != ["", *map(str, range(len(headings) - 1))]:
            raise ValueError(f"its first cell, {headings[0]!r}, is no number")
        rows = [row if headings[0] else row[1:] for row in rows]
    if len({len(row) for row in rows}) != 1:
        raise ValueError("its rows differ in length" if rows else "it holds no numbers")
    numbers = np.array(rows, float)
    return numbers.ravel() if 1 in numbers.shape else numbers


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
