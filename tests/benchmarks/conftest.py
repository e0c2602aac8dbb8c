import pytest


@pytest.fixture
def report(benchmark, capsys):
    """Prints a line of results as it is measured, and stores it with the benchmark's record."""

    def write(line):
        benchmark.extra_info["summary"] = line
        with capsys.disabled():
            print(f"\n{line}", end=" ")

    return write
