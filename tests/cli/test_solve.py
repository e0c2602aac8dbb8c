import io
import json
import subprocess
import sys

import numpy as np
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


def test_each_format_has_the_default_theory_and_names_it():
    arguments = ["--activation", "he23", "--delta", "1.25", "--readout", "gaussian", "--alpha", "3"]
    assert "Theory: unified." in output(*arguments)
    row = pd.read_csv(io.StringIO(output(*arguments, "--format", "csv"))).iloc[0]
    assert (row.theory, row.mmse) == ("unified", pytest.approx(0.043, abs=5e-4))
    result = json.loads(output(*arguments, "--format", "json"))
    assert (result["theory"], result["solutions"][0]["mmse"]) == ("unified", pytest.approx(row.mmse))
    paper = json.loads(output(*arguments, "--format", "json", "--theory", "paper"))
    assert (paper["theory"], paper["solutions"][0]["mmse"]) == ("paper", pytest.approx(0.0022, abs=5e-5))


C = [[1, 0.5, 0.1], [0.5, 1.2, 0.2], [0.1, 0.2, 0.8]]
UNIVERSAL = ["--alpha", "1", "--phase", "universal"]


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, C),
        lambda path: np.savetxt(path, np.linalg.eigvalsh(C), header="eigenvalue", comments=""),
        lambda path: pd.DataFrame(C).to_csv(path),
        lambda path: pd.DataFrame(C, list("abc"), list("abc")).to_csv(path, sep=";", encoding="utf-8-sig"),
        lambda path: pd.DataFrame(C, columns=list("abc")).to_csv(path, sep="\t", index=False),
        lambda path: pd.Series(np.linalg.eigvalsh(C)).to_csv(path),
    ],
)
def test_a_covariance_from_a_file(tmp_path, write):
    write(tmp_path / "C.csv")
    found = json.loads(output(*UNIVERSAL, "--format", "json", "--covariance", str(tmp_path / "C.csv")))
    expected = ewnn.solve(MODEL.replace(covariance=C), 1, phase="universal").mmse
    assert found["solutions"][0]["mmse"] == pytest.approx(expected, rel=1e-9)
    assert found["model"]["covariance"] == pytest.approx(np.linalg.eigvalsh(C)) and found["alpha_sp"] is None


def test_variances_in_a_row(tmp_path):
    text = output(*UNIVERSAL, "--covariance", "0.2,1.8", "--plot", str(tmp_path / "curve.png"))
    assert "0.03148354" in text and "transition is not known" in text
    assert "alpha_sp = " in output("--alpha", "1", "--covariance", "0.2, 1.8", "--prior", "gaussian")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (",0.5,0.1\n0.5,1.2,0.2\n0.1,0.2,0.8", "first cell"),
        ("1,0\n0", "differ in length"),
        ("", "no numbers"),
    ],
)
def test_a_damaged_covariance_is_refused(tmp_path, content, cause):
    (tmp_path / "C.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        output(*UNIVERSAL, "--covariance", str(tmp_path / "C.csv"))
