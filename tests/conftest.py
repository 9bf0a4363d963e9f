import os
import re
import tempfile

import pytest
from hypothesis import settings
from services import Services

import offing

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# The tests that `make test` leaves to `make test-all`, so that CI takes under ten minutes.
SLOW = (
    "test_sixty_mornings",
    "even_if_a_worker_dies",
    "two_runs_at_once",
    "jax_having_been_used",
    r"test_cens_commands\.py",
    r"test_luzon_commands\.py::test_(the_experiment|event_panels)",
    r"test_storms\.py::test_(rough_places|none_is_found)",
    r"match_the_reference\[mediterranean",
    r"test_demo\[sla",
    r"test_scale\.py.*-(convnet|cens|cnn-lstm)\]",
    r"test_contract\.py::(?!test_nothing_leaks\[short|test_it_repeats)"
    r".*(convnet|cens|ged|cnn-lstm)\]",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(re.search(pattern, item.nodeid) for pattern in SLOW):
            item.add_marker(pytest.mark.slow)


def pytest_configure(config):
    """Keep compiled networks out of the user's own cache. The workers inherit this folder."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["XDG_CACHE_HOME"] = folder.name


@pytest.fixture
def few_batches(monkeypatch):
    """For tests of `convnet` that are not about its accuracy."""
    monkeypatch.setattr("offing.models.neural.convnet.training.MEASURED_BATCHES", 2)


@pytest.fixture(scope="session")
def sea():
    """Four simulated years: enough for seasons in both the backtest and the final fit."""
    return offing.simulate_sea(days=1461, shape=(10, 12))


@pytest.fixture(scope="session")
def model(sea):
    return offing.fit(sea.sst, days=5)


@pytest.fixture
def services(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Services() as server:
        yield server
        server.shutdown()
