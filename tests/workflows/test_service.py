"""A daily service against stand-in servers, with preliminary maps, late days, outages and kills."""

import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, fading_noise, maps, saved
from services import DAY, FINAL, PRELIMINARY, days
from shell import run

import offing

START, FIRST = np.datetime64("2014-06-01"), np.datetime64("2016-06-01")
REGION, SITE = "-69.5,-68.5,42.5,43.25", {"lat": 42.875, "lon": -69.125}


@pytest.fixture(scope="module")
def record():
    """The real record of the Gulf of Maine if it is at hand, and otherwise a made-up one."""
    if (path := SHARED / "data/sst/us_northeast_shelf.nc").exists():
        return offing.open_field(path, region=REGION, start=START, end="2016-12-31")
    dates = pd.date_range(START, "2016-12-31")
    season = 11 - 7 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 45) / 365)[:, None, None]
    axes = {"lat": 42.625 + np.arange(3) / 4, "lon": -69.375 + np.arange(4) / 4}
    noise = 0.3 * fading_noise(dates.size, (1, 1)) + 0.1 * fading_noise(dates.size, (3, 4), seed=1)
    return offing.as_field(maps(season + noise, time=dates, **axes))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.startswith(".")}


class Killed(BaseException):
    pass


def independent_scores(folder, truth):
    """By lead: the RMSE, the coverage and the count over the region, and the RMSE at the site."""
    rows = []
    for path in folder.glob("forecasts/*/forecast.nc"):
        forecast = xr.load_dataset(path).squeeze("issued")
        true = truth.reindex(time=forecast.valid.values).values
        inside = (forecast.lower <= true) & (true <= forecast.upper)
        rows.append(
            xr.Dataset({"error": forecast.sst - true, "inside": inside})
            .to_dataframe()
            .reset_index()
        )
    table = pd.concat(rows).dropna(subset="error")
    table = table.assign(weight=np.cos(np.deg2rad(table.lat)), squared=table.error**2)
    sums = (
        table[["squared", "inside"]]
        .mul(table.weight, axis=0)
        .assign(weight=table.weight)
        .groupby(table.lead)
        .sum()
    )
    at_site = (
        table[(table.lat == SITE["lat"]) & (table.lon == SITE["lon"])]
        .groupby("lead")
        .squared.mean()
    )
    return (
        (sums.squared / sums.weight) ** 0.5,
        sums.inside / sums.weight,
        table.groupby("lead").size(),
        at_site**0.5,
    )


def test_sixty_mornings(record, services, tmp_path, monkeypatch):
    def served(dates, lat, lon, preliminary):
        return record.sel(time=dates.astype("M8[D]"), lat=lat, lon=lon).values + 0.2 * preliminary

    services.truth, folder, random = served, tmp_path / "maine", np.random.default_rng(0)
    monkeypatch.setenv("OFFING_NOTIFY", f"json://127.0.0.1:{services.server_port}/SECRET")
    limit = round(float(record.sel(time=FIRST + 25 * DAY, **SITE)))
    mirrors = f"--server {services.url}/erddap --ncei {services.url}/ncei --pause 0"
    run(
        f"init {folder} --region={REGION} --start {START} --site Casco={SITE['lat']},{SITE['lon']} "
        f"--days 4 --above {limit} --below {limit} --retrain-days 40 --no-fetch-weather {mirrors}"
    )
    kept, real_replace = {}, os.replace
    for number, today in enumerate(days(FIRST, FIRST + 59 * DAY)):
        newest = today - {7: 2, 8: 3, 30: 2}.get(number, 1) * DAY
        services.held[FINAL] = days(START, today - 14 * DAY)
        services.held[PRELIMINARY] = days(today - 20 * DAY, newest)
        services.down, services.refuses_posts = 503 * (number in (12, 13)), 20 <= number < 34
        line = f"run {folder} --as-of {today}"
        command = [sys.executable, "-m", "offing", *line.split()]
        if number in (16, 17, 18):  # nobody ran it
            continue
        if number == 25:
            pair = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
            assert [process.wait() for process in pair] == [0, 0]
        elif number == 40:  # killed outright, while it writes the forecast
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None and not any(folder.glob(".offing-*/2016*")):
                    time.sleep(0.002)
                process.kill()
            continue
        elif number % 4 == 1:  # stopped just before one of its files is put in place
            countdown = iter(range(random.integers(14), -1, -1))

            def replace(*paths, countdown=countdown):
                if not next(countdown, 0):
                    raise Killed
                real_replace(*paths)

            with monkeypatch.context() as patch, pytest.raises(Killed):
                patch.setattr(os, "replace", replace)
                run(line)
                raise Killed
        else:
            run(line)
            entry = Path(json.loads((folder / "alerts.json").read_text())["through"])
            assert pd.read_csv(folder / entry / "sites.csv").valid.max() == str(today + 4 * DAY)
        now = contents(folder / "forecasts")
        assert now.items() >= kept.items()
        kept = now

    before = contents(folder)
    assert "stored already" in run(line).stdout and contents(folder) == before
    assert not any(b"SECRET" in content for content in before.values())
    issued = sorted(path.name for path in (folder / "forecasts").iterdir())
    assert issued == list(map(str, days(FIRST - DAY, today - DAY)))
    made = [
        json.loads((folder / "forecasts" / day / "made_from.json").read_text()) for day in issued
    ]
    assert all(each["training_end"] <= each["issued"] for each in made)
    assert len({each["training_end"] for each in made}) == 2
    assert made[17]["late"] and not made[-1]["late"] and len(made[-1]["provisional_maps"]) == 13

    scores = pd.read_csv(folder / "verification.csv").fillna({"site": ""})
    region, site = (
        scores[(scores.model == "auto") & (scores.site == name)] for name in ("", "Casco")
    )
    expected = independent_scores(folder, offing.open_field(folder / "data"))
    for ours, theirs in zip(
        (region.rmse, region.coverage, region.n, site.rmse), expected, strict=True
    ):
        assert_allclose(ours, theirs, 1e-5)
    run(f"verify {folder} --truth {folder}/data --out {tmp_path}/again")
    for name in ("verification.csv", "verification_events.csv"):
        pd.testing.assert_frame_equal(
            *(pd.read_csv(own / name) for own in (folder, tmp_path / "again")), rtol=1e-4
        )

    changes = json.loads((folder / "alerts.json").read_text())["changes"]
    assert [message.split()[0].lower() for message in services.posted] == [
        each["state"] for each in changes
    ]
    assert {"new", "ended"} <= {each["state"] for each in changes} and len(changes) < 15
    page = (folder / "index.html").read_text()
    assert all(
        text in page for text in ("The live record", "Since the last", f"forecasts/{issued[0]}/")
    )


@pytest.fixture
def own(record, tmp_path):
    """A service on the user's own file."""
    path = saved(record, tmp_path / "sst.nc")
    run(
        f"init {tmp_path}/own --input {path} --site Casco={SITE['lat']},{SITE['lon']} "
        "--days 2 --model damped --above 12"
    )
    return tmp_path / "own"


def test_bad_maps_widen_the_intervals_and_bring_a_caution(own, record):
    noise = 1.5 * np.random.default_rng(0).standard_normal(len(record)) * (record.time >= FIRST)
    saved(record + noise.values[:, None, None].astype("f4"), own.parent / "sst.nc")
    run(f"run {own} --as-of {FIRST}")
    result = json.loads(run(f"run {own} --as-of {FIRST + 24 * DAY} --json").stdout)
    result = json.loads(run(f"run {own} --as-of {FIRST + 25 * DAY} --json").stdout)
    assert any("clearly worse than the backtest" in caution for caution in result["cautions"])
    assert (
        json.loads(xr.load_dataset(own / result["stored"][0] / "forecast.nc").live_widening)[0]
        > 1.3
    )

    sites = pd.concat(map(pd.read_csv, own.glob("forecasts/*/sites.csv")))
    sites["true"] = (
        offing.open_field(own.parent / "sst.nc", end=FIRST + 24 * DAY)
        .sel(SITE)
        .to_series()
        .reindex(sites.valid.astype("M8[ns]"))
        .values
    )
    outcomes = (
        sites.groupby("issued")
        .filter(lambda rows: rows.true.notna().all())
        .groupby("issued")
        .max(numeric_only=True)
    )
    warned, came = outcomes.probability_above_12_any_day >= 0.5, outcomes.true > 12
    events = pd.read_csv(own / "verification_events.csv").iloc[0]
    assert [events.hits, events.misses, events.false_alarms] == [
        sum(warned & came),
        sum(~warned & came),
        sum(warned & ~came),
    ]


def test_a_replay_thinning_and_new_settings_keep_what_was_issued(own):
    run(f"run {own} --as-of {FIRST}")
    before = contents(own)
    run(f"run {own} --as-of {FIRST - 40 * DAY}")
    assert contents(own).items() >= before.items()
    assert xr.load_dataset(own / f"forecasts/{FIRST - 41 * DAY}/forecast.nc").training_end == str(
        FIRST - 41 * DAY
    )
    result = run(f"run {own} --as-of {FIRST + 8 * DAY} --keep-maps 1 --days 3")
    assert "Training a model" in result.stderr
    old = own / f"forecasts/{FIRST - 41 * DAY}"
    assert not any(old.glob("*.nc")) and (old / "sites.csv").exists()
    run(f"run {own} --as-of {FIRST + 9 * DAY} --days 3")
    assert pd.read_csv(own / "verification.csv").issue_dates[0] == 10


def test_it_goes_on_when_the_weather_or_a_station_is_down(services, tmp_path, monkeypatch):
    for module in ("fetch", "service.setup"):
        monkeypatch.setattr(f"offing.workflows.{module}.today", lambda: services.today)
    monkeypatch.setattr("offing.workflows.service.morning.real_today", lambda: services.today)
    mirrors = f"--server {services.url}/erddap --ncei {services.url}/ncei --pause 0"
    mirrors += f" --weather-server {services.url}"
    result = run(
        f"init {tmp_path} --site Buoy=42.346,-70.651 --sensor Buoy=ndbc:44013 "
        f"--start 2020 --days 3 {mirrors}"
    )
    assert "non-commercial" in result.stdout and "0 7 * * *" in result.stdout
    facts = json.loads(run(f"run {tmp_path} --json").stdout)
    assert {row["source"] for row in facts["sites"]} == {"sensor"} and facts["sites"][-1][
        "valid"
    ] == "2020-04-17"
    made = json.loads((tmp_path / "forecasts/2020-04-10/made_from.json").read_text())
    assert (made["weather_forecast"], made["sensors_until"]) == (
        "2020-04-14",
        {"Buoy": "2020-04-13"},
    )

    services.today, services.faults = services.today + DAY, [(403, b"")] * 9
    facts = json.loads(run(f"run {tmp_path} --json").stdout)
    assert facts["stored"] == ["updates/2020-04-10_for_2020-04-15"]
    assert any("weather could not be updated" in caution for caution in facts["cautions"])


def test_init_reads_the_settings_of_train_and_forecast_and_refuses_faults(tmp_path):
    (config := tmp_path / "farms.toml").write_text(
        'above = [18, 20]\n[train]\ndays = 6\nout = "m.nc"\n'
        '[forecast]\nload = "m.nc"\nalert = 0.3\n'
        '[forecast.site]\n"Fiji \\"1\\"" = [-17, 179.9]\nTonga = [-18, -179]\n'
    )
    run(f"init {tmp_path}/a --config {config} --product crw")
    settings = tomllib.loads((tmp_path / "a/offing.toml").read_text())
    assert (settings["days"], settings["alert"], settings["region"]) == (
        6,
        0.3,
        "179.5,181.4,-18.4,-16.6",
    )
    assert settings["site"]['Fiji "1"'] == [-17, 179.9]
    for line, cause in {
        f"init {tmp_path}/a --region bohai": "exists already",
        f"init {tmp_path}/b": "where to forecast",
        f"init {tmp_path}/b --region bohai --site A=120,38": "NAME=LAT,LON",
        f"init {tmp_path}/b --region bohai --site A=38,12": "outside the region",
        f"init {tmp_path}/b --region bohai --server https://me:key@127.0.0.1": "no key",
        f"run {tmp_path}/b": "offing init",
    }.items():
        assert cause in run(line, 2).stderr
    assert not (tmp_path / "b").exists()


def test_verify_scores_plain_forecasts_as_the_backtest_does(record, tmp_path):
    model = offing.fit(record.sel(time=slice(FIRST)), days=3)
    for day in days(FIRST + DAY, FIRST + 8 * DAY):
        model.forecast(record, day).to_netcdf(tmp_path / f"{day}.nc")
    truth = saved(record, tmp_path / "truth.nc")
    run(f"verify {tmp_path} --truth {truth} --out {tmp_path}/out")
    scores = pd.read_csv(tmp_path / "out/verification.csv").set_index(["model", "lead"])
    tested = offing.backtest(
        record.sel(time=slice(FIRST + 11 * DAY)), days=3, test_from=FIRST + DAY
    ).scores
    tested, columns = (
        tested.set_index(["model", "lead"]),
        ["rmse", "bias", "skill", "map_rmse", "n"],
    )
    assert_allclose(
        scores.loc[["auto", "persistence"], columns],
        tested.loc[["auto", "persistence"], columns],
        atol=2e-4,
    )
    assert_allclose(scores.crps["auto"], tested.crps["auto"], atol=1e-3)
    assert (
        "none of the days"
        in run(f"verify {tmp_path} --truth {truth} --end 2015 --out {tmp_path}/out", 2).stderr
    )
