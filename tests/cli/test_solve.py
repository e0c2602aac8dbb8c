import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import ewnn
from ewnn.cli import app

RELU = ["solve", "--activation", "ReLU", "--gamma", "0.5", "--delta", "0.1"]
MODEL = ewnn.Model("relu", 0.5, delta=0.1)


def output(*arguments):
    return CliRunner().invoke(app, [*RELU, *arguments], catch_exceptions=False).stdout


def test_table():
    text = output("--alpha", "1")
    assert "alpha_sp = 1.741732" in text and f"{ewnn.solve(MODEL, 1).mmse:.7g}" in text


def test_csv_keeps_every_digit():
    text = output("--alpha", "0:4:5", "--format", "csv", "--phase", "informed", "--d", "150")
    expected = ewnn.solve(MODEL, [0, 1, 2, 3, 4], phase="informed", d=150).to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), expected, rtol=1e-13, atol=1e-16)


def test_json_is_strict_and_keeps_infinity():
    text = output("--alpha", "0.5,1", "--delta", "0", "--phase", "universal", "--format", "json")
    result = json.loads(text, parse_constant=pytest.fail)
    assert result["format_version"] == 1 and result["model"]["activation"] == "relu"
    assert float(result["solutions"][1]["mutual_information"]) == float("inf")


def test_plot(tmp_path):
    output("--alpha", "0:4", "--channel", "sign", "--centred", "--plot", str(tmp_path / "curve.png"))
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("alpha", "cause"), [("0:4:0.1", "not a step"), ("nan", "alpha must be a finite")])
def test_bad_input_is_one_line(alpha, cause):
    done = subprocess.run(
        [sys.executable, "-m", "ewnn", *RELU, "--alpha", alpha], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1


def test_the_unified_theory_tells_the_first_overlap_from_the_jump():
    text = output("--activation", "he23", "--delta", "1.25", "--alpha", "2", "--theory", "unified")
    assert "first appears at alpha_sp = 0.638" in text and "jumps down at alpha = 1.611" in text
    errors = ewnn.solve(MODEL.replace(activation="he23", delta=1.25), [1.611, 1.612], theory="unified").mmse
    assert errors[1] < 0.8 * errors[0]


@pytest.mark.parametrize(("format", "stream"), [("table", "stdout"), ("csv", "stderr"), ("json", "stderr")])
def test_unequal_readouts_get_a_pointer_to_the_unified_theory(format, stream):
    def pointed(readout):
        result = CliRunner().invoke(app, [*RELU, "--alpha", "1", "--readout", readout, "--format", format])
        return [name for name in ("stdout", "stderr") if "--theory unified" in getattr(result, name)]

    assert (pointed("uniform"), pointed("rademacher")) == ([stream], [])
