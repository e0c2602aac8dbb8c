"""Each benchmark fails on a clear regression against its baseline, or says that it only reports."""

import pytest


@pytest.fixture
def report(benchmark, capsys):
    """Prints a line of results as it is measured, and stores it with the benchmark's record."""

    def write(line, *, only=False):
        line += " (reported only)" * only
        benchmark.extra_info["summary"] = line
        with capsys.disabled():
            print(f"\n{line}", end=" ")

    return write
