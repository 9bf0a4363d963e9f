import numpy as np
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from seas import fading_noise, maps

import offing
from offing.models.base.training_set import TrainingSet
from offing.models.neural.convnet.inputs import Maps, derived
from offing.models.neural.convnet.patches import Patches
from offing.preprocessing.record import Record


def drifting_west(days, smoothing):
    """A random pattern that moves west by a cell each day, past an island."""
    strip = gaussian_filter(np.random.default_rng(0).standard_normal((8, days + 8)), smoothing)
    values = np.stack([strip[:, day : day + 8] for day in range(days)])
    values[:, 3, 4] = np.nan
    return maps(0.3 * values, name="sla", units="m", lat=20 + np.arange(8), lon=130 + np.arange(8))


def test_it_learns_an_interaction_that_no_linear_model_can():
    """A cell's change is its last one times that one's slope to the north, as in advection."""
    changes = np.random.default_rng(0).standard_normal((500, 8, 8))
    for day in range(1, 500):
        last = np.pad(np.tanh(changes[day - 1]), ((1, 1), (0, 0)))
        changes[day] = 0.5 * changes[day] + last[1:-1] * (last[2:] - last[:-2])
    field = maps(0.01 * changes.cumsum(axis=0), name="sla", units="m")
    rmse = offing.backtest(field, "convnet,local", 3, steps=300, channels=4).by_lead.rmse
    assert rmse[0, 0] < 0.97 * rmse[1, 0]


def test_a_network_that_learned_only_noise_does_no_harm():
    walk = fading_noise(120, (8, 8), memory=0).cumsum(axis=0) / 100
    field = maps(walk, name="sla", units="m")
    rmse = offing.backtest(field, "convnet,local", 3, steps=300, channels=4).by_lead.rmse
    assert (rmse[0] < 1.01 * rmse[1]).all()


def test_every_rotated_sample_still_drifts_away_from_its_east():
    record = TrainingSet.of(Record.of(drifting_west(200, 4)), 1, 0).sampled_anomalies
    issues = np.arange(10, 199)
    changes = np.diff(record.values)[:, issues].T[..., None]
    patches = Patches(record, issues, changes, 1, np.random.default_rng(0))
    samples, change = patches.batch()
    slopes = derived(samples)[..., 1:3] / 2
    eastward_slope = (slopes * samples.east[:, None, None]).sum(axis=-1)
    inner = np.s_[:, 1:-1, 1:-1]
    assert len(np.unique(samples.east, axis=0)) == 4
    assert (np.nansum((eastward_slope * change[..., 0])[inner], axis=(1, 2)) > 0).all()


def test_the_advection_of_vorticity_is_the_jacobian():
    y, x = np.mgrid[:9, :9].astype("f4")
    level = (x**2 + y**3 / 3)[None]  # whose curvature is 2 + 2y
    sample = Maps(np.zeros((1, 9, 9, 1), "f4"), level, level, np.ones_like(level), np.zeros((1, 2)))
    curvature, advection = np.moveaxis(derived(sample)[0, 2:-2, 2:-2, 3:5], -1, 0)
    assert_allclose(curvature, 2 + 2 * y[2:-2, 2:-2], rtol=1e-4)
    assert_allclose(advection / 4, 2 * x[2:-2, 2:-2] * 2, rtol=1e-4)  # the slopes span two cells
