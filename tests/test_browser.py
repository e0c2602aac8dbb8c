"""The package gives the same numbers on a machine like a browser's: no numba, no psutil and no threads."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import ewnn

ROOT = Path(__file__).parents[1]
IN_A_BROWSER = """
import json, sys, threading

def refuse(thread):
    raise RuntimeError("can't start new thread")

threading.Thread.start = refuse
sys.modules["numba"] = sys.modules["psutil"] = None
import sklearn.base  # which needs threadpoolctl, though ewnn itself does not
sys.modules["threadpoolctl"] = None

from tests.test_browser import numbers
print(json.dumps(numbers()))
"""
# The theory is in float64, and a continuous law's table has eight digits. The learners work in float32.
TOLERANCES = {
    "paper": 1e-10,
    "unified": 1e-7,
    "spectrum": 1e-8,
    "gamp": 1e-4,
    "train": 1e-4,
    "find_teacher": 1e-4,
    "message_passing": 1e-4,
    "metropolis": 1e-4,
    "hmc": 1e-4,
    "load_results": 0,
}


def numbers():
    binary = ewnn.Model("relu", 0.5, delta=0.1)
    gaussian = binary.replace(prior="gaussian")
    data = ewnn.generate(binary, 12, 2, seed=0)
    alpha, x = [0.5, 2, 4], np.linspace(-3, 4, 15)
    spectra = [ewnn.MatrixDenoising(0.5, readout=law) for law in ("ones", "rademacher", "gaussian")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ewnn.ConvergenceWarning)  # these runs are too short to converge
        warnings.simplefilter("error", RuntimeWarning)
        found = {
            "paper": [*ewnn.solve(binary, alpha, theory="paper").mmse, ewnn.transition(binary)],
            "unified": [
                ewnn.solve(model, alpha, theory="unified").mmse
                for model in (gaussian, binary.replace(readout="gaussian"))
            ],
            "spectrum": [[*S.density(x, 3), *S.shrink(x, 3), S.mmse(3)] for S in spectra],
            "gamp": ewnn.GampRie(binary).fit(data.X, data.y).mmse(data.teacher),
            "train": ewnn.train(binary, data, epochs=3, seed=0, progress=True).mmse(),
            "find_teacher": ewnn.find_teacher(binary, data, epochs=3, seed=0).mmse(),
            "message_passing": ewnn.message_passing(binary, data, init="teacher", max_iter=5).mmse(),
            "metropolis": ewnn.metropolis(binary, data, sweeps=4, chains=2, seed=0, progress=True).mmse(),
            "hmc": ewnn.hmc(gaussian, data, sweeps=4, chains=2, seed=0).mmse(),
            "load_results": ewnn.load_results(ROOT / "book/data/descent_gamp")["mmse"],
        }
    return {part: np.ravel(values).tolist() for part, values in found.items()}


def test_the_numbers_are_those_of_an_ordinary_machine():
    command = [sys.executable, "-c", IN_A_BROWSER]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    there, here = json.loads(done.stdout), numbers()
    for part, tolerance in TOLERANCES.items():
        assert there[part] == pytest.approx(here[part], rel=tolerance, abs=tolerance / 100), part
