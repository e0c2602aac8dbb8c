"""The Python behind the cells that run in the page, without a browser."""

import hashlib
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from book.tools import ROOT
from book.tools.live import products, runtime, tables
from book.tools.live.needs import needs


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a = 1", "b = 2", "print(a)"], [0]),
        (["a = 1", "a = 2", "print(a)"], [1]),
        (["a = 1", "a = 2\nprint(a)"], []),
        (["a = 1", "a = a + 1"], [0]),
        (["a = 1", "b = a", "c = 3", "print(b)"], [0, 1]),
        (["x = 1", "print([x for x in 'ab'])"], []),
        (["x = 1", "print([x * y for y in (1, 2)])"], [0]),
        (["x = 1", "for x in 'ab':\n    print(x)"], []),
        (["def f():\n    return d", "d = 1", "d = 2", "f()"], [0, 2]),
        (["f = lambda: g()", "def g():\n    return d", "d = 1", "f()"], [0, 1, 2]),
        (["d = 1", "def f(d):\n    return d", "f(2)"], [1]),
        (["rows = []", "rows.append(1)", "print(rows)"], [0, 1]),
        (["x = {}", "x['a'].b = 1", "print(x)"], [0, 1]),
        (["import os", "os.getcwd()", "print(os.sep)"], [0]),
        (["d = 1", "if input():\n    d = 2", "print(d)"], [0, 1]),
        (["d = 1", "e = 2", "%timeit d + 1"], [0]),
        (["d = 1", "d = (", "print(d)"], [0, 1]),
        (["from math import *", "e = 1", "print(pi)"], [0]),
    ],
)
def test_the_last_cell_needs(cells, expected):
    assert needs(cells)[-1] == expected


def printed(cells, order):
    """What these cells print when they are run in this order. IPython takes over its process."""
    program = f"""
from book.tools.live.kernel import Kernel
kernel, cells = Kernel(print), {cells!r}
for cell in {order!r}:
    assert kernel.run(cell, cells[cell], kernel.plan(cells)[cell], None)
"""
    return subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, encoding="utf-8").splitlines()


def test_a_cell_runs_as_it_would_from_the_top():
    cells = [
        "import numpy as np\nd, rows, rng = 50, [], np.random.default_rng(0)",
        "rows.append(d)\nprint(rows, rng.random())",
        "d = 70\nprint(rng.random())",
        "print(d, rows)",
    ]
    first, second, again, last = printed(cells, [0, 1, 2, 1, 3])
    assert first == again and first.startswith("[50] ") and last == "70 [50]"
    assert second not in first  # each cell has random numbers of its own


@pytest.mark.parametrize("types", ["dd", "ff", "fd", "ld"])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda x: x[::-1, ::-1]])
def test_the_faster_product_is_numpys(types, view):
    rng = np.random.default_rng(0)
    a, b = (
        view(rng.integers(-9, 9, (60, 60)).astype(types[0])),
        rng.integers(-9, 9, (60, 50)).astype(types[1]),
    )
    np.testing.assert_array_equal(products.product(a, b), a @ b, strict=True)  # whole numbers do not round


def test_a_table_has_formulas_and_no_markup_of_its_own():
    html = tables.html("| $a<b$ |\n|---|\n| <b>x</b> |")
    assert r"\(a&lt;b\)" in html and "<td>&lt;b&gt;x&lt;/b&gt;</td>" in html


def test_a_wheel_that_its_makers_did_not_publish_is_refused(tmp_path):
    entry = {"file_name": "a.whl", "sha256": hashlib.sha256(b"theirs").hexdigest(), "depends": []}
    lock = {"packages": dict.fromkeys(runtime.FROM_PYODIDE, entry)}
    (tmp_path / "pyodide-lock.json").write_text(json.dumps(lock))
    with zipfile.ZipFile(tmp_path / "carrier.whl", "w") as carrier:
        carrier.writestr("open_webui/frontend/pyodide/a.whl", b"another")
    with pytest.raises(ValueError, match="a.whl in carrier.whl is not the file"):
        runtime.take_wheels(tmp_path / "carrier.whl", tmp_path)
    assert not (tmp_path / "a.whl").exists()
