import json
import shutil

import pandas as pd
import pytest
import xarray as xr
from seas import saved
from shell import run

import offing

CAUTION = "The model lost to a free baseline."


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    folder = tmp_path_factory.mktemp("level")
    saved(offing.simulate_sea(days=100).sla, folder / "sla.nc")
    run(f"forecast {folder}/sla.nc --days 5 --out {folder}/run")
    return folder


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    saved(offing.simulate_sea(shape=(3, 4)).sst, folder / "sst.nc")
    run(f"forecast {folder}/sst.nc --days 5 --out {folder}/run")
    return folder


def test_a_sea_level_forecast_comes_with_eddies_and_currents(level):
    eddies = pd.read_csv(level / "run/eddies.csv")
    assert set(eddies.lead) == {0, 1, 2, 3, 4, 5}
    assert set(eddies.track[eddies.lead == 0]) & set(eddies.track[eddies.lead == 5])
    assert eddies.simulated.all()
    assert len(json.loads((level / "run/eddies.geojson").read_text())["features"]) == len(eddies)
    assert xr.load_dataset(level / "run/currents.nc").u.dims == ("issued", "lead", "lat", "lon")
    assert set(pd.read_csv(level / "run/eddy_scores.csv").model) == {"auto", "persistence"}
    assert "Eddies and currents" in (level / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("inputs", "days"), [("sla.nc", 100), ("run/forecast.nc", 5), ("sla.nc run/forecast.nc", 105)]
)
def test_eddies_and_currents_of_observed_maps_and_forecasts(level, inputs, days, tmp_path):
    files = " ".join(str(level / name) for name in inputs.split())
    for _ in range(2):
        told = json.loads(run(f"eddies {files} --out {tmp_path} --json").stdout)
    eddies = pd.read_csv(tmp_path / "eddies.csv", parse_dates=["time"])
    assert (eddies.time.max() - eddies.time.min()).days + 1 == days
    assert told["tracks"] == len(pd.read_csv(tmp_path / "tracks.csv"))
    assert "anomalies" in run(f"currents {files} --out {tmp_path}").stdout
    assert xr.load_dataset(tmp_path / "currents.nc").u[..., 0, 0].size == days


def with_caution(folder, target):
    """A copy of a folder's forecast, with a caution and with days 4 and 5 unchecked."""
    forecast = xr.load_dataset(folder / "run/forecast.nc")
    forecast.assign_coords(checked=forecast.lead < 4).assign_attrs(cautions=CAUTION).to_netcdf(
        target
    )
    return target


@pytest.mark.parametrize("observed", [True, False])
def test_eddies_keep_a_forecasts_cautions_and_unchecked_leads(level, observed, tmp_path):
    inputs = f"{level}/sla.nc --start 2020-09 " * observed + str(
        with_caution(level, tmp_path / "f.nc")
    )
    told = json.loads(run(f"eddies {inputs} --out {tmp_path} --json").stdout)
    page = (tmp_path / "report.html").read_text()
    assert CAUTION in told["cautions"] and CAUTION in page
    assert "2020-09-20 (unchecked)" in told["findings"][0] and '2020-09-20 (unchecked)"' in page
    eddies, tracks = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("eddies", "tracks"))
    assert list(eddies.checked) == list(eddies.lead < 4)
    assert list(tracks.checked) == list(tracks.end < "2020-09-19")
    first = "2020-09-01" if observed else "2020-09-16"
    assert f"{first} or earlier" in page and list(tracks.cut_at_start) == list(
        tracks.start == first
    )
    assert CAUTION in run(f"currents {inputs} --out {tmp_path}").stdout


def test_heatwaves_keep_a_forecasts_cautions_and_unchecked_leads(warm, tmp_path):
    told = run(
        f"heatwaves {warm}/sst.nc {with_caution(warm, tmp_path / 'f.nc')} --out {tmp_path}"
    ).stdout
    assert CAUTION in told and "unchecked" in told and told.count("SIMULATED") == 1
    assert CAUTION in (tmp_path / "report.html").read_text()
    events = pd.read_csv(tmp_path / "heatwaves.csv")
    assert list(events.checked) == list(events.end < "2020-09-19") and not events.checked.all()


def test_a_users_own_table_is_not_overwritten(level, tmp_path):
    (tmp_path / "eddies.csv").write_text("time,polarity,lat,lon\n")
    assert "in the way" in run(f"eddies {level}/sla.nc --out {tmp_path}", 2).stderr


def test_a_temperature_forecast_carries_on_the_planted_heatwave(warm):
    events = pd.read_csv(warm / "run/heatwaves.csv")
    assert set(events.end) == {"2020-09-20"}
    assert events.start.between("2020-07-20", "2020-08-20").all()
    maps = xr.load_dataset(warm / "run/heatwaves.nc")
    assert list(maps.lead) == [0, 1, 2, 3, 4, 5]
    assert maps.threshold.dims == maps.category.dims
    assert "in a marine heatwave" in (warm / "run/report.html").read_text()


def test_a_saved_model_finds_heatwaves_from_recent_days_alone(warm, tmp_path):
    run(f"train {warm}/sst.nc --days 5 --out {tmp_path}/m.nc")
    run(f"forecast {warm}/sst.nc --start 2020-05 --load {tmp_path}/m.nc --out {tmp_path}")
    assert (tmp_path / "heatwaves.csv").read_text() == (warm / "run/heatwaves.csv").read_text()


def test_the_heatwaves_command(warm, tmp_path):
    run(f"heatwaves {warm}/sst.nc {warm}/run/forecast.nc --baseline 2009-2018 --out {tmp_path}")
    assert pd.read_csv(tmp_path / "heatwaves.csv").end.max() == "2020-09-20"
    assert set(pd.read_csv(tmp_path / "heatwave_years.csv").baseline) == {"2009-2018"}
    assert "cold spell" in run(f"heatwaves {warm}/sst.nc --cold --out {tmp_path}").stdout
    assert (pd.read_csv(tmp_path / "cold_spells.csv").intensity_max < 0).all()
    assert not (tmp_path / "heatwaves.csv").exists()
    assert "observed record" in run(f"heatwaves {warm}/run/forecast.nc --out {tmp_path}", 2).stderr


def test_a_short_record_is_told_so(warm, tmp_path):
    short = f"{warm}/sst.nc --start 2020 --out {tmp_path}"
    assert "10 years" in run(f"heatwaves {short}", 2).stderr
    shutil.copytree(warm / "run", tmp_path, dirs_exist_ok=True)
    assert (tmp_path / "heatwaves.csv").exists()
    assert "No heatwaves are looked for" in run(f"forecast {short}").stderr
    assert not (tmp_path / "heatwaves.csv").exists()
