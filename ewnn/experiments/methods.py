"""One run: draw its data, apply its method, and measure the result against the teacher."""

import inspect
import time
import warnings
from typing import Any

import numpy as np

from ewnn._checks import ConvergenceWarning, choice
from ewnn.experiments.grid import Run, Table, build_model
from ewnn.gamp.estimator import GampRie
from ewnn.model import Data, Model, generate
from ewnn.sampling.hmc import hmc
from ewnn.sampling.metropolis import metropolis

Outcome = tuple[Table, str | None]  # a run's measurements, and its trace as CSV if that was asked for

METHODS: Table = {"gamp": GampRie, "metropolis": metropolis, "hmc": hmc}
RESERVED = {"seed", "workers", "progress", "checkpoint"}  # arguments that are the runner's to set
PROCESS_BYTES = 250e6  # Python, NumPy and numba


def option_defaults(method: str) -> Table:
    """What ``[options]`` may hold: the method's own keyword arguments, and a sampler's estimator."""
    arguments = inspect.signature(METHODS[method]).parameters.values()
    options = {a.name: a.default for a in arguments if a.kind == a.KEYWORD_ONLY and a.name not in RESERVED}
    return options if method == "gamp" else options | {"estimator": "auto"}


def memory(run: Run) -> int:
    """A run's peak memory in bytes, roughly: X, and for a sampler a copy of it and the pre-activations."""
    n, k = run.alpha * run.d**2, run.model["gamma"] * run.d
    per_sample = run.d + 32 if run.method == "gamp" else 2 * run.d + k + 32
    return int(PROCESS_BYTES + 4 * n * per_sample)


def execute(run: Run, traces: bool) -> Outcome:
    """Carry out a run. Whatever goes wrong in it is its outcome, so that the other runs go on."""
    from threadpoolctl import threadpool_limits

    start = time.process_time()
    try:
        # One thread, since another number of them would round differently.
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model = build_model(run.model)
            data = generate(model, run.d, run.alpha, seed=run.data_seed)
            row, trace = (_gamp if run.method == "gamp" else _sample)(model, data, run)
        if not np.isfinite(row["mmse"]):
            raise FloatingPointError(f"the measured mmse is {row['mmse']}")
    except Exception as error:
        return failure(error)
    row = {"status": "ok", **{key: _stored(value) for key, value in row.items()}}
    row["seconds"] = round(time.process_time() - start, 2)
    row["warning"] = "; ".join(dict.fromkeys(_line(each.message) for each in caught))
    return row, trace.to_csv(index=False, float_format="%.5g", lineterminator="\n") if traces else None


def failure(error: BaseException) -> Outcome:
    return {"status": "failed", "error": f"{type(error).__name__}: {_line(error)}"}, None


def _line(message: object) -> str:
    return " ".join(str(message).split())


def _stored(value: Any) -> Any:
    """Few enough digits for a spreadsheet to keep them all, and still far more than sampling error leaves."""
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _gamp(model: Model, data: Data, run: Run) -> tuple[Table, Any]:
    assert data.teacher is not None
    fit = GampRie(model, **run.options, seed=run.algorithm_seed).fit(data.X, data.y, teacher=data.teacher)
    row = {"mmse": fit.mmse(data.teacher), "estimator": "exact", "variance": fit.variance_}
    return row | {"converged": fit.converged_, "iterations": fit.n_iter_}, fit.history_


def _sample(model: Model, data: Data, run: Run) -> tuple[Table, Any]:
    options = option_defaults(run.method) | run.options
    estimator = _estimator(options.pop("estimator"), options["chains"], options["init"])
    post = METHODS[run.method](model, data, **options, seed=run.algorithm_seed, workers=1, progress=False)

    path = post.trace.drop(columns="chain").groupby("sweep").mean()
    half, last = len(path) // 2, 3 * len(path) // 4
    drift = path.iloc[last:].mean() - path.iloc[half:last].mean()
    checks = post.diagnostics
    row = {"mmse": post.mmse(estimator=estimator), "estimator": estimator, **path.iloc[half:].mean()}
    row |= {f"{key}_drift": drift[key] for key in ("energy", "qw", "q2")}
    row |= {"qw_matched": post.overlaps(match=True)["qw"].mean(), "converged": checks.passed}
    row |= {"energy_error": checks.energy_error, "rhat": checks.rhat, "ess": checks.ess}
    return row, post.trace


def _estimator(asked: str, chains: int, init: str) -> str:
    """The estimator that will really be used. A wrong one is refused now, not after hours of sampling."""
    asked = choice("estimator", asked, ["auto", "chains", "gibbs", "nishimori", "test"])
    if asked == "chains" and chains == 1:
        raise ValueError("estimator 'chains' needs chains of at least 2, not 1")
    if asked == "nishimori" and init != "teacher":
        raise ValueError(f"estimator 'nishimori' needs init 'teacher', not {init!r}; use 'gibbs' or 'chains'")
    return ("gibbs" if chains == 1 else "chains") if asked == "auto" else asked
