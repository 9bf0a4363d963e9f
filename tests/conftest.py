import os
import tempfile

import pytest
from hypothesis import settings
from services import Services

import offing

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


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
