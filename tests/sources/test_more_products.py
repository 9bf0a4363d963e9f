"""The fine temperature products, NDBC's stations, the size of a download, and `fetch --check`."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from services import CRW, MUR, days, edited, truth
from shell import run

import offing


@pytest.fixture
def fetch(services, tmp_path, monkeypatch):
    monkeypatch.setattr("offing.workflows.fetch.today", lambda: services.today)

    def fetch(product, region=None, start=None, **options):
        server = f"{services.url}/erddap"
        return offing.fetch(product, tmp_path, region, start, server=server, pause=0, **options)

    return fetch


@pytest.mark.parametrize(("product", "cells"), [("crw", (2, 4)), ("mur", (11, 21))])
def test_a_fine_grid_is_fetched_across_the_dateline(fetch, product, cells, tmp_path):
    fetch(product, "179.9,-179.9,10,10.1", "2020-03-20")
    field = offing.open_field(tmp_path)
    assert field.name == "sst" and field.shape == (12, *cells)
    assert_allclose(field, truth(field.time, field.lat, field.lon), atol=1e-4)


def test_murs_newest_days_are_fetched_again_once_they_are_settled(fetch, services):
    services.today = np.datetime64("2020-04-01")
    assert fetch("mur", "10,10.1,10,10.1", "2020-03-20").provisional == 5
    services.today = np.datetime64("2020-04-04")
    again = fetch("mur")
    assert (again.replaced, again.provisional) == (3, 2)


def test_a_station_is_kept_up_to_date_and_reads_as_a_series(fetch, services, tmp_path):
    assert fetch("ndbc", start="2019", station="44013").last == "2020-04-13"
    services.today = np.datetime64("2020-04-16")
    assert fetch("ndbc", station="44013").added == 2 and "time>=2020-02-29" in services.asked[-1]
    field = offing.open_field(tmp_path)
    assert_allclose(field[:, 0, 0], 10 + field.time.dt.day / 10, atol=1e-4)
    assert_allclose([field.lat[0], field.lon[0]], [42.346, -70.651])
    for station, cause in (("44099", "no water temperature"), ('44013"&x="', "Give --station")):
        with pytest.raises(offing.InputError, match=cause):
            fetch("ndbc", start="2020", station=station)


def test_a_very_large_download_is_refused_before_any_request(services, tmp_path):
    line = f"fetch mur --region bohai --start 1990 --out {tmp_path} --server {services.url}/erddap"
    assert "--yes" in run(line.replace("bohai", "luzon"), 2).stderr and not services.asked


def test_the_check_names_what_does_not_match(services, monkeypatch):
    monkeypatch.setattr(
        "offing.workflows.check_services.today", lambda: np.datetime64("2021-06-10")
    )
    services.held |= dict.fromkeys((CRW, MUR), days("2021-05-01", "2021-06-09"))
    line = f"--check --server {services.url}/erddap --pause 0 --json"
    assert json.loads(run(f"fetch mur {line}").stdout)[0]["result"] == "ok"
    services.faults = [edited(lambda reply: reply.assign_coords(longitude=reply.longitude + 0.02))]
    (check,) = json.loads(run(f"fetch crw {line}", 1).stdout)
    assert check["result"] == "failed" and "grid" in check["detail"]
