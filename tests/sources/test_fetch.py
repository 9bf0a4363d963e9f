import json
import socket
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest
import xarray as xr
from filelock import FileLock
from numpy.testing import assert_allclose
from seas import dates
from services import FINAL, PRELIMINARY, Broken, days, edited, truth
from shell import run

import offing
from offing import InputError, ServiceError
from offing.sources.registry import PRODUCTS


@pytest.fixture
def fetch(services, tmp_path, monkeypatch):
    monkeypatch.setattr("offing.workflows.fetch.today", lambda: np.datetime64("2020-04-14"))

    def fetch(product="oisst", region="bohai", start="2020-01-01", end=None, **options):
        services.asked.clear()
        hosts = {"server": f"{services.url}/erddap", "ncei": f"{services.url}/ncei", "pause": 0}
        return offing.fetch(product, tmp_path, region, start, end, **hosts | options)

    return fetch


def assert_true(field, preliminary=False):
    assert_allclose(field, truth(field.time, field.lat, field.lon, preliminary), atol=1e-3)


def boxes(services):
    return [path for path in services.asked if ".nc?" in path]


def test_an_update_asks_only_for_what_is_new_and_makes_days_final(fetch, services, tmp_path):
    first = fetch()
    field = offing.open_field(tmp_path)
    assert (first.added, first.provisional, first.last, field.shape) == (
        101,
        10,
        "2020-04-10",
        (101, 16, 11),
    )
    assert_true(field[:-10])
    assert_true(field[-10:], preliminary=True)
    assert field.stream == "final and preliminary"
    assert services.agents == {f"offing/{offing.__version__} (sea surface forecasts; Python)"}

    assert fetch(end="2020-03-31").requests == 0
    services.held = {
        FINAL: days("2020-01-01", "2020-04-03"),
        PRELIMINARY: days("2020-03-20", "2020-04-12"),
    }
    second = fetch(region=None, start=None)
    assert (second.added, second.replaced, second.provisional) == (2, 3, 9)
    assert [path.split("[(")[1][:10] for path in boxes(services)] == ["2020-04-01", "2020-04-11"]
    assert_true(offing.open_field(tmp_path, end="2020-04-03"))


def test_fetch_then_forecast_is_the_whole_job(services, tmp_path):
    hosts = f"--server {services.url}/erddap --ncei {services.url}/ncei --pause 0"
    told = run(f"fetch oisst --region bohai --start 2020-01-01 --out {tmp_path} {hosts} --json")
    assert json.loads(told.stdout)["last"] == "2020-04-10"
    run(f"fetch depth --region bohai --out {tmp_path} {hosts}")
    run(f"forecast {tmp_path} --out {tmp_path}/run --depth {tmp_path}/depth.nc --min-depth 10")
    page = (tmp_path / "run/report.html").read_text()
    assert all(words in page for words in ("RE9P-PT57", "Amante", "final and preliminary"))
    assert "Days new: 0" in run(f"fetch oisst --out {tmp_path} {hosts}").stdout


def test_a_line_in_the_registry_adds_a_product_to_the_command(services, tmp_path, monkeypatch):
    monkeypatch.setitem(PRODUCTS, "harbour", "offing.sources.noaa_sla:NoaaSla")
    options = f"--region bohai --start 2020-03-30 --server {services.url}/erddap --pause 0"
    assert "Days new: 2" in run(f"fetch harbour {options} --out {tmp_path}").stdout
    assert "storms, harbour" in run(f"fetch harbor {options} --out {tmp_path}", 2).stderr


def test_days_that_erddap_lacks_come_from_ncei(fetch, services, tmp_path):
    services.held[FINAL] = np.setdiff1d(services.held[FINAL], days("2020-02-10", "2020-02-12"))
    services.ncei = {np.datetime64("2020-02-10"): False, np.datetime64("2020-02-11"): False}
    services.ncei[np.datetime64("2020-04-11")] = True
    assert fetch(start="2020-02-01").gaps == ["2020-02-12"]
    field = offing.open_field(tmp_path)
    assert field.sel(time="2020-02-12").isnull().all()
    assert_true(field.sel(time=slice("2020-02-01", "2020-02-11")))
    assert_true(field.sel(time=["2020-04-11"]), preliminary=True)


@pytest.mark.parametrize("stale_axis", [False, True])
def test_the_nearest_date_is_never_taken_for_the_one_asked(fetch, services, tmp_path, stale_axis):
    services.listed = {FINAL: services.held[FINAL]} if stale_axis else {}
    services.held[FINAL] = np.setdiff1d(services.held[FINAL], days("2020-03-06", "2020-03-15"))
    with pytest.raises(InputError, match=r"no data.* 2020-03-08 to 2020-03-12"):
        fetch(start="2020-03-08", end="2020-03-12")
    assert not list(tmp_path.glob("*.nc"))
    fetch(start="2020-03-04", end="2020-03-17")
    field = offing.open_field(tmp_path)
    assert list(field.notnull().any(["lat", "lon"])) == [True] * 2 + [False] * 10 + [True] * 2
    assert_true(field[[0, 1, 12, 13]])


@pytest.mark.parametrize("region", ["179,-179,0,1", "-1,1,0,1", "359,1,0,1", "-1,-179,0,0.2"])
def test_a_region_over_either_seam(fetch, tmp_path, region):
    fetch(region=region, end="2020-01-02")
    field = offing.open_field(tmp_path)
    assert field.lon[0] == float(region.split(",")[0]) + 0.125
    assert_allclose(np.diff(field.lon), 0.25)
    assert_true(field)


BAD_REPLIES = {
    "dropped": Broken,
    "cut": lambda body: body[:-8],
    "page": lambda body: b"<html>Maintenance</html>",
    "empty": lambda body: b"",
    "moved": edited(lambda reply: reply.assign_coords(longitude=reply.longitude + 1)),
    "kelvin": edited(lambda reply: reply.assign(sst=reply.sst.copy(data=reply.sst + 273))),
}


@pytest.mark.parametrize("fault", [404, 408, 413, 429, 500, 502, 503, *BAD_REPLIES])
def test_a_transient_failure_is_tried_again(fetch, services, tmp_path, fault):
    services.faults = [BAD_REPLIES.get(fault, fault)] * 2
    assert fetch(end="2020-01-20").added == 20
    assert not services.faults
    assert_true(offing.open_field(tmp_path))


@pytest.mark.parametrize(
    ("status", "tries", "cause"),
    [(400, 1, "Query error"), (403, 1, "blacklist"), (500, 6, "NullPointer")],
)
def test_a_lasting_failure_is_told_and_keeps_what_came(fetch, services, status, tries, cause):
    services.faults = [None] + [status] * 9
    with pytest.raises(ServiceError, match=cause):
        fetch()
    assert len(boxes(services)) == 1 + tries
    services.faults.clear()
    assert fetch().added == 101 - 30


def test_waits_grow(fetch, services, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    services.faults = [503] * 3
    fetch(end="2020-01-05", pause=2)
    assert [wait for wait in waits if wait > 2] == [4, 8, 16]
    assert sum(1 < wait <= 2 for wait in waits) == len(services.asked) - 1


@pytest.mark.parametrize("status", [408, 502])
def test_requests_shrink_to_what_a_server_can_answer(fetch, services, tmp_path, status):
    services.most_days, services.too_much = 9, status
    assert fetch("noaa-sla", end="2020-01-31").added == 31
    field = offing.open_field(tmp_path)
    assert (field.name, field.stream, len(boxes(services))) == ("sla", "near real time", 6)
    assert_true(100 * field)


def test_a_request_that_timed_out_is_repeated_only_once_it_cannot_be_split(fetch, services):
    services.most_days, services.too_much = 0, 408
    with pytest.raises(ServiceError, match="408"):
        fetch()
    assert list(Counter(boxes(services)).values()) == [1, 1, 1, 1, 2]


def test_depth_is_split_when_it_times_out(fetch, services, tmp_path):
    services.most_rows, services.too_much = 100, 408
    fetch("depth")
    relief = xr.load_dataset(tmp_path / "depth.nc")
    assert len(set(services.asked)) == len(services.asked) == 7
    assert_allclose(relief.altitude, -100 * relief.lat - relief.lon, atol=1)


MOSTLY_EMPTY = edited(lambda reply: reply.where(reply.latitude > 40))


def final_days(folder):
    return sum(int(xr.load_dataset(path).final.sum()) for path in folder.glob("oisst_*.nc"))


@pytest.mark.parametrize(
    ("end", "faults"),
    [("01-20", [MOSTLY_EMPTY]), ("02-10", [MOSTLY_EMPTY]), ("02-10", [None, MOSTLY_EMPTY])],
)
def test_a_mostly_empty_reply_is_asked_for_again(fetch, services, tmp_path, end, faults):
    services.faults = list(faults)
    fetched = fetch(end=f"2020-{end}")
    assert (fetched.replaced, fetched.provisional, final_days(tmp_path)) == (0, 0, fetched.added)
    assert_true(offing.open_field(tmp_path))


def test_a_map_that_stays_mostly_empty_is_not_final_until_repaired(
    fetch, services, tmp_path, caplog
):
    services.faults = [None, MOSTLY_EMPTY, MOSTLY_EMPTY]
    assert (fetch(end="2020-02-01").provisional, final_days(tmp_path)) == (2, 30)
    assert "2020-01-31 to 2020-02-01 lack part of the sea" in caplog.text
    services.faults = [MOSTLY_EMPTY]
    services.ncei = dict.fromkeys(days("2020-01-31", "2020-02-01"), False)
    assert (fetch(end="2020-02-01").replaced, final_days(tmp_path)) == (2, 32)
    assert_true(offing.open_field(tmp_path))


def test_a_region_that_is_mostly_land_is_final(fetch, services):
    services.faults = [MOSTLY_EMPTY] * 9
    assert fetch(end="2020-01-20").provisional == 0
    assert fetch(end="2020-01-20").requests == 0


def test_an_incomplete_map_that_an_earlier_release_stored_is_repaired(fetch, tmp_path):
    fetch(end="2020-01-20")
    month = xr.load_dataset(path := tmp_path / "oisst_2020-01.nc")
    month.sst[4, :12] = np.nan
    del month.attrs["maps"]
    month.to_netcdf(path)
    assert fetch(end="2020-01-20").replaced == 1
    assert_true(offing.open_field(tmp_path))


def test_an_axis_that_has_shrunk_is_read_again(fetch, services):
    services.listed = {FINAL: days("2020-01-01", "2020-04-05")}
    services.faults = [lambda body: services.listed.clear() or body]
    assert fetch(start="2020-03-01").provisional == 10


@pytest.mark.parametrize(
    "spoil",
    [lambda r: r.isel(time=[0]), lambda r: r.where(r.latitude > 40), lambda r: r.where(False)],
)
def test_a_shorter_or_emptier_reply_replaces_nothing(fetch, services, tmp_path, spoil):
    fetch(start="2020-03-30")
    services.held[FINAL] = days("2020-01-01", "2020-04-05")
    services.faults = [edited(spoil)]
    fetch(start=None)
    assert_true(offing.open_field(tmp_path, start="2020-04-02"), preliminary=True)
    assert fetch(start=None).provisional == 5


def test_with_erddap_down_ncei_serves_an_update_but_not_a_whole_record(fetch, services):
    services.down, services.ncei = 404, {np.datetime64("2020-04-12"): True}
    with pytest.raises(ServiceError, match="unknown datasetID"):
        fetch()
    assert fetch(start="2020-04-12").added == 1


def test_a_killed_fetch_resumes(fetch, services, tmp_path):
    reached, killed = threading.Event(), threading.Event()
    services.faults = [None, lambda body: reached.set() or (killed.wait(60) and b"")]
    command = (
        f"fetch oisst --region bohai --start 2020-01-01 --server {services.url}/erddap --pause 0"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "offing", *command.split(), f"--out={tmp_path}"]
    ) as process:
        assert reached.wait(60)
        process.kill()
    killed.set()
    assert len(offing.open_field(tmp_path)) == 30
    assert fetch(end="2020-02-10").added == 11
    assert_true(offing.open_field(tmp_path))


def test_a_damaged_month_is_fetched_again(fetch, tmp_path):
    fetch(end="2020-02-29")
    (tmp_path / "oisst_2020-02.nc").write_bytes(b"")
    assert fetch(end="2020-02-29").added == 29


def test_a_folder_is_not_mixed_or_shared_and_a_users_file_is_safe(fetch, tmp_path):
    fetch(end="2020-01-05")
    with pytest.raises(InputError, match=r"holds region 119\.25,122,37,41"):
        fetch(region="luzon")
    with pytest.raises(InputError, match="holds oisst"):
        fetch("noaa-sla")
    with (
        FileLock(tmp_path / ".offing-fetch.lock"),
        pytest.raises(InputError, match="Another fetch"),
    ):
        fetch()
    xr.Dataset({"mine": 1}).to_netcdf(tmp_path / "oisst_2020-02.nc")
    with pytest.raises(InputError, match="in the way"):
        fetch()
    assert "mine" in xr.load_dataset(tmp_path / "oisst_2020-02.nc")


def test_no_network_is_told_at_once_and_without_the_password(services, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        line = f"fetch oisst --region bohai --start 2020 --out {tmp_path}"
        result = run(f"{line} --server {host} --ncei {host}", status=1)
    assert "Cannot reach 127.0.0.1" in result.stderr
    assert "secret" not in result.output
    assert "try again" not in result.output


@pytest.mark.parametrize("region", ["bohai", "175,-175,10,20", "100,180,0,40"])
def test_depth(fetch, tmp_path, region):
    fetch(region=region, end="2020-01-01")
    fetch("depth", region)
    field = offing.open_field(tmp_path)
    depth = offing.open_depth(tmp_path / "depth.nc", field)
    assert_allclose(depth, (100 * field.lat + field.lon).where(field[0].notnull()), atol=1)
    assert fetch("depth", region).requests == 0


def test_storms(fetch, services, tmp_path):
    def track(storm, year, lon, fixes=4):
        return "".join(
            f"{storm},NA,{year}-03-0{day} 00:00:00,20,{lon},50, \n" for day in range(1, fixes + 1)
        )

    header, server = (
        "SID,NAME,ISO_TIME,LAT,LON,WMO_WIND,USA_WIND\n , , ,deg,deg,kts,kts\n",
        f"{services.url}/ibtracs",
    )
    services.tracks = (
        header + track("old", 1999, 120) + track("near", 2015, 120) + track("far", 2015, -60)
    )
    assert fetch("storms", "luzon", "2010", server=server).added == 4
    assert "since1980" in services.asked[0]
    services.tracks = header + track("new", 2020, 128, 2)
    for added in (2, 0):
        assert fetch("storms", None, None, server=server).added == added
        assert "last3years" in services.asked[0]
    storms = offing.read_storms(tmp_path / "storms.nc")
    assert storms.groupby("storm").size().to_dict() == {"near": 4, "new": 2}
    assert dates(storms.time)[0] == "2015-03-01"
    assert "Knapp" in storms.attrs["credit"]

    services.tracks, services.modified = header + track("renamed", 2020, 128.4, 3), "later"
    assert fetch("storms", None, None, server=server).added == 1
    held = xr.load_dataset(tmp_path / "storms.nc")
    assert held.storm.to_series().value_counts().to_dict() == {"near": 4, "renamed": 3}

    # An earlier release stored such a storm twice, and mixed the agencies' winds.
    twice = xr.concat([held, held.isel(fix=[-1]).assign(storm=("fix", ["new"]))], "fix")
    del twice.attrs["winds"]
    twice.drop_encoding().to_netcdf(tmp_path / "storms.nc")
    fetch("storms", None, None, server=server)
    assert "since1980" in services.asked[0]
    assert set(offing.read_storms(tmp_path / "storms.nc").storm) == {"near", "renamed"}


def test_an_update_with_every_server_down_fails(fetch, services):
    fetch(end="2020-02-01")
    services.down = 503
    with pytest.raises(ServiceError, match="503"):
        fetch(end="2020-02-10")
