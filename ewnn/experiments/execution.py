"""One run: draw its data, apply its method, and measure the result against the teacher."""

import math
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn._system import one_blas_thread
from ewnn.experiments.grid import Run
from ewnn.experiments.learners import Measurement, Table
from ewnn.experiments.record import our_version
from ewnn.experiments.table import format_trace
from ewnn.model import Data, generate

Outcome = tuple[Table, str | None]  # a run's measurements, and its trace as CSV if that was asked for
Outcomes = Generator[tuple[Run, Outcome], None, None]
Compute = Callable[[list[Run]], Outcomes]  # on this machine, or on a cluster

_PROCESS_BYTES = 250e6  # Python, NumPy and numba
_VECTORS = 32  # float32 numbers for each sample that any method keeps: labels, predictions, scores
# A rehearsal has enough units for the read-outs to be typical, and enough samples for every learner.
_FEW_UNITS, _FEW_SAMPLES, _MOMENT = 16, 200, 4
# The options that say how long a run is, each with the length beyond which it is refused.
_LENGTHS = {"sweeps": 1e11, "epochs": 1e7, "max_iter": math.inf, "steps": math.inf}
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
    per_sample = run.learner.floats_per_sample(k, run.d) + _VECTORS
    return int(_PROCESS_BYTES + 4 * n * per_sample)


def rehearse(runs: Iterable[Run]) -> None:
    """Refuse what the runs' method would refuse, by running each setting for a moment on a small problem."""
    smallest_last = sorted(runs, key=lambda run: -run.alpha * run.d**2)
    by_setting = {repr((run.model, run.student, _brief(run.all_options))): run for run in smallest_last}
    for run in by_setting.values():
        narrowest = min(run.model["gamma"], (run.model | run.student)["gamma"])
        d = min(run.d, math.ceil(_FEW_UNITS / narrowest)) if run.covariance.axes is None else run.d
        n = min(run.alpha * run.d**2, _FEW_SAMPLES)
        try:
            with warnings.catch_warnings(action="ignore"):
                _measure(run, d, n / d**2, _brief(run.all_options))
        except ValueError as error:
            raise ValueError(f"{error} (in the run of {run})") from error


def _brief(options: Table) -> Table:
    """The options with their lengths cut short. A length that is not valid stays, to be refused."""
    brief = dict(options)
    for key, longest in _LENGTHS.items():
        if isinstance(options.get(key), int) and _MOMENT < options[key] <= longest:
            brief[key] = _MOMENT
    if isinstance(options.get("warmup"), int) and brief["sweeps"] != options["sweeps"]:
        share = options["warmup"] / options["sweeps"]
        brief["warmup"] = math.ceil(share * _MOMENT) if share > 0 else options["warmup"]
    return brief


def _measure(run: Run, d: int, alpha: float, options: Table) -> Measurement:
    model, student = run.models()
    data = generate(model, d, alpha, seed=run.data_seed)
    if run.nudge:
        data = Data(data.X * (1 + run.nudge * np.finfo(data.X.dtype).eps), data.y, data.teacher)
    function = run.learner.function()
    return run.learner.measure(function, student, data, data.teacher, seed=run.algorithm_seed, **options)


def execute(run: Run, traces: bool) -> Outcome:
    """Carry out a run. Whatever goes wrong in it is its outcome, so that the other runs go on."""
    try:
        # One thread, since another number of them would round differently.
        with _ONE_AT_A_TIME, one_blas_thread(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.process_time()
            mmse, estimator, columns, trace = _measure(run, run.d, run.alpha, run.all_options)
            seconds = time.process_time() - start
        if not np.isfinite(mmse):
            raise FloatingPointError(f"the measured mmse is {mmse}")
    except (Exception, SystemExit) as error:
        return failure(error)
    row = {"status": "ok", "mmse": mmse, "estimator": estimator, **columns, "seconds": round(seconds, 2)}
    row = {key: _stored(value) for key, value in row.items()}
    row["version"] = our_version()
    row["warning"] = "; ".join(dict.fromkeys(_line(each.message) for each in caught))
    return row, format_trace(trace) if traces else None


def failure(error: BaseException) -> Outcome:
    """The outcome of a run that raised this."""
    message = _line(f"{type(error).__name__}: {error}")
    return {"status": "failed", "error": message, "version": our_version()}, None


def _line(message: object) -> str:
    """A message as a cell holds it: one short line of ASCII, which every spreadsheet reads alike."""
    text = " ".join(str(message).split()).translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode()[:2000]


def _stored(value: object) -> object:
    """Few enough digits for a spreadsheet to keep them all, and still far more than sampling error leaves."""
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.7g}") if isinstance(value, float) else value
