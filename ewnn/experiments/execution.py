"""One run: draw its data, apply its method, and measure the result against the teacher."""

import math
import threading
import time
import warnings

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn.experiments.grid import Run, learner_for
from ewnn.experiments.learners import Table, Work
from ewnn.model import Network, generate

Outcome = tuple[Table, str | None]  # a run's measurements, and its trace as CSV if that was asked for

_PROCESS_BYTES = 250e6  # Python, NumPy and numba
_VECTORS = 32  # float32 numbers for each sample that any method keeps: labels, predictions, scores
# Warnings, processor time and the number of BLAS threads all belong to a whole process.
_ONE_AT_A_TIME = threading.Lock()
_IN_ASCII = str.maketrans(
    {"±": "+/-", "×": "x", "²": "^2", "ᵀ": "^T", "′": "'", "√": "sqrt", "…": "..."}
    | {"α": "alpha", "γ": "gamma", "Δ": "Delta", "λ": "lambda", "μ": "mu", "σ": "sigma"}
)


def memory(run: Run) -> int:
    """A run's peak memory in bytes, roughly."""
    n = run.alpha * run.d**2
    k = (run.model | run.student)["gamma"] * run.d
    per_sample = learner_for(run.method, run.objects).floats_per_sample(k, run.d) + _VECTORS
    return int(_PROCESS_BYTES + 4 * n * per_sample)


def rehearse(run: Run) -> None:
    """Refuse what the run's method would refuse. It is shown a small problem, on which it does no work."""
    narrowest = min(run.model["gamma"], (run.model | run.student)["gamma"])
    d = min(run.d, math.ceil(64 / narrowest))  # enough units for the read-outs to be typical
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            _prepare(run, d, alpha=min(run.alpha * run.d**2, 2) / d**2)
        except ValueError as error:
            raise ValueError(f"{error} (in the run of {run})") from error


def _prepare(run: Run, d: int, alpha: float) -> tuple[Work, Network]:
    model, student = run.models()
    data = generate(model, d, alpha, seed=run.data_seed)
    learner = learner_for(run.method, run.objects)
    assert data.teacher is not None
    return learner.prepare(student, data, run.algorithm_seed, learner.defaults | run.options), data.teacher


def execute(run: Run, traces: bool) -> Outcome:
    """Carry out a run. Whatever goes wrong in it is its outcome, so that the other runs go on."""
    from threadpoolctl import threadpool_limits

    try:
        # One thread, since another number of them would round differently.
        with _ONE_AT_A_TIME, threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.process_time()
            work, teacher = _prepare(run, run.d, run.alpha)
            mmse, estimator, columns, trace = work(teacher)
            seconds = time.process_time() - start
        if not np.isfinite(mmse):
            raise FloatingPointError(f"the measured mmse is {mmse}")
    except Exception as error:
        return failure(error)
    row = {"status": "ok", "mmse": mmse, "estimator": estimator, **columns, "seconds": round(seconds, 2)}
    row = {key: _stored(value) for key, value in row.items()}
    row["warning"] = "; ".join(dict.fromkeys(_line(each.message) for each in caught))
    return row, trace.to_csv(index=False, float_format="%.5g", lineterminator="\n") if traces else None


def failure(error: BaseException) -> Outcome:
    """The outcome of a run that raised this."""
    return {"status": "failed", "error": _line(f"{type(error).__name__}: {error}")}, None


def _line(message: object) -> str:
    """A message as a cell holds it: one short line of ASCII, which every spreadsheet reads alike."""
    text = " ".join(str(message).split()).translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode()[:2000]


def _stored(value: object) -> object:
    """Few enough digits for a spreadsheet to keep them all, and still far more than sampling error leaves."""
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.7g}") if isinstance(value, float) else value
