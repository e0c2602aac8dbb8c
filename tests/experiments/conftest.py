import pytest

import ewnn

SMALL = """method = "gamp"
seed = 3
instances = 20
d = 24
alpha = [0.5, 1]

[model]
activation = "he2"
gamma = 0.5
delta = 1.25
"""


@pytest.fixture(scope="session")
def grid_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "grid.toml"
    path.write_text(SMALL, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def undisturbed(grid_file):
    """The folder of that experiment, run once by one worker with nothing in its way."""
    ewnn.run_experiment(grid_file, grid_file.with_suffix(""))
    return grid_file.with_suffix("")
