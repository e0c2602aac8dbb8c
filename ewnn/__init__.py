"""Theory and algorithms for extensive-width shallow neural networks near interpolation."""

from importlib.metadata import version

from ewnn._checks import ConvergenceWarning
from ewnn.experiments import load_results, load_traces, run_experiment
from ewnn.gamp.estimator import GampRie
from ewnn.gamp.iteration import state_evolution
from ewnn.model import Activation, Channel, Data, Model, Network, Prior, Readout, generate
from ewnn.model.overlaps import overlaps
from ewnn.sampling.hmc import hmc
from ewnn.sampling.metropolis import metropolis
from ewnn.sampling.posterior import Posterior
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.errors import classification_error, generalisation_error, linear_regime
from ewnn.theory.landscape import branches, potential
from ewnn.theory.solution import Solution, fixed_points, solve
from ewnn.theory.transition import perfect_recovery, spinodals, transition

__version__ = version("ewnn")
__all__ = [
    "Activation",
    "Channel",
    "ConvergenceWarning",
    "Data",
    "GampRie",
    "MatrixDenoising",
    "Model",
    "Network",
    "Posterior",
    "Prior",
    "Readout",
    "Solution",
    "branches",
    "classification_error",
    "fixed_points",
    "generalisation_error",
    "generate",
    "hmc",
    "linear_regime",
    "load_results",
    "load_traces",
    "metropolis",
    "overlaps",
    "perfect_recovery",
    "potential",
    "run_experiment",
    "solve",
    "spinodals",
    "state_evolution",
    "transition",
]
