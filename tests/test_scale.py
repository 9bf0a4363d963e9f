"""Tiles, maps on disk and clusters give the same results as a whole field in memory."""

import gc
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from seas import fading_noise, maps
from shell import run

import offing
from offing.executor.disk import DiskMaps, is_in_memory
from offing.executor.tiles import split_region
from offing.io.files.gathering import Archive
from offing.io.grids.layout import Layout
from offing.preprocessing.record import Record

NETWORK = {"window": 6, "hidden": 8, "steps": 200}
SETTINGS = {
    "auto": {},
    "cnn-lstm": NETWORK | {"groups": 2},
    "cens": NETWORK | {"error_window": 5, "levels": 2},
    "convnet": {"steps": 5, "channels": 4},
    "eof-ann": {"modes": 3, "delay": 3, "steps": 100},
}


@pytest.fixture(scope="module")
def wide():
    """Wider than a halo, with gaps."""
    sea, random = offing.simulate_sea(1400, (5, 44)), np.random.default_rng(0)
    field = sea.sst.copy()
    field[random.random(len(field)) < 0.02] = field[1300:1304, :2, :20] = field[-1, 2, 30] = np.nan
    return field


@pytest.fixture
def shrink(monkeypatch):
    """Call it, and small inputs count as large from then on."""

    def limits():
        monkeypatch.setattr("offing.executor.limits.IN_MEMORY", 20_000)
        monkeypatch.setattr("offing.executor.disk.BLOCK_VALUES", 100_000)
        monkeypatch.setattr("offing.executor.tiles.TILE_CELLS", 60)
        monkeypatch.setattr("offing.executor.tiles.TILE_VALUES", 1)

    return limits


def assert_alike(first, second, tolerance=1e-3):
    xr.testing.assert_allclose(first, second, atol=tolerance, rtol=1e-3)


def whole_job(field, name, **options):
    model = offing.fit(field, name, 3, above=18, **SETTINGS[name], **options)
    return model, model.forecast(field, paths=2, weather=options.get("weather"))


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("sampled", [False, True], ids=["all cells", "sampled"])
def test_tiles_give_the_same_results_as_the_whole_grid(name, sampled, wide, shrink, monkeypatch):
    field = wide if name == "auto" else wide[-300:]
    if sampled:
        monkeypatch.setattr("offing.preprocessing.grid.ALL_POOLED", 50)
        monkeypatch.setattr("offing.preprocessing.grid.POOLED", 40)
        monkeypatch.setattr("offing.models.blend.COMPARED_CELLS", (30, 30))
        monkeypatch.setattr("offing.models.base.training_set.SAMPLED_VALUES", 1000)
    model, forecast = whole_job(field, name)
    shrink()
    assert len(split_region(Record.of(field))) > 2
    tiled, other = whole_job(field, name)
    assert_alike(other.drop_vars("paths"), forecast.drop_vars("paths"))
    assert_alike(other.paths, forecast.paths, 0.05)  # their errors are rounded to whole steps
    assert_alike(
        tiled.backtest.by_lead.drop_vars("baseline"), model.backtest.by_lead.drop_vars("baseline")
    )
    assert_alike(tiled.backtest.by_cell.rmse, model.backtest.by_cell.rmse)
    assert_alike(tiled.backtest.probabilities.brier, model.backtest.probabilities.brier)
    for label, learned in model.backtest.learned.items():
        assert_alike(tiled.backtest.learned[label], learned, 0.01)


def test_weather_a_second_truth_and_eddies_in_tiles(shrink):
    field = offing.simulate_sea(400, (14, 20)).sla
    wind = field.mean(["lat", "lon"]).diff("time").shift(time=-1).rename("wind").drop_attrs()
    options = {"weather": wind.to_dataset(), "hindsight": True, "truth": field[5:] + 0.01}
    whole = offing.backtest(field, days=3, **options)
    shrink()
    tiled = offing.backtest(field, days=3, **options)
    assert_allclose(tiled.scores.rmse, whole.scores.rmse, rtol=1e-3)
    assert whole.eddies.hits.any()
    assert_allclose(tiled.eddies.hits, whole.eddies.hits, atol=1)


def test_maps_on_disk_index_like_an_array(shrink):
    shrink()
    values = np.random.default_rng(0).random((300, 30, 40), np.float32)
    store = DiskMaps(values.shape, np.float32)
    store.write(values[:, :11]), store.write(values[:, 11:], row=11)
    lazy, folder = xr.Variable(("day", "y", "x"), store.lazy()).copy(), store.folder
    for key in np.s_[:, 7, -1, ::7, 250:10:-3, 5:5, [3, 200, 90]]:
        assert_array_equal(lazy[key].values, values[key])
    assert_array_equal(lazy[80:170, 4, 2:30:3].values, values[80:170, 4, 2:30:3])
    del store, lazy
    gc.collect()
    assert not folder.exists()


def test_a_large_input_reads_the_same_from_files_and_lazy_arrays(wide, shrink, tmp_path):
    for year, part in (wide + 273.15).assign_attrs(units="K").groupby("time.year"):
        part[:, ::-1].to_netcdf(tmp_path / f"{year}.nc")
    field = offing.open_field(tmp_path, start="2017-03-01")
    shrink()
    large = offing.open_field(tmp_path, start="2017-03-01")
    assert offing.inspect(large) == offing.inspect(field)
    assert not is_in_memory(large.variable) and is_in_memory(field.variable)
    assert large.attrs == field.attrs
    assert_array_equal(large, field)
    with xr.open_dataset(tmp_path / "2018.nc") as file:
        assert_array_equal(offing.as_field(file.sst), field.sel(time="2018"))
    assert_array_equal(offing.as_field(large[:, ::-1]), field)


@pytest.mark.parametrize("command", ["heatwaves", "currents", "eddies", "eof --modes 3"])
def test_large_results_are_the_same_and_are_zarr(command, shrink, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    field = offing.simulate_sea(500, (20, 24)).sla
    if command == "heatwaves":
        field = maps(15 + fading_noise(3700, (12, 4)), "2000")
    field.to_netcdf("sea.nc")
    run(f"{command} sea.nc --out small")
    shrink()
    run(f"{command} sea.nc --out large")
    for path in Path("small").glob("*.csv"):
        pd.testing.assert_frame_equal(
            pd.read_csv(path), pd.read_csv(f"large/{path.name}"), atol=1e-5
        )
    for path in Path("small").glob("*.nc"):
        stored = Path("large", path.name if path.name == "eofs.nc" else f"{path.stem}.zarr")
        assert_alike(xr.load_dataset(stored), xr.load_dataset(path), 0.01)
    run(f"{command} sea.nc --out small")
    assert sorted(os.listdir("small")) == sorted(os.listdir("large"))  # noqa: PTH208


@pytest.mark.parametrize("pattern", ["%Y%m.nc", "%m%Y.nc", "%y%m.nc"])
def test_a_daily_run_opens_only_the_last_files(pattern, tmp_path, monkeypatch):
    field = maps(15 + fading_noise(3000), "1995")
    for month, part in field.resample(time="MS"):
        part.to_netcdf(tmp_path / pd.Timestamp(month).strftime(pattern))
    opened, read = set(), Archive._read_file
    monkeypatch.setattr(Archive, "_read_file", lambda *args: opened.add(args[1]) or read(*args))
    assert_array_equal(offing.open_field(tmp_path, last=200), field[-200:].astype("f4"))
    assert len(opened) < 25 if pattern.startswith("%Y") else len(opened) == 99


@pytest.fixture
def workers():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    return lambda: Client(n_workers=2, **settings)


@pytest.mark.filterwarnings("ignore")  # Dask's own, about the worker that is killed
def test_a_cluster_gives_the_same_even_if_a_worker_dies(workers, wide, tmp_path):
    field = offing.simulate_sea(400, (10, 40)).sst
    _, forecast = whole_job(field, "auto")
    scores = offing.backtest(wide[-300:], ["local", "gbdt"], 2, trees=5).scores
    tuning = offing.tune(wide[:300], "local", 2, random_trials=2)
    with workers() as client:
        victim, done = next(iter(client.run(os.getpid).values())), threading.Event()

        def kill_when_busy():
            while not done.wait(0.02):
                if client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 15:
                    return os.kill(victim, signal.SIGKILL)
            return None

        killer = threading.Thread(target=kill_when_busy)
        killer.start()
        _, other = whole_job(field, "auto")
        done.set(), killer.join()
        assert victim not in client.run(os.getpid).values()
        assert_alike(other.drop_vars("paths"), forecast.drop_vars("paths"))
        compared = offing.backtest(wide[-300:], ["local", "gbdt"], 2, trees=5).scores
        assert_allclose(compared.rmse, scores.rmse, rtol=1e-3)
        assert offing.tune(wide[:300], "local", 2, random_trials=2).settings == tuning.settings
        field.to_netcdf(tmp_path / "sea.nc")
        address = client.scheduler.address
        run(f"forecast {tmp_path}/sea.nc --days 3 --out {tmp_path} --cluster {address}")
    assert_alike(xr.load_dataset(tmp_path / "forecast.nc").sst, forecast.sst)


@pytest.mark.filterwarnings("ignore")  # Dask's own, as it shuts down
def test_workers_read_and_clean_a_large_input_and_write_zarr(
    workers, shrink, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    field = offing.simulate_sea(500, (20, 24)).sla.copy()
    field[208, 3, 4] += 3  # a spike on the first day of a block
    field.to_netcdf("sea.nc")
    run("currents sea.nc --out small")
    shrink()

    def shrink_worker():
        from offing.executor import disk, limits

        limits.IN_MEMORY, disk.BLOCK_VALUES = 20_000, 100_000

    with workers() as client:
        client.run(shrink_worker)
        monkeypatch.setattr(Layout, "read", lambda *_: pytest.fail("The client read the maps."))
        run(f"currents sea.nc --out large --cluster {client.scheduler.address}")
    large = xr.load_dataset("large/currents.zarr")
    assert_alike(large, xr.load_dataset("small/currents.nc"), 1e-5)
    assert "spikes" in large.notices
