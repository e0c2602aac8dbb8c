"""Grids of simulations: how they are described, run and stored."""

from ewnn.experiments.runner import run_experiment
from ewnn.experiments.store import load_results, load_traces

__all__ = ["load_results", "load_traces", "run_experiment"]
