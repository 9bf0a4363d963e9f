"""Drifters in currents whose paths are known exactly, and beside SciPy's integrator."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.interpolate import RegularGridInterpolator
from seas import maps, saved
from shell import run

import offing
from offing.diagnostics.ellipses import Ellipses

KM = 111.195
G_OVER_F = 9.81 / (2 * 7.2921e-5 * np.sin(np.deg2rad(40)))


def level(heights, lat, lon, days):
    return maps(
        np.broadcast_to(heights, (days, lat.size, lon.size)),
        lat=lat,
        lon=lon,
        name="adt",
        units="m",
    )


def eastward(lon=None, days=12):
    """A current of about 0.2 m/s."""
    lat, lon = np.arange(39, 41.1, 0.25), np.arange(10, 12.1, 0.25) if lon is None else lon
    return level(0.05 - 0.2 / G_OVER_F * 1000 * KM * (lat[:, None] - 40), lat, lon, days).copy()


def test_an_orbit_in_a_steady_eddy_keeps_its_radius_and_its_period():
    lat, lon = np.arange(39, 41, 0.02), np.arange(9, 11, 0.02)
    east, north = KM * (lon - 10) * np.cos(np.deg2rad(40)), KM * (lat[:, None] - 40)
    eddy = level(0.1 * np.exp(-(east**2 + north**2) / (2 * 40**2)), lat, lon, 21)
    track = offing.drift(eddy, {"A": (40 + 20 / KM, 10)})
    position = KM * ((track.lon - 10) * np.cos(np.deg2rad(40)) + 1j * (track.lat - 40)).to_numpy()
    turning = G_OVER_F * 0.1 / 40_000**2 * np.exp(-1 / 8) * 86_400  # clockwise, in radians a day
    assert_allclose(np.abs(position), 20, rtol=0.003)
    assert_allclose(np.unwrap(np.angle(position))[-1], np.pi / 2 - 20 * turning, atol=0.06)


def test_it_agrees_with_scipy_in_changing_currents_and_bridges_a_missing_day():
    lat, lon, day = np.arange(36, 44, 0.25), np.arange(6, 14, 0.25), np.arange(8)[:, None, None]
    field = level(
        0.3 + 0.3 * np.sin(2 * lat[:, None]) * np.cos(1.5 * lon + day / 4), lat, lon, 8
    ).copy()
    flow, start = offing.geostrophic_currents(field), (40.3, 10.1)
    field[3], days = np.nan, [0, 1, 2, 4, 5, 6, 7]
    u, v = (
        RegularGridInterpolator(
            (days, field.lat, field.lon), flow[k].values[days], bounds_error=False, fill_value=None
        )
        for k in "uv"
    )

    def rate(t, at):
        return np.array([v([t, *at])[0], u([t, *at])[0] / np.cos(np.deg2rad(at[0]))]) * 86.4 / KM

    exact = solve_ivp(rate, (0, 7), start, t_eval=range(8), rtol=1e-7, atol=1e-7).y
    track = offing.drift(field, {"A": start})
    assert np.ptp(exact, axis=1).max() > 0.1
    assert_allclose(track[["lat", "lon"]].T, exact, atol=0.004)


def test_drifters_stop_at_the_coast_or_the_edge_and_go_round_the_globe():
    field = eastward()
    field[:, :4, 5:] = np.nan
    ends = offing.drift(field, {"A": (39.5, 10.5), "B": (40.5, 10.5)}).groupby("name").last()
    assert list(ends.state) == ["stranded", "left the maps"]
    assert 11 < ends.lon["A"] < 11.125 and 12 < ends.lon["B"] < 12.125
    track = offing.drift(
        eastward(np.arange(-179.5, 180)), {"A": (40, 179)}, start="2020-01-02", days=10
    )
    assert_allclose(
        track.lon - 179, np.arange(11) * 0.2 * 86.4 / KM / np.cos(np.deg2rad(40)), atol=1e-3
    )


@pytest.mark.parametrize(
    ("change", "start", "cause"),
    [
        (lambda field: field.rename("sla"), (40, 11), "no mean flow"),
        (lambda field: field, (11, 40), "outside the maps"),
        (lambda field: field.where(field.lon != 11), (40, 11), "on land"),
        (
            lambda field: (field + 15).rename("sst").assign_attrs(units="degC"),
            (40, 11),
            "sea level",
        ),
    ],
)
def test_what_cannot_drift_is_refused(change, start, cause):
    with pytest.raises(offing.InputError, match=cause):
        offing.drift(change(eastward()), {"A": start})


def test_an_ellipse_holds_nine_tenths_of_new_positions():
    km = np.random.default_rng(0).multivariate_normal([0, 0], [[9, 5], [5, 4]], (101, 2000))
    lat, lon = 40 + km[..., 1] / KM, 180 + km[..., 0] / KM / np.cos(np.deg2rad(40))
    ellipses = Ellipses.around(lat[1:], lon[1:], 0)
    inside = shapely.contains_xy(ellipses.polygons(), lon[0], lat[0])
    assert_allclose([inside.mean(), (ellipses.radii(lat[0], lon[0]) <= 1).mean()], 0.9, atol=0.025)
    assert_allclose(np.median(ellipses.bearing), 90 - np.rad2deg(np.arctan(2)) / 2, atol=1)


def test_the_commands_give_cones_and_eddy_futures_that_are_tested(tmp_path):
    field = offing.simulate_sea(days=150, shape=(28, 28)).sla.rename("adt").drop_attrs()
    path = saved(field.assign_attrs(units="m"), tmp_path / "adt.nc")
    at = f"{float(field.lat[10])},{float(field.lon[12])}"
    run(f"forecast {path} --days 5 --outlook eddies,drift --site S={at} --out {tmp_path}/run")
    scores = pd.read_csv(tmp_path / "run/outlook_scores.csv").groupby("outlook")
    assert 0.75 < scores.coverage.mean()["drift"] < 0.99 and scores.skill.first()["drift"] > 0
    futures, eddies = (
        pd.read_csv(tmp_path / f"run/{name}.csv") for name in ("eddy_outlook", "eddies")
    )
    both = futures.query("lead == 1").merge(eddies.query("lead == 1"), on="track")
    assert len(both) and np.abs(both.lat_x - both.lat_y).max() < 0.1
    assert (futures.groupby("track").probability_surviving.diff().dropna() <= 0).all()

    site = pd.read_csv(tmp_path / "run/sites.csv")
    flow = xr.load_dataset(tmp_path / "run/currents.nc").isel(issued=0, lat=10, lon=12)
    assert_allclose(
        site.current_speed * np.sin(np.deg2rad(site.current_towards)), flow.u, atol=1e-4
    )
    assert (site.current_speed_lower < site.current_speed_upper).all() and site.eddy_km.gt(0).all()

    result = run(f"drift {tmp_path}/run {path} --from '=Buoy={at}' --out {tmp_path}/drift")
    assert "Wind, waves and tides are left out" in result.stdout
    track = pd.read_csv(tmp_path / "drift/drift.csv")
    assert list(track.lead) == list(range(6)) and set(track.name) == {"'=Buoy"}
    assert track.cone_major_km[1:].is_monotonic_increasing
    features = json.loads((tmp_path / "drift/drift.geojson").read_text())["features"]
    assert [each["geometry"]["type"] for each in features] == ["LineString"] + ["Polygon"] * 5
    assert xr.load_dataset(tmp_path / "drift/daily_currents.nc").u.dims == ("time", "lat", "lon")
