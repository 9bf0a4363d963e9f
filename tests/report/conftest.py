import pytest

import offing


@pytest.fixture(scope="session")
def small_sea():
    return offing.simulate_sea(days=200, shape=(10, 12)).sst


@pytest.fixture(scope="session")
def small_model(small_sea):
    return offing.fit(small_sea, days=3)
