import warnings

import pytest

import ewnn


@pytest.fixture
def sample():
    """ewnn.metropolis for chains that are too short to pass their diagnostics."""

    def quietly(*arguments, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ewnn.ConvergenceWarning)
            return ewnn.metropolis(*arguments, **options)

    return quietly
