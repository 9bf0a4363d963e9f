import numpy as np
import pytest
from numpy.testing import assert_allclose
from seas import fading_noise, maps

import offing
from offing.models.eof.basis import leading_modes
from offing.models.eof.components import Networks
from offing.models.eof.remainder import Validation
from offing.models.neural.networks import descent, levenberg_marquardt, perceptrons


def skill(field, days, **settings):
    return offing.backtest(field, "eof-ann", days, **settings).by_lead.skill[0]


def test_it_beats_persistence_at_every_lead_on_the_simulated_eddies(sea):
    assert (skill(sea.sla, 30) > 0).all()


def test_the_networks_alone_do_too_at_first(sea):
    assert (skill(sea.sla, 5, linear=False, modes=20) > 0.2).all()


def test_the_remainder_mends_the_first_days(sea):
    assert (
        skill(sea.sla, 1, modes=4, delay=5)
        > 0
        > skill(sea.sla, 1, modes=4, delay=5, remainder=False)
    )


def test_the_network_learns_what_no_linear_term_can():
    series = np.full(1000, 0.3)
    for day in range(1, 1000):
        series[day] = 3.99 * series[day - 1] * (1 - series[day - 1])
    result = offing.backtest(maps(15 + series), "eof-ann", 1)
    assert result.by_lead.gain[0, 0] > 0.7 and result.learned["eof-ann"].nonlinear.all()


def test_a_network_with_nothing_to_learn_is_dropped():
    learned = offing.backtest(maps(15 + fading_noise(1000)), "eof-ann", 1, modes=9).learned[
        "eof-ann"
    ]
    assert not learned.nonlinear.any()


def test_validation_finds_the_delay_that_the_truth_has():
    values = fading_noise(1000, (1, 1), memory=0)
    for day in range(8, 1000):
        values[day] += 0.9 * values[day - 8]
    assert offing.backtest(maps(15 + values), "eof-ann", 3).learned["eof-ann"].delay >= 8


def test_the_papers_recipe():
    field = offing.simulate_sea(300, (10, 12)).sst
    weights = offing.fit(field, "eof-ann", 2, recipe="paper", delay=3).forecaster.model.weights
    assert [weights[f"layer{n}"].shape for n in (1, 2, 3)] == [(35, 10, 4), (35, 5, 11), (35, 1, 6)]
    assert not weights.slope.any() and not weights.linear.any()
    assert_allclose(weights.projection * weights.sizes["cell"], weights.patterns, atol=1e-5)
    assert_allclose(weights["mean"], field.mean("time").values[field[0].notnull()], atol=1e-4)


def test_the_papers_recipe_converges_on_waves_that_its_modes_describe():
    days = np.arange(1500)[:, None, None]
    phase = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 3, 3))
    waves = np.sin(days / 9 + phase[0]) + np.sin(days / 14 + phase[1])
    field = maps(15 + waves + 1e-3 * fading_noise(1500, (3, 3), memory=0))
    assert (skill(field, 15, recipe="paper") > 0.9).all()


def test_levenberg_marquardt_recovers_a_planted_network():
    random = np.random.default_rng(0)
    planted = perceptrons.Layers(*(3 * layer for layer in perceptrons.initial(2, 3, random)))
    x = random.standard_normal((2, 4000, 3), "f4")
    y = perceptrons.forward(planted, x.mT)
    found = levenberg_marquardt.train(perceptrons.initial(2, 3, random), x, y, 3500, 100)
    errors = (perceptrons.forward(found, x.mT) - y)[:, 3500:]
    assert (errors.std(axis=1) < 0.02 * y.std(axis=1)).all()


def test_adam_is_still_offered(sea):
    assert (skill(sea.sla[:1000], 2, optimiser="adam", linear=False, modes=20, delay=5) > 0.2).all()


def test_momentum_takes_the_papers_steps():
    random = np.random.default_rng(0)
    layers, x = perceptrons.initial(2, 3, random), random.standard_normal((2, 50, 3), "f4")
    y = np.ones((2, 50), "f4")
    gradient = 2 * (perceptrons.forward(layers, x.mT) - y).mean(axis=1)  # of the last bias
    moved = descent.train_momentum(layers, x, y, 2).output - layers.output
    assert_allclose(moved[:, 0, -1], -0.001 * (1 + 1.9) * gradient, rtol=0.02)


def test_errors_from_sums_equal_errors_from_maps():
    values = fading_noise(200, (6, 1)).astype("f4")[..., 0].T
    weight = np.linspace(0.1, 0.3, 6, dtype="f4")
    basis = leading_modes(values[:, :150], weight, 3)
    validation = Validation(basis, values, np.ones(200, bool), 150, 1)
    layers = perceptrons.initial(3, 1, np.random.default_rng(0))
    silent = layers._replace(output=0 * layers.output)
    halving = Networks(silent, np.full((3, 1), 0.5, "f4"), np.full(3, 99, "f4"))
    slopes, today, later = validation.slopes(), values[:, 150:-1], values[:, 151:]
    for kept, error in enumerate(validation.errors(halving, slopes), 1):
        inside = basis.patterns[:kept].T @ basis.project(today)[:kept]
        forecast = 0.5 * inside + slopes[0, kept - 1] * (today - inside)
        expected = (weight @ (forecast - later) ** 2).sum() / (weight @ (today - later) ** 2).sum()
        assert error == pytest.approx(expected, rel=1e-4)
