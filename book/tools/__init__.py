"""The book's build tools: ``python -m book.tools --help``."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "_build"
