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
    "a_damaged_track_file",
    "a_higher_effort_blends",
    "memory_does_not_grow_with_the_window",
    r"test_(cens|convnet|networks|cens_commands|luzon_commands)\.py",
    r"test_eof_ann\.py::test_(it_beats_persistence|the_network_learns)",
    r"test_storms\.py::test_(rough_places|none_is_found)",
    r"test_docs\.py.*how-to/(?!run-every-day|read-the-report)",
    "a_real_shore_station",
    "the_commands_give_cones",
    "the_commands_take_a_folder_with_a_file_a_run",
    r"test_sites\.py::test_the_table_and_the_figures",
    r"a_biased_but_skilful_model.*\[None",
    r"a_stopped_run_leaves.*(Fitting|Testing)",
    r"match_the_reference\[mediterranean",
    r"test_demo\[sla",
    r"test_nothing_leaks\[long",
    r"test_scale\.py.*-(convnet|cens|cnn-lstm)\]",
    r"test_scale\.py.*sampled-auto",
    r"test_contract\.py::(?!test_it_repeats).*(convnet|cens|ged|cnn-lstm)\]",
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
