import pytest

from ewnn.experiments import runner
from ewnn.experiments.execution import execute


@pytest.fixture
def computed(monkeypatch):
    """The names of the runs that are computed. They run in this process, which saves starting a worker."""
    names = []

    def here(runs, traces, jobs):
        for run in runs:
            names.append(run.name)
            yield run, execute(run, traces)

    monkeypatch.setattr(runner, "on_this_machine", here)
    return names
