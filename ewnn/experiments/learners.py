"""The methods that an experiment can run, and what is measured on each. A new one is a line in LEARNERS."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ewnn
from ewnn._checks import integer, require_memory, shown
from ewnn.model import Data, Model, Network
from ewnn.model.inputs import Covariance
from ewnn.model.labels import added_noise
from ewnn.model.outputs import mse
from ewnn.sampling.estimators import by_test, mismatch, resolve
from ewnn.training.epochs import share_found
from ewnn.training.ridge import ridge

Table = dict[str, Any]  # names and plain values, as in TOML


class Measurement(NamedTuple):
    """The error on λ and how it was measured, the learner's own columns, and its course step by step."""

    mmse: float
    estimator: str
    columns: Table
    trace: pd.DataFrame


class Learner(NamedTuple):
    """A method that takes a model and data."""

    function: Callable[[], Callable]  # gives the function, whose keyword-only arguments are the options
    measure: Callable[..., Measurement]  # of (function, model, data, teacher, *, seed, **options)
    columns: tuple[str, ...]  # what it measures besides the error
    floats_per_sample: Callable[[float, int], float] = lambda k, d: d  # its memory; most keep X alone


def _gamp(GampRie: Callable, model: Model, data: Data, teacher: Network, /, **options: Any) -> Measurement:
    fit = GampRie(model, **options).fit(data.X, data.y, teacher=teacher)
    columns = {"variance": fit.variance_, "converged": fit.converged_, "iterations": fit.n_iter_}
    return Measurement(fit.mmse(teacher), "exact", columns, fit.history_)


def _chains(
    sampler: Callable, model: Model, data: Data, teacher: Network, /, *, estimator: str, **options: Any
) -> Measurement:
    chains = integer("chains", options["chains"], low=1)
    if estimator == "auto":  # only in a folder of format 1 or 2, whose new runs are measured like its old
        estimator = "chains" if chains > 1 else "test" if mismatch(model, data) else "gibbs"
    estimator = resolve(estimator, model, data, chains)  # refuses now, and not after hours of sampling
    if estimator == "nishimori" and options["init"] != "teacher":
        raise ValueError(f"estimator 'nishimori' needs init 'teacher', not {options['init']!r}")
    posterior = sampler(model, data, **options, workers=1, progress=False)

    by_sweep = posterior.trace.drop(columns="chain").groupby("sweep").mean()
    half, three_quarters = len(by_sweep) // 2, 3 * len(by_sweep) // 4
    drift = by_sweep.iloc[three_quarters:].mean() - by_sweep.iloc[half:three_quarters].mean()
    checks = posterior.diagnostics
    columns = {
        **by_sweep.iloc[half:].mean(),
        **{f"{name}_drift": drift[name] for name in ("energy", "qw", "q2")},
        "qw_matched": posterior.overlaps(match=True)["qw"].mean(),
        "converged": checks.passed,
        "energy_error": checks.energy_error,
        "rhat": checks.rhat,
        "ess": checks.ess,
    }
    return Measurement(posterior.mmse(estimator=estimator), estimator, columns, posterior.trace)


def _descent(trainer: Callable, model: Model, data: Data, teacher: Network, /, **options: Any) -> Measurement:
    fit = trainer(model, data, **options, progress=False)
    columns = {
        "converged": fit.converged,
        "epochs_run": len(fit.history),
        "found": share_found(teacher, fit.network, model.covariance),
        "loss": fit.history["loss"].iloc[-1],
    }
    return Measurement(fit.mmse(), "exact", columns, fit.history)


def _passing(passing: Callable, model: Model, data: Data, teacher: Network, /, **options: Any) -> Measurement:
    fit = passing(model, data, **options, progress=False)
    last = fit.history.iloc[-1]
    columns = {
        "converged": fit.converged,
        "iterations": int(last["iteration"]),
        **{name: last.get(name, np.nan) for name in ("variance", "q", "qw", "residual")},
    }
    return Measurement(fit.mmse(), "exact", columns, fit.history)


def _kernel(ridge: Callable, model: Model, data: Data, teacher: Network, /, *, seed: int) -> Measurement:
    noise_mean, noise_variance = added_noise(model.channel)
    if not np.isfinite(noise_variance):
        raise ValueError(
            f"the kernel needs additive noise of finite variance, not the {model.channel.name} channel"
        )
    require_memory(16 * 8 * data.d**2, f"the kernel with d = {data.d:,}")
    predictor, converged = ridge(model, Data(data.X, data.y - noise_mean), noise_variance)
    mmse = predictor.error(teacher, 0.0, model.covariance)
    return Measurement(mmse, "exact", {"converged": converged}, _trace(None, mmse))


def _own(method: Callable, model: Model, data: Data, teacher: Network, /, **options: Any) -> Measurement:
    teacher = copy.deepcopy(teacher)  # the method may write to the data's own
    result = method(model, data, **options)
    if isinstance(result, Network):
        mmse, estimator = mse(teacher, result, covariance=model.covariance), "exact"
    else:
        mmse, estimator = _test_error(teacher, result, model.covariance), "test"
    converged = getattr(result, "converged", getattr(result, "converged_", None))
    columns = {} if converged is None else {"converged": bool(converged)}
    history = getattr(result, "history", getattr(result, "history_", None))
    return Measurement(mmse, estimator, columns, _trace(history, mmse))


def _test_error(teacher: Network, result: Any, law: Covariance) -> float:
    if not hasattr(result, "predict_latent"):
        raise ValueError(
            f"the method must return a Network or something with predict_latent, not {shown(result)}"
        )

    def predict(X: np.ndarray) -> np.ndarray:
        lam = np.asarray(result.predict_latent(X.copy()))
        if lam.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"predict_latent must give a number for each of {len(X)} rows, not shape {lam.shape}"
            )
        return lam.ravel()

    return by_test(teacher, predict, law)


def _trace(history: Any, mmse: float) -> pd.DataFrame:
    """A history as a table. A method that keeps none has one row, with its error."""
    table = pd.DataFrame(history)
    if table.empty:
        return pd.DataFrame({"mmse": [mmse]})
    only_counts_rows = table.index.equals(pd.RangeIndex(len(table))) and not table.index.name
    return table.reset_index(drop=only_counts_rows)


# Stored tables are read by these headings, so none may go.
_OF_CHAINS = (
    *("energy", "acceptance", "qw", "qv", "q1", "q2", "q3", "q4", "q5", "qw_matched"),
    *("energy_drift", "qw_drift", "q2_drift", "converged", "energy_error", "rhat", "ess"),
)
_OF_DESCENT = ("converged", "epochs_run", "found", "loss")
_OF_PASSING = ("converged", "iterations", "variance", "q", "qw", "residual")


def _with_sweeps(k: float, d: int) -> float:
    """Metropolis keeps X, its transpose and the pre-activations."""
    return 2 * d + k


def _with_messages(k: float, d: int) -> float:
    """Message passing keeps two numbers for each unit. The search has as many probes, and a copy of X."""
    return 2 * d + 4 * k


# Each function is fetched only when it is used, so that reading results does not need scikit-learn.
LEARNERS = {
    "gamp": Learner(lambda: ewnn.GampRie, _gamp, ("variance", "converged", "iterations")),
    "metropolis": Learner(lambda: ewnn.metropolis, _chains, _OF_CHAINS, _with_sweeps),
    "hmc": Learner(lambda: ewnn.hmc, _chains, _OF_CHAINS),
    "train": Learner(lambda: ewnn.train, _descent, _OF_DESCENT),
    "find_teacher": Learner(lambda: ewnn.find_teacher, _descent, _OF_DESCENT, _with_messages),
    "message_passing": Learner(lambda: ewnn.message_passing, _passing, _OF_PASSING, _with_messages),
    "kernel": Learner(lambda: ridge, _kernel, ("converged",)),
}


def learner_for(method: str | Table, objects: Mapping[str, Any]) -> Learner:
    """The learner that ``method`` names: a built-in, or a user's ``(model, data, *, seed, **options)``."""
    if isinstance(method, str):
        return LEARNERS[method]
    return Learner(lambda: objects[f"method {method['own']}"], _own, ("converged",))
