"""Each model against truth planted in a field, and against real records' reference scores."""

import numpy as np
import pandas as pd
import pytest
from fitting import history_of, training_set
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from seas import SHARED, fading_noise, maps, needs_real_data

import offing
from offing.models.base.changes import measure_changes
from offing.models.ridge import inputs, moments
from offing.models.ridge.smoothing import smoothed
from offing.preprocessing.record import Record


def rmse(field, models, **options):
    return offing.backtest(field, models, **options).by_lead.rmse


def test_persistence_repeats_the_issue_day(sea):
    forecast = offing.fit(sea.sst, "persistence", 30).forecast(sea.sst)
    assert_allclose(forecast.sst[0], np.broadcast_to(sea.sst[-1], (30, 10, 12)), atol=1e-5)


def test_damped_finds_each_cells_decay_through_gaps():
    memory = np.array([[0.5, 0.9]])
    values = 15 + fading_noise(16000, (1, 2), memory)
    values[np.random.default_rng(1).random(values.shape) < 0.2] = np.nan
    slopes = offing.fit(maps(values, "1980"), "damped", 4).forecaster.model.weights.slope
    assert_allclose(slopes, memory ** np.arange(1, 5)[:, None], atol=0.03)


@pytest.mark.parametrize("days", [120, 1500], ids=["short", "long"])
def test_local_follows_a_drifting_pattern(days):
    strip = np.random.default_rng(0).standard_normal((4, days + 12))
    values = 15 + np.stack([strip[:, day : day + 12] for day in range(days)])
    scores = offing.backtest(maps(values), "local", days=1).by_cell.sel(model="local", lead=1)
    # All but the eastern edge, where new water comes in, can be told from the neighbour.
    assert scores.skill[:, :-1].mean() > 0.55


def test_local_learns_each_cells_own_dynamics_where_they_differ():
    memory = np.where(np.indices((4, 4)).sum(axis=0) % 2, 0.9, -0.5)
    field = maps(15 + fading_noise(3000, (4, 4), memory))
    assert rmse(field, "local", days=1)[0] < 1.03  # the shocks are of size 1
    assert rmse(field, "local", days=1, share=1e9)[0] > 1.08


def test_each_cell_solves_the_regression_that_it_states(sea):
    field = sea.sst[:, 4:7, 5:8].copy()
    field[500:520, 0, 0] = np.nan
    record = history_of(field)
    x = inputs.Inputs(record, slice(6, len(record)), inputs.Layout()).of(slice(None)).astype(float)
    squares = pd.DataFrame(np.diff(record.values).T ** 2)
    validation = len(record) - round(0.15 * len(record))
    usual = squares[: validation - 1].sum() / validation
    share = 0.65 * (1 - measure_changes(training_set(field, 1, 0)).smoothness)
    recent = squares.rolling(15, min_periods=1).mean()
    weight = (1 - share + share * recent / usual).to_numpy().T[:, 5:] ** -0.5
    seen = record.observed[:, 6:]
    x *= (weight * seen)[:, None]
    change = np.diff(record.values[:, 6:]) * seen[:, 1:] * weight[:, :-1]
    pairs, days = (seen[:, :-1] & seen[:, 1:]).sum(axis=1), seen.sum(axis=1)
    gram, cross = x @ x.mT, np.einsum("cid,cd->ci", x[..., :-1], change)

    regional = offing.fit(field, "local", 1, share=1e9).forecaster.model.weights.weights[0].values
    common = cross.sum(axis=0) / pairs.sum() - gram.sum(axis=0) @ regional / days.sum()
    right = cross[0] * days[0] / pairs[0] - gram[0] @ regional - days[0] * common
    left = gram[0] + 500 * gram.sum(axis=0) / days.sum()
    ridge = (0.01 + 0.5 * inputs.Layout().are("seasonal", "level")) * np.diag(left)
    departure = np.linalg.solve(left + np.diag(ridge), right)

    fitted = offing.fit(field, "local", 1, ridge=0.01, share=500).forecaster.model.weights.weights
    assert np.abs(departure @ x[0]).max() > 0.01
    assert_allclose((fitted[0, 0].values - regional) @ x[0], departure @ x[0], atol=5e-4)


def test_the_inputs_are_what_the_layout_names(sea):
    record, layout = history_of(sea.sst[:900, 4:7, 5:8]), inputs.Layout()
    x = inputs.Inputs(record, slice(6, 900), layout).of(slice(4, 5))[0]
    series = pd.Series(record.values[4])
    for row, (kind, _, days) in zip(x, layout.inputs, strict=True):
        if kind == "cell":
            assert_allclose(row, series.shift(days).bfill()[6:], atol=1e-6)
        elif kind in ("mean", "level"):
            assert_allclose(row, series.rolling(days, min_periods=1).sum()[6:] / days, atol=1e-5)


def test_local_puts_no_weight_on_rounding():
    level = maps(15 + fading_noise(300, (1, 1)) * np.ones((5, 5)))
    model = offing.fit(level, "local")
    level[-1, 2, 2] += 0.5
    assert np.abs(model.forecast(level).sst - level[-1].mean()).max() < 3


def test_smoothing_matches_scipy_over_sea_cells(sea):
    grid, day = Record.of(sea.sla).grid, sea.sla[0].fillna(0).values
    smooth = smoothed(day[grid.sea][:, None], grid, np.arange(grid.size), 32)
    for index, sigma in enumerate(inputs.SIGMAS):
        total, weight = (gaussian_filter(a, sigma, mode="constant") for a in (day, 1.0 * grid.sea))
        assert_allclose(smooth[:, index, 0], (total / weight)[grid.sea], atol=1e-6)


def test_the_size_of_blocks_changes_nothing(sea, monkeypatch):
    whole = rmse(sea.sst, "auto")
    monkeypatch.setattr(moments, "BLOCK_SIZE", 20_000)
    monkeypatch.setattr("offing.models.base.prediction.BLOCK_VALUES", 30_000)
    assert_allclose(rmse(sea.sst, "auto"), whole, rtol=1e-4)


def test_the_prior_gives_way_where_anomalies_fade_in_days():
    field = maps(15 + fading_noise(1000, (4, 4), memory=0.5))
    scores = rmse(field, "auto", days=3).sel(lead=3)
    assert_allclose(scores.sel(model=["auto", "damped"]), np.sqrt(1 + 0.25 + 0.0625), rtol=0.02)


def test_auto_foresees_the_simulated_eddies_even_with_days_missing(sea):
    gappy = sea.sla.where(np.random.default_rng(0).random((1461, 1, 1)) > 0.1)
    for field in (sea.sla, gappy):
        assert offing.backtest(field).by_lead.skill.sel(model="auto", lead=7) > 0.5


@pytest.mark.parametrize("days", [200, 1400], ids=["short", "long"])
def test_a_patch_that_returns_after_a_gap_is_not_taken_for_a_trend(sea, days):
    model, truth = offing.fit(sea.sla[:days], days=3), sea.sla[days + 33]
    field = sea.sla[: days + 31].copy()
    whole = np.abs(model.forecast(field).sla[0, -1] - truth)[:5].mean()
    field[-4:-1, :5] = np.nan
    assert np.abs(model.forecast(field).sla[0, -1] - truth)[:5].mean() < 1.5 * whole


@pytest.mark.parametrize("name", ["auto", "persistence", "climatology"])
def test_intervals_hold_nine_values_in_ten_in_calm_and_rough_cells(name):
    field = maps(15 + fading_noise(6000, (6, 6), 0.7) * np.linspace(0.1, 1, 6), "2000")
    coverage = offing.backtest(field, name).by_cell.coverage.sel(model=name)
    assert_allclose(coverage.mean("lat"), 0.9, atol=0.025)


@needs_real_data
@pytest.mark.parametrize("name", ["gulf-of-maine", "taiwan-strait", "mediterranean"])
def test_real_records_match_the_reference(name):
    case = pd.read_csv(SHARED / "bench/cases.csv", index_col="case").loc[name].dropna()
    expected = pd.read_csv(SHARED / "bench/reference.csv").query("case == @name")
    cut = {key: case.get(key) for key in ("region", "start", "end")}
    field = offing.open_field(SHARED / "data" / case.file, **cut)
    scores = rmse(field, "auto", days=int(case.days), test_from=case.test_from).sel(
        lead=list(expected.lead)
    )
    assert_allclose(scores.sel(model="persistence"), expected.persistence, rtol=1e-3)
    assert_array_equal(scores.sel(model="damped") < 1.03 * expected.damped.values, True)
    assert_array_equal(scores.sel(model="auto") < 1.03 * expected.reference.values, True)
