import json
import logging
from urllib.parse import parse_qsl

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import maps

import offing


@pytest.fixture
def fetch(services, tmp_path, monkeypatch):
    monkeypatch.setattr("offing.workflows.fetch.today", lambda: services.today)

    def fetch(region="175,-175,10,12", start="2019-06-01", pause=0):
        services.asked.clear()
        return offing.fetch("weather", tmp_path, region, start, server=services.url, pause=pause)

    return fetch


def query_of(path):
    return dict(parse_qsl(path.split("?")[1]))


def test_the_past_and_an_archive_of_forecasts_grow_by_the_day(fetch, services, tmp_path):
    first = fetch()
    assert (first.last, first.provisional) == ("2020-04-13", 4)
    for query in map(query_of, services.asked):
        assert np.ptp(np.float32(query["longitude"].split(","))) > 350  # across the dateline
        assert query["elevation"] == "0,0,0,0,0" and query["models"] in ("era5", "ecmwf_ifs025")
    services.today += np.timedelta64(1, "D")
    assert fetch(None, None).added == 1
    assert "start_date=2020-04-10" in services.asked[0]
    past = xr.load_dataset(tmp_path / "weather.nc")
    assert_allclose(past.air_temperature[:, 0], past.time.dt.day + 11.5 + 100 * (1 - past.final))
    assert_allclose(past.eastward_wind, 5, atol=1e-4)

    runs = xr.load_dataset(tmp_path / "weather_forecasts.nc").air_temperature[..., 0]
    assert_allclose(runs.sel(lead=[-2, 0, 2]), 111.5 + np.array([[12, 14, 16], [13, 15, 17]]))
    weather = offing.open_weather(tmp_path, maps([1.0], lon=[176, 184]))
    assert "final" not in weather and "Open-Meteo" in weather.credit
    assert weather.wind_speed_forecast.dims == ("issued", "lead", "point")


def test_an_archived_forecast_counts_as_issued_after_its_last_run(fetch, services, tmp_path):
    services.today = np.datetime64("2024-02-20")
    fetch(start="2024-01-01")
    runs = xr.load_dataset(tmp_path / "weather_forecasts.nc").air_temperature[..., 0]
    assert list(runs.issued.dt.day) == [*range(1, 14), 20]
    assert_allclose(runs.sel(issued="2024-02-05", lead=range(7)), 16.5 + 1000 + 1001 * np.arange(7))
    assert fetch(None, None).requests == 1  # for the newest days of ERA5

    services.today += np.timedelta64(10, "D")  # the days that no fetch kept are filled in
    fetch(None, None)
    later = xr.load_dataset(tmp_path / "weather_forecasts.nc").air_temperature[..., 0]
    assert list(later.issued.dt.day) == [*range(1, 24), 1]
    xr.testing.assert_equal(later.sel(issued=runs.issued), runs)


def test_the_points_lie_at_sea_and_cover_the_region(fetch, services):
    fetch("california-current", "2020-04-01")
    query = query_of(services.asked[0])
    lat, lon = (np.float32(query[axis].split(",")) for axis in ("latitude", "longitude"))
    coast = np.interp(lat, [30, 34, 34.5, 38, 40.4, 49], [-116, -118, -120.4, -122.6, -124, -122])
    assert lat.size >= 15 and (lon < coast).all() and np.ptp(lat) > 14


def test_a_download_of_format_1_goes_on_with_its_own_points(fetch, services, tmp_path, caplog):
    names = ["air_temperature", "wind_speed", "eastward_wind", "northward_wind", "solar_flux"]
    grid = maps([5.0] * 3, "2020-04-01", lat=[34.8, 44.4], lon=[-126.75, -120.25]).drop_attrs()
    attrs = {
        "offing_output": "set of weather",
        "region": "-130,-117,30,49.25",
        "start": "2020-04-01",
    }
    units = dict(zip(names, ["degC", *["m s-1"] * 3, "W m-2"], strict=True))
    old = xr.Dataset({name: grid.assign_attrs(units=units[name]) for name in names}, attrs=attrs)
    old = old.assign(final=("time", [1] * 3))
    old.to_netcdf(tmp_path / "weather.nc")
    sea = maps([1.0], lat=[34, 35], lon=[-127, -126])
    assert_allclose(offing.open_weather(tmp_path, sea).air_temperature, 5)
    fetch(None, None)
    query = query_of(services.asked[-1])
    assert query["latitude"] == "34.800,34.800,44.400,44.400" and "elevation" not in query
    assert "lie on land" in caplog.text
    air = offing.open_weather(tmp_path, sea).air_temperature.sel(time=slice("2020-04-01", None))
    assert_allclose(air[:4, 0], [5, 5, 5, 15.5])


def test_it_keeps_to_the_limit_and_waits_out_a_refusal(fetch, services, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(waits))
    limit = {"error": True, "reason": "Minutely API request limit exceeded."}
    services.faults = [None, (429, json.dumps(limit).encode()), (200, b'{"hourly": {}}')]
    fetch("luzon", "2019-01-01", pause=2)
    points = len(query_of(services.asked[0])["latitude"].split(","))
    calls = points * (4 / 10) * (365 / 14)  # four variables and a year
    assert 400 < calls / waits[1] * 60 < 600
    assert waits[2] + waits[3] == pytest.approx(61)


def test_a_key_that_the_archive_refuses_still_gets_the_forecast(fetch, services, tmp_path, caplog):
    services.faults = [(403, b'{"error":true,"reason":"This API needs another plan."}')]
    fetched = fetch()
    assert (fetched.requests, fetched.added, fetched.provisional) == (2, 14, 14)
    assert (tmp_path / "weather_forecasts.nc").exists()
    assert "Professional plan" in caplog.text


def test_a_spent_daily_limit_stops_it_and_keeps_what_came(fetch, services, caplog):
    caplog.set_level(logging.DEBUG, "httpx")
    services.faults = [None, (429, b'{"error":true,"reason":"Daily API request limit exceeded."}')]
    with pytest.raises(offing.ServiceError, match="Daily"):
        fetch()
    assert "latitude" not in caplog.text
    assert fetch().added == 104
