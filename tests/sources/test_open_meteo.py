import json
import logging

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import maps

import offing
from offing.io.ancillary.weather_files import open_weather


@pytest.fixture
def fetch(services, tmp_path, monkeypatch):
    monkeypatch.setattr("offing.workflows.fetch.today", lambda: services.today)

    def fetch(region="175,-175,10,12", start="2019-06-01", pause=0):
        services.asked.clear()
        return offing.fetch("weather", tmp_path, region, start, server=services.url, pause=pause)

    return fetch


def test_the_past_and_an_archive_of_forecasts_grow_by_the_day(fetch, services, tmp_path):
    first = fetch()
    assert (first.last, first.provisional) == ("2020-04-13", 4)
    assert all("longitude=177.500,-177.500" in path for path in services.asked)
    services.today += 1
    assert fetch(None, None).added == 1
    assert "start_date=2020-04-10" in services.asked[0]
    past = xr.load_dataset(tmp_path / "weather.nc")
    assert_allclose(past.air_temperature[:, 0, 0], past.time.dt.day + 11.5 + 100 * (1 - past.final))
    assert_allclose(past.eastward_wind, 5, atol=1e-4)

    weather = open_weather(tmp_path, maps([1.0], lon=[176, 184]))
    assert "final" not in weather.names
    assert "Open-Meteo" in weather.attrs["credit"]
    sea = np.datetime64("2020-04-12")
    values, leads = weather.live_on(sea).forecast_on(np.array([sea]), 5)
    assert_allclose(
        values[0, weather.names.index("air_temperature"), :, 0], 111.5 + np.arange(13, 18)
    )
    assert list(leads[:, 0]) == [-2, -1, 0, 1, 2]


def test_it_keeps_to_the_limit_and_waits_out_a_refusal(fetch, services, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(waits))
    limit = {"error": True, "reason": "Minutely API request limit exceeded."}
    services.faults = [None, (429, json.dumps(limit).encode()), (200, b'{"hourly": {}}')]
    fetch("luzon", "2019-01-01", pause=2)
    calls = 4 * (4 / 10) * (365 / 14)  # four points, four variables and a year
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
