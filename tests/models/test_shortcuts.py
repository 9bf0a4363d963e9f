"""Each fast way of computing something agrees with the plain way."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from seas import fading_noise, maps
from threadpoolctl import threadpool_info

import offing
from offing.executor.parallel import one_blas_thread, thread_map
from offing.models.base.changes import measure_changes
from offing.models.base.history import History
from offing.models.base.prediction import predict_blocks
from offing.models.base.training_set import TrainingSet
from offing.models.ridge.model import Local
from offing.models.ridge.smoothing import SIGMAS, smoothed
from offing.models.ridge.thinning import Thinning
from offing.preprocessing.gaps import fill_gaps
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import span_sums, trailing_sums


def thinning_of(field):
    training = TrainingSet.of(Record.of(field), 3, 0)
    return Thinning.of(training.record.grid, measure_changes(training), training.record.has_map)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]


def broad_noise(days, shape, memory=0.9):
    return 15 + 5 * gaussian_filter(fading_noise(days, shape, memory), (0, 3, 3))


@pytest.mark.parametrize(
    "stops", [np.arange(1, 40), np.arange(700, 900, 3), np.array([5, 90, 899])]
)
def test_sums_over_spans_match_pandas(stops):
    series = np.random.default_rng(0).random((3, 900), np.float32)
    table = pd.DataFrame(series.T)
    for span, sums in zip(
        (30, 365), span_sums(series, stops, (30, 365)).swapaxes(0, 1), strict=True
    ):
        assert_allclose(sums.T, table.rolling(span, 1).sum().iloc[stops - 1], rtol=1e-5)
    for span, sums in zip((1, 8, 75), trailing_sums(series, (1, 8, 75), stops.size), strict=True):
        assert_allclose(sums.T, table.rolling(span).sum()[-stops.size :], rtol=1e-5)


def test_gaps_are_filled_as_pandas_fills_them():
    random = np.random.default_rng(0)
    values = random.random((40, 30), np.float32)
    values[random.random(values.shape) < 0.5] = values[7] = np.nan
    table = pd.DataFrame(values.T)
    held, interpolated = fill_gaps(values.copy(), np.isfinite(values), np.ones(30, bool))
    assert_array_equal(held.T, table.ffill().fillna(0))
    assert_allclose(interpolated.T, table.interpolate(limit_direction="both").fillna(0), atol=1e-6)


def test_smoothing_in_bands_matches_scipy_away_from_the_edges():
    random = np.random.default_rng(0)
    sea = random.random((70, 110)) > 0.2
    grid, day = Grid(np.arange(70.0), np.arange(110.0), sea), sea * random.random(sea.shape, "f4")
    wanted = grid.cells_in((slice(20, 60), slice(35, 105)))
    smooth = smoothed(day[sea][:, None], grid, wanted, 16)
    for index, sigma in enumerate(SIGMAS):
        options = {"mode": "constant", "radius": min(4 * sigma, 16)}
        total, weight = (gaussian_filter(each, sigma, **options) for each in (day, 1.0 * sea))
        assert_allclose(smooth[:, index, 0], (total / weight)[sea][wanted], atol=1e-5)


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("few_gaps", [0, 100])
def test_under_clouds_many_issue_days_give_what_each_gives_alone(step, few_gaps, monkeypatch):
    monkeypatch.setattr("offing.models.ridge.recent_maps.FEW_GAPS", few_gaps)
    values = broad_noise(300, (6, 7))
    values[np.random.default_rng(1).random(values.shape) < 0.4] = np.nan
    values[270:272] = values[180:280, 2, 3] = np.nan
    field = maps(values)
    training = TrainingSet.of(Record.of(field[:250]), 3, 0)
    model = Local().fit_tiles(training)[0]
    record = Record.of(field).with_climatology(training.record.climatology)
    ((issues, together),) = predict_blocks(
        model, History.of(record.anomalies), np.arange(255, 300, step), 3
    )
    for number, issue in enumerate(issues):
        past = History.of(
            Record.of(field[: issue + 1], record.grid)
            .with_climatology(record.climatology)
            .anomalies
        )
        ((_, alone),) = predict_blocks(model, past, np.array([issue]), 3)
        seen = past.observed[:, -1]
        assert_allclose(together[:, seen, number], alone[:, seen, 0], atol=1e-5)


def test_a_model_that_is_not_quick_keeps_the_threads_of_blas():
    class Counting:
        def fit(self, field, days):
            during.append(blas_threads())

        def predict(self, past, days):
            return np.repeat(past.values[-1:], days, axis=0)

    during, before = [], blas_threads()
    offing.backtest(maps(broad_noise(100, (2, 2))), Counting(), days=1)
    assert during == [before] * 2


def test_overlapping_limits_give_blas_its_threads_back():
    before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
    first.__enter__()
    with second:
        assert set(blas_threads()) == {1}
        first.__exit__(None, None, None)
    assert blas_threads() == before


@pytest.mark.parametrize("seed", range(4))
def test_missing_days_are_not_taken_for_a_leak(seed):
    values = broad_noise(300, (4, 5))
    values[:-1][np.random.default_rng(seed).random(299) < 0.3] = np.nan
    field = maps(values)
    assert np.isfinite(offing.fit(field, days=2).forecast(field)["sst"]).all()


def test_only_cells_that_resemble_their_neighbours_are_thinned():
    assert thinning_of(maps(15 + fading_noise(200, (12, 12)))).cells.size == 144
    thinning = thinning_of(maps(broad_noise(200, (21, 21))))
    assert thinning.cells.size < 0.3 * 21**2
    assert thinning.counts().sum() == 21**2
    rows, columns = np.indices((21, 21), float).reshape(2, -1)
    plane, inside = 2 * rows - columns, (abs(rows - 10) < 9) & (abs(columns - 10) < 9)
    assert_allclose(thinning.to_every_cell(plane[thinning.cells])[inside], plane[inside])


def test_thinned_cells_keep_what_differs_across_the_region(monkeypatch):
    memory = np.where(np.arange(16) < 8, 0.95, 0.3)
    field = maps(broad_noise(1500, (10, 16), memory))

    def rmse(**settings):
        return offing.backtest(field, "local", 1, **settings).by_lead.rmse[0, 0]

    assert thinning_of(field).cells.size < 80
    thinned, regional = rmse(), rmse(share=1e9)
    monkeypatch.setattr("offing.models.ridge.thinning.LEAST_CELLS", 1000)
    assert thinned < 1.005 * rmse() < 0.99 * regional


def test_a_region_pooled_from_patches_forecasts_as_well(monkeypatch):
    field = maps(broad_noise(1000, (48, 48)))

    def rmse():
        return offing.backtest(field, "local", 2, share=1e9).by_lead.rmse[0].to_numpy()

    from_cells = rmse()
    monkeypatch.setattr("offing.models.ridge.model.HUGE_CELLS", 0)
    monkeypatch.setattr("offing.models.ridge.model.HUGE_DAYS", 0)
    from_patches = rmse()
    assert (from_patches != from_cells).all()
    assert_allclose(from_patches, from_cells, rtol=0.005)


def test_threads_stop_at_an_error_and_then_work_again(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    started, finished = [], []

    def work(text):
        started.append(int(text))
        time.sleep(0.05)
        finished.append(int(text))

    with pytest.raises(ValueError, match="two"):
        thread_map(work, ["1", "two", "3", "4"])
    assert sorted(started) == sorted(finished)
    assert thread_map(int, "123") == [1, 2, 3]


def test_threads_work_in_a_forked_process():
    script = """
import multiprocessing
from offing.executor.parallel import thread_map
thread_map(int, "123")
with multiprocessing.get_context("fork").Pool(1) as forked:
    print(forked.apply_async(thread_map, (int, "456")).get(30))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[4, 5, 6]\n"


def test_days_are_thinned_only_in_a_long_smooth_record_with_nearly_every_map():
    values = gaussian_filter(fading_noise(7100, (2, 2)), (4, 0, 0))
    assert thinning_of(maps(15 + values)).day_step == 2
    assert thinning_of(maps(15 + values[:6900])).day_step == 1
    values[::2] = np.nan
    assert thinning_of(maps(15 + values)).day_step == 1
