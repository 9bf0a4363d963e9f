import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from fitting import training_set
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from seas import fading_noise, maps

import offing
from offing.models.neural.networks import compiled, ged
from offing.models.neural.warping import warping_groups
from offing.models.registry import create_models
from offing.models.windows import Windows

SMALL = {"window": 6, "hidden": 8, "learning_rate": 0.01}


def fitted(field, name, days=3, seed=0, **settings):
    (model,) = create_models([name], settings)
    return model.fit_tiles(training_set(field, days, seed))[0].weights


def test_ged_computes_the_equations_that_it_states():
    random = np.random.default_rng(0)
    w = {key: 3 * np.asarray(value, float) for key, value in ged.initial(4, random).items()}
    series = random.standard_normal(6)

    def affine(name, x):
        return w[name] @ np.append(x, 1)

    def gru(name, x, h):
        (xr, xz, xn), (hr, hz, hn) = (
            np.split(affine(f"{name}_{side}", value), 3)
            for side, value in (("input", x), ("state", h))
        )
        z = expit(xz + hz)
        return (1 - z) * np.tanh(xn + expit(xr + hr) * hn) + z * h

    states = [np.zeros(4)]
    for value in series:
        states.append(gru("encoder", value, states[-1]))
    states, h = np.array(states[1:]), states[-1]
    outputs = [affine("output", h)]
    for _ in range(3):
        context = softmax(states @ w["query"] @ h) @ states
        h = gru("decoder", np.tanh(affine("mix", np.append(context, outputs[-1]))), h)
        outputs.append(affine("output", h))

    windows = Windows(series[None].astype("f4"), None, np.arange(-5, 1), np.arange(1, 4))
    weights = {key: value.astype("f4") for key, value in w.items()}
    actual = compiled.predict(ged.forward, weights, windows, np.array([5]))
    assert_allclose(actual, outputs[1:], atol=1e-5)


def test_windows_read_the_right_days_and_cells():
    series = np.arange(30, dtype="f4").reshape(3, 10)
    windows = Windows(
        series, -series, np.array([-2, 0]), np.array([1, 3]), np.array([[1], [2], [0]])
    )
    assert_array_equal(windows.inputs(np.array([14]))[..., 0], [[12, 22], [14, 24]])
    assert_array_equal(windows.truth(np.array([14]))[:, 0], [-15, -17])


@pytest.mark.parametrize("name", ["ged", "cens", "cnn-lstm", "svr", "gbdt"])
@pytest.mark.parametrize("anomalies", [True, False], ids=["anomalies", "raw"])
def test_it_learns_a_swing_that_damping_cannot_follow(name, anomalies):
    values = fading_noise(1500, memory=0)
    for day in range(2, 1500):
        values[day] += 1.5 * values[day - 1] - 0.85 * values[day - 2]
    season = 3 * np.sin(2 * np.pi * np.arange(1500) / 365.25)[:, None, None]
    settings = {"window": 6, "samples": 2000} if name in ("svr", "gbdt") else SMALL | {"steps": 800}
    field = maps(15 + season + values / 2)
    scores = offing.backtest(field, name, 3, anomalies=anomalies, **settings).by_lead
    assert scores.gain.sel(model=name, lead=1) > 0.25


def test_the_papers_settings_are_the_defaults(sea):
    (model,) = create_models(["cens"], {})
    assert (model.hidden, model.learning_rate, model.batch, model.stayed_target) == (
        32,
        0.002,
        128,
        0.9,
    )
    trainings = [training_set(sea.sst, days) for days in (1, 2, 3, 7, 30)]
    windows = [int(model.fit_scaling(training).window) for training in trainings]
    assert windows == [30, 45, 45, 75, 75]


def test_raw_values_are_scaled_by_the_training_days():
    field = maps(np.tile([19, 21], 150))
    assert float(fitted(field, "svr", anomalies=False, samples=50).centre) == pytest.approx(20)


@pytest.mark.parametrize("name", ["ged", "cens", "cnn-lstm"])
def test_a_sea_that_warms_past_all_training_values_is_followed(name):
    field = maps(10 + 0.1 * np.arange(150)[:, None, None] + 0.1 * fading_noise(150))
    scores = offing.backtest(field, name, 1, **SMALL, steps=600).by_lead
    assert scores.skill[0, 0] > -1  # a network left to extrapolate scores −7 or worse


def test_training_stops_early_unless_told_not_to():
    field = maps(15 + fading_noise(300, memory=0))
    early = fitted(field, "ged", **SMALL, steps=3000, patience=400)
    assert early.value_kept <= early.value_steps < 3000
    assert fitted(field, "ged", **SMALL, steps=3000, patience=0).value_steps == 3000


def test_the_seed_matters():
    field = maps(15 + fading_noise(300))
    assert not fitted(field, "ged", **SMALL, steps=200).equals(
        fitted(field, "ged", seed=1, **SMALL, steps=200)
    )


def test_the_result_does_not_depend_on_jax_having_been_used_before():
    script = (
        "import offing; sea = offing.simulate_sea(200, (4, 6)).sst;"
        f"print(offing.backtest(sea, 'ged', 3, steps=200, **{SMALL}).scores.rmse[0])"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", first + script])
        for first in ("", "import jax; jax.numpy.ones(1);")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("name", ["ged", "cens", "cnn-lstm"])
@pytest.mark.parametrize("rate", [1000, 1e30])
def test_divergence_is_an_error(name, rate):
    with pytest.raises(offing.InputError, match=r"diverged .* learning_rate"):
        fitted(maps(15 + fading_noise(300)), name, **SMALL | {"learning_rate": rate})


@pytest.mark.parametrize(("name", "array"), [("ged", "value.output"), ("cens", "error.output")])
def test_weights_that_are_not_numbers_give_no_forecast(name, array):
    field = maps(15 + fading_noise(300))
    model = offing.fit(field, name, 3, **SMALL, steps=200)
    model.forecaster.model.weights[array][:] = np.nan
    with pytest.raises(offing.InputError, match="not numbers"):
        model.forecast(field)


def test_memory_does_not_grow_with_the_window_times_the_samples():
    field = maps(15 + fading_noise(2500, (20, 20)))  # stored windows of 75 days would take 300 MB
    tracemalloc.start()
    fitted(field, "ged", 1, window=75, hidden=4, steps=200)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 120e6


def test_warping_groups_series_that_differ_only_by_a_shift():
    day = np.arange(200)
    shifted = [np.sin((day + shift) / 3 * speed) for speed in (1, 0.3) for shift in range(0, 6, 2)]
    groups = warping_groups(np.array(shifted), np.arange(6), 2, np.random.default_rng(0))
    assert len({*groups[:3]}) == len({*groups[3:]}) == 1 and groups[0] != groups[3]
