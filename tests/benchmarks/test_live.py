"""Python in Chromium, from the copy of Pyodide. It needs `make book` and `make pyodide`."""

import json
import statistics
import time
import timeit

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from book.tools.browser import find
from book.tools.live import runtime
from book.tools.live.site import FROM_PYODIDE
from ewnn.widgets._computed import curve
from tests.benchmarks.test_solver import forget
from tests.book.reader import Reader, served

# What the set-up of the chapter below imports of Pyodide's own libraries.
IMPORTS = "import numpy, pandas, matplotlib.pyplot; from scipy import integrate, special, stats"
BARE = """([indexURL, packages, imports]) => new Promise((done) => {
    const program = `const { loadPyodide } = await import("${indexURL}pyodide.mjs");
        const pyodide = await loadPyodide({ indexURL: "${indexURL}" });
        await pyodide.loadPackage(${JSON.stringify(packages)});
        pyodide.runPython("${imports}");
        postMessage(true);`;
    const script = URL.createObjectURL(new Blob([program], { type: "text/javascript" }));
    new Worker(script, { type: "module" }).onmessage = () => done();
})"""


@pytest.fixture(scope="module")
def open_page():
    """Each page is in a new window, with nothing cached."""
    with served() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find(playwright))
        yield lambda path: Reader(browser.new_context().new_page(), f"{address}{path}.html")


def test_a_chapters_first_result(benchmark, report, open_page):
    def seconds(act):
        reader = open_page("problem/activations")
        start = time.perf_counter()
        act(reader)
        elapsed = time.perf_counter() - start
        reader.tab.context.close()
        return elapsed

    def first_result(reader):
        assert "agree" in reader.run(reader.cell("generating function"))

    def bare(reader):
        folder = reader.tab.evaluate(f"location.origin + '/{runtime.COPY.name}/'")
        reader.tab.evaluate(BARE, [folder, FROM_PYODIDE, IMPORTS])

    turns = benchmark.pedantic(lambda: [(seconds(first_result), seconds(bare)) for _ in range(3)])
    ours, baseline = map(statistics.median, zip(*turns, strict=True))
    report(f"first result: {ours:.1f} s, or {ours / baseline:.2f} times bare Pyodide's {baseline:.1f} s")
    assert ours < 2 * baseline


@pytest.mark.parametrize(
    "changes",
    [{}, {"channel": "sign"}, {"prior": "gaussian"}, {"readout": "gaussian"}],
    ids=str,
)
def test_a_curve_for_a_new_width(benchmark, report, open_page, changes):
    def request(gamma):
        model = {
            "activation": "typed",
            "expression": "max(z, 0) + z^2/4",
            "prior": "rademacher",
            "readout": "ones",
        }
        model |= {"gamma": gamma, "delta": 0.1, "channel": "gaussian"}
        return json.dumps(
            {"model": model | changes, "theory": "auto", "grid": np.linspace(0.01, 6, 241).tolist()}
        )

    def median(compute):
        assert "refusal" not in compute(request(0.5))
        return statistics.median(
            timeit.timeit(lambda gamma=gamma: compute(request(gamma)), number=1)
            for gamma in (0.3, 0.4, 0.6, 0.7, 0.8)
        )

    tab = open_page("index").tab
    there = benchmark.pedantic(
        median,
        [lambda text: tab.evaluate("text => ewnnPython.call('ewnn.widgets._computed:curve', text)", text)],
    )
    tab.context.close()
    forget()
    here = median(curve)
    report(f"a new γ, {changes}: {there:.2f} s, or {there / here:.0f} times the compiled {here:.3f} s")
    assert there < 60 * here
