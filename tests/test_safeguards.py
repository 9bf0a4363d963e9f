"""Rules whose loss would leave every result looking plausible."""

import numpy as np
from seas import fading_noise, maps

import offing


def test_a_jump_that_the_neighbours_share_is_no_spike():
    values = 20 + 0.1 * fading_noise(40, (6, 6))
    values[30:, :2, :2] -= 7  # a storm's cold wake
    values[20, 4, 4] += 9
    field = offing.as_field(maps(values))
    assert np.argwhere(field.isnull().values).tolist() == [[20, 4, 4]]


def test_a_spike_is_found_on_the_first_day_of_a_block(monkeypatch):
    values = 20 + 0.1 * fading_noise(60, (4, 4))
    values[20, 1, 1] += 9
    monkeypatch.setattr("offing.executor.limits.IN_MEMORY", 100)
    monkeypatch.setattr("offing.executor.disk.BLOCK_VALUES", 20 * 4 * 4)
    field = offing.as_field(maps(values).chunk())
    assert np.argwhere(field.isnull().values).tolist() == [[20, 1, 1]]
