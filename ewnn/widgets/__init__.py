"""Interactive figures. All but the two named ``live_`` also work on a static page, with no kernel."""

from ewnn.widgets._learning import branches, explorer
from ewnn.widgets._live import live_explorer, live_simulation
from ewnn.widgets._race import race
from ewnn.widgets._replica import spiked
from ewnn.widgets._theory import covariance, hermite, phase_diagram, potential, spectrum

__all__ = [
    "branches",
    "covariance",
    "explorer",
    "hermite",
    "live_explorer",
    "live_simulation",
    "phase_diagram",
    "potential",
    "race",
    "spectrum",
    "spiked",
]
