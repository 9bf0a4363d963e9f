import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import dates, saved
from shell import run

import offing

QUICK = "--set steps=50 --set delay=3"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sea):
    folder = tmp_path_factory.mktemp("luzon")
    saved(sea.sla, folder / "sla.nc")
    floor = (300 * (sea.sla.lon - sea.sla.lon[0])).broadcast_like(sea.sla[0])  # 75 m a cell
    saved(floor.rename("depth").assign_attrs(units="m"), folder / "floor.nc")
    for month in (4, 5, 6, 7):
        fixes = [
            f"A{month},$^<b>,2020-0{month}-10 {hour}:00,31,{lon},90"
            for hour, lon in (("00", -41), (18, -46))
        ]
        (folder / f"storm{month}.csv").write_text(
            "\n".join(["SID,NAME,ISO_TIME,LAT,LON,USA_WIND", *fixes])
        )
    return folder


@pytest.fixture(autouse=True)
def _work_there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_shallow_cells_are_left_out(sea):
    summary = json.loads(run("inspect sla.nc --depth floor.nc --min-depth 400 --json").stdout)
    assert summary["sea_cells"] == sea.sla[0, :, 6:].count()
    assert "needs --depth" in run("inspect sla.nc --min-depth 200", status=2).stderr
    assert (
        "the deepest is 825 m"
        in run("inspect sla.nc --depth floor.nc --min-depth 900", status=2).stderr
    )


def test_eof(sea, folder):
    assert "5 modes hold" in run("eof sla.nc --modes 5 --unweighted --figures eof").stdout
    assert {path.stem for path in folder.glob("eof/*.svg")} == {"modes", "components", "variance"}
    expected = offing.find_eofs(sea.sla, 5, weighted=False)
    xr.testing.assert_allclose(xr.load_dataset("modes/eofs.nc"), expected)
    assert_allclose(xr.load_dataarray("modes/reconstruction.nc"), offing.reconstruct(expected))
    page = (folder / "modes/report.html").read_text("utf-8")
    assert page.count("<figure>") == 3 and "SIMULATED" in page


def test_the_experiment(folder, sea):
    storms = "--storms storm4.csv storm5.csv storm6.csv storm7.csv"
    result = run(f"reproduce luzon sla.nc --depth floor.nc {storms} {QUICK}")
    assert "of 4 storms" in result.stdout and "stays above 0.7" in result.stdout

    scores = pd.read_csv("paper/scores.csv")
    assert set(scores.model) == {"eof-ann", "auto", "persistence", "damped", "climatology"}
    table = scores[scores.variant == "no remainder"].pivot(
        index="lead", columns="modes", values="map_rmse"
    )
    assert list(table.index) == list(range(1, 31)) and list(table.columns) == [
        7,
        10,
        14,
        20,
        35,
        40,
    ]
    assert table.loc[1].is_monotonic_decreasing
    assert set(scores[scores.variant == "paper"].modes) == {35}
    assert scores.n[0] == scores.issue_dates[0] * sea.sla[0, :, 3:].count()  # deeper than 200 m

    page = (folder / "paper/report.html").read_text("utf-8")
    assert page.count("<figure>") == 6 and "from other data" in page and "0.9545" in page
    assert np.isfinite(pd.read_csv("paper/storm_scores.csv").ratio_low).all()


def test_the_experiment_on_a_record_too_short_for_most_of_it():
    assert (
        "unchecked at days 5–30"
        in run(f"reproduce luzon sla.nc --start 2020-07-18 {QUICK} --out short").stdout
    )


def test_storms_and_truth_stay_with_a_saved_model(folder):
    run("train sla.nc --days 3 --truth sla.nc --storms storm*.csv --out sea.model.nc")
    run("forecast sla.nc --load sea.model.nc --days 2 --out today")
    page = (folder / "today/report.html").read_text("utf-8")
    assert "The truth is from sla.nc" in page and "of 4 storms" in page
    assert list(pd.read_csv("today/storm_scores.csv").lead.unique()) == [1, 2]


def test_storms_that_never_came_near(folder):
    result = run("backtest sla.nc --end 2019 --storms storm4.csv --out calm")
    assert "None of the storms" in result.stdout and "no fix on the test days" in result.stderr
    run("train sla.nc --end 2019 --storms storm4.csv --out calm.model.nc")
    run("forecast sla.nc --load calm.model.nc --out calm_forecast")
    assert "None of the storms" in (folder / "calm_forecast/report.html").read_text("utf-8")


def test_event_panels_show_the_papers_dates_and_the_records_own(tmp_path):
    level = offing.simulate_sea(days=500, shape=(20, 20)).sla
    coords = {"time": pd.date_range(end="2016-09-30", periods=500)}
    coords |= {"lat": level.lat.values - 12, "lon": level.lon.values + 162}
    events = offing.reproduce_luzon(level.assign_coords(coords), tmp_path, steps=20, delay=2).events
    ring, summer, *found = events
    assert (ring.unseen, summer.unseen) == (False, True)
    assert dates(summer.observed.time) == ["2016-08-07", "2016-08-11", "2016-08-16", "2016-08-21"]
    assert list(summer.forecast.lead) == [1, 5, 10, 15]
    lon, lat = found[0].event.place
    assert found[0].observed[2].sel(lat=lat, lon=lon, method="nearest") > found[0].observed.mean()
    assert "no test of it" in (tmp_path / "report.html").read_text("utf-8")
