"""DUACS through a stand-in for the toolbox, which has the real one's signature and exceptions."""

import inspect
import logging
import sys
import traceback
from functools import partial
from types import SimpleNamespace

import botocore.exceptions
import copernicusmarine
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import maps
from services import days, truth

import offing
from offing.io.ancillary.model_runs import read_runs

SECRET = "hunter2"


@pytest.fixture
def toolbox(monkeypatch, tmp_path):
    errors = {k: v for k, v in vars(copernicusmarine).items() if isinstance(v, type)}
    fake = SimpleNamespace(**errors, failures=[], bias=0.0, opened=[], updating={})
    fake.served = lambda maps: maps  # a chunk that its store refuses reads as missing values
    fake.held = {"my": days("2020-01-01", "2020-02-10"), "nrt": days("2020-02-01", "2020-03-01")}

    def open_dataset(**given):
        inspect.signature(copernicusmarine.open_dataset).bind(**given)
        fake.opened.append(given)
        if fake.failures:
            if (failure := fake.failures.pop()) is None:
                return None
            raise failure
        stream = "nrt" if "nrt" in given["dataset_id"].lower() else "my"
        start, end = (np.datetime64(given[f"{key}_datetime"]) for key in ("start", "end"))
        if given.get("raise_if_updating") and end > fake.updating.get(stream, end):
            raise copernicusmarine.DatasetUpdating("The dataset is currently being updated.")
        dates = fake.held[stream][(fake.held[stream] >= start) & (fake.held[stream] <= end)]
        if not dates.size:
            raise copernicusmarine.CoordinatesOutOfDatasetBounds("No overlap.")
        lat, lon = (
            np.arange(given[f"minimum_{axis}"] + 1 / 16, given[f"maximum_{axis}"], 1 / 8)
            for axis in ("latitude", "longitude")
        )
        coords = {"time": dates.astype("M8[ns]"), "latitude": lat, "longitude": lon}
        sla = truth(coords["time"], lat, lon) / 100 + fake.bias * (stream == "nrt")
        maps = {"sla": sla, "adt": sla + 0.01 * lat[:, None]}
        variables = {k: (list(coords), own, {"units": "m"}) for k, own in maps.items()}
        variables["analysed_sst"] = list(coords), 273.15 + 100 * sla, {"units": "kelvin"}
        variables = {k: variables[k] for k in given["variables"]}
        return fake.served(xr.Dataset(variables, coords))

    fake.open_dataset = open_dataset
    monkeypatch.setitem(sys.modules, "copernicusmarine", fake)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COPERNICUSMARINE_SERVICE_USERNAME", "someone")
    monkeypatch.setenv("COPERNICUSMARINE_SERVICE_PASSWORD", SECRET)
    return fake


def fetch(folder, region="120,121,20,21"):
    return offing.fetch("duacs", folder, region, "2020-01-01", pause=0)


@pytest.mark.parametrize("region", ["120,121,20,21", "179.5,-179.5,20,21"])
def test_delayed_time_is_joined_to_near_real_time_and_then_replaces_it(toolbox, tmp_path, region):
    assert fetch(tmp_path, region).provisional == 20
    toolbox.held = {"my": days("2020-01-01", "2020-02-15"), "nrt": days("2020-02-01", "2020-03-03")}
    toolbox.bias = 0.05
    again = fetch(tmp_path, region)
    assert (again.added, again.replaced) == (2, 5 + 7)
    field = offing.open_field(tmp_path)
    bias = (field - truth(field.time, field.lat, field.lon) / 100).mean(["lat", "lon"])
    assert_allclose(bias, [0] * 54 + [0.05] * 9, atol=1e-5)
    assert_allclose(field.mdt[:, 0], 0.01 * field.lat, atol=1e-5)
    assert field.stream == "delayed time and near real time"
    assert "Copernicus Marine Service" in field.credit
    assert not any(SECRET.encode() in path.read_bytes() for path in tmp_path.glob("*.nc"))


def test_ostia_comes_in_celsius_from_its_two_streams(toolbox, tmp_path):
    assert offing.fetch("ostia", tmp_path, "120,121,20,21", "2020-01-01", pause=0).provisional == 20
    field = offing.open_field(tmp_path)
    assert_allclose(field, truth(field.time, field.lat, field.lon), atol=1e-3)


def test_maps_are_opened_for_the_days_that_they_are_read_on(toolbox, tmp_path):
    fetch(tmp_path)
    read = [call for call in toolbox.opened if call.get("raise_if_updating")]
    spans = [(call["start_datetime"][:10], call["end_datetime"][:10]) for call in read]
    assert spans == [("2020-01-01", "2020-02-10"), ("2020-02-11", "2020-03-01")]


def without_a_quarter(maps, first="2020-01-10", last="2020-01-19"):
    lost = maps.time.isin(days(first, last)) & (maps.latitude > 20.5) & (maps.longitude > 120.5)
    return maps.where(~lost)


@pytest.mark.parametrize(
    ("served", "provisional"),
    [
        (without_a_quarter, 20 + 10),
        (lambda maps: maps.assign(adt=without_a_quarter(maps).adt), 20 + 10),
        (lambda maps: without_a_quarter(maps, "2020-01-01", "2020-02-10"), 20 + 41),
        (lambda maps: without_a_quarter(maps, "2020-02-12", "2020-02-14"), 20),
    ],
)
def test_a_map_that_lacks_a_chunk_is_fetched_again(toolbox, tmp_path, served, provisional):
    toolbox.served = served
    assert fetch(tmp_path).provisional == fetch(tmp_path).provisional == provisional
    toolbox.served = lambda maps: maps
    assert fetch(tmp_path).provisional == 20
    assert all(offing.open_field(tmp_path, var).notnull().all() for var in ("sla", "adt"))


def test_ice_that_grows_day_by_day_is_no_fault(toolbox, tmp_path):
    def served(maps):
        frozen = (maps.time - np.datetime64("2020-01-10")).dt.days.clip(max=25)
        return maps.where(
            xr.DataArray(np.arange(64).reshape(8, 8), dims=maps.sla.dims[1:]) >= frozen
        )

    toolbox.served = served
    assert fetch(tmp_path).provisional == 20


def test_cells_that_are_still_missing_days_later_are_ice(toolbox, tmp_path, monkeypatch):
    toolbox.served = without_a_quarter
    for today, provisional in (("03-02", 30), ("03-03", 30), ("03-04", 20), ("03-05", 20)):
        monkeypatch.setattr("offing.workflows.fetch.today", partial(np.datetime64, f"2020-{today}"))
        assert fetch(tmp_path).provisional == provisional


def test_days_that_are_being_reprocessed_wait(toolbox, tmp_path, caplog):
    toolbox.updating = {"my": np.datetime64("2020-02-05")}
    assert fetch(tmp_path).gaps == ["2020-02-05 to 2020-02-10"]
    assert "is reprocessing" in caplog.text
    toolbox.updating = {}
    assert fetch(tmp_path).added == 6


def test_what_the_toolbox_has_retried_for_minutes_is_not_tried_again(toolbox, tmp_path):
    toolbox.failures = [botocore.exceptions.EndpointConnectionError(endpoint_url="store")] * 9
    with pytest.raises(offing.ServiceError, match="EndpointConnectionError"):
        fetch(tmp_path)
    assert len(toolbox.opened) == 1


def test_the_older_names_of_the_credentials_are_taken(toolbox, tmp_path, monkeypatch):
    monkeypatch.delenv("COPERNICUSMARINE_SERVICE_PASSWORD")
    monkeypatch.setenv("COPERNICUS_MARINE_SERVICE_PASSWORD", SECRET)
    assert fetch(tmp_path).added == 61


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (copernicusmarine.InvalidUsernameOrPassword(SECRET), "password was refused"),
        (copernicusmarine.CouldNotConnectToAuthenticationSystem(), "Cannot reach"),
        (copernicusmarine.DatasetNotFound(SECRET), "--datasets"),
        (ValueError(f"https://someone:{SECRET}@host"), "failed with ValueError"),
        (None, "copernicusmarine login"),
    ],
)
def test_failures_are_named_without_credentials(toolbox, tmp_path, caplog, failure, cause):
    caplog.set_level(logging.DEBUG)
    toolbox.failures = [failure] * 9
    with pytest.raises((offing.InputError, offing.ServiceError), match=cause) as raised:
        fetch(tmp_path)
    assert SECRET not in caplog.text + "".join(traceback.format_exception(raised.value))


def test_no_credentials_or_no_toolbox_is_told_before_any_prompt(toolbox, tmp_path, monkeypatch):
    monkeypatch.delenv("COPERNICUSMARINE_SERVICE_PASSWORD")
    with pytest.raises(offing.InputError, match="copernicusmarine login"):
        fetch(tmp_path)
    monkeypatch.setitem(sys.modules, "copernicusmarine", None)
    with pytest.raises(offing.InputError, match=r"offing\[duacs\]"):
        fetch(tmp_path)


def test_each_days_ocean_forecast_is_kept_and_serves_as_guidance(toolbox, tmp_path, monkeypatch):
    fetch(tmp_path)
    field, asked = offing.open_field(tmp_path), []

    def open_dataset(**given):
        inspect.signature(copernicusmarine.open_dataset).bind(**given)
        asked.append(given)
        dates = days(given["start_datetime"][:10], given["end_datetime"][:10])
        lat, lon = np.arange(19.75, 21.3, 1 / 12), np.arange(119.75, 121.3, 1 / 12)
        heights = maps(
            np.tile(0.1 * len(asked), (dates.size, lat.size, lon.size)),
            lat=lat,
            lon=lon,
            name="zos",
            units="m",
            time=dates,
        )
        return toolbox.served(heights).to_dataset()

    def fetch_on(day):
        monkeypatch.setattr("offing.workflows.fetch.today", lambda: np.datetime64(day))
        return offing.fetch("guidance", tmp_path, pause=0)

    toolbox.open_dataset = open_dataset
    assert [fetch_on(day).added for day in ("2020-03-01", "2020-03-01", "2020-03-02")] == [1, 0, 1]
    assert [given["variables"] for given in asked] == [["zos"]] * 2
    runs = read_runs(tmp_path, field, 9, any_level=True)
    assert list(runs.leads) == list(range(-3, 10)) and "Copernicus" in runs.attrs["credit"]
    assert_allclose(runs.values[..., 5], np.broadcast_to([0.1, 0.2], (*field.shape[1:], 2)), 1e-5)
    xr.testing.assert_allclose(offing.open_field(tmp_path, last=5), field[-5:])

    toolbox.served = lambda maps: maps.where((maps.time < maps.time[-1]) | (maps.lat > 20.5))
    with pytest.raises(offing.ServiceError, match="lacked part of the sea"):
        fetch_on("2020-03-03")
    assert len(list(tmp_path.glob("guidance/*.nc"))) == 2
