import contourpy
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from seas import SHARED, bump, needs_real_data, saved, sea_level

import offing
from offing.io.sphere import to_points

LAT, LON = np.linspace(30, 40, 41), np.linspace(0, 10, 41)
FACTS = ["lat", "lon", "amplitude_m", "radius_km", "speed_m_s"]


def with_island(level):
    level = level + np.zeros((41, 41))
    level[19:22, 19:22] = np.nan
    return sea_level(level, LAT, LON)


def rough_sea(seed, shape=(41, 41)):
    random = np.random.default_rng(seed)
    level = gaussian_filter(random.standard_normal(shape), 2, mode="wrap")
    return np.where(random.random(shape) < 0.01, np.nan, 0.6 * level)


def test_an_island_is_no_eddy(tmp_path):
    encoding = {"sla": {"_FillValue": -9999}}
    path = saved(with_island(0.3), tmp_path / "flat.nc", encoding=encoding)
    eddies = offing.find_eddies(offing.open_field(path))
    assert eddies.empty
    assert offing.list_tracks(offing.track_eddies(eddies)).empty


def test_a_bump_beside_an_island_is_one_eddy_however_it_is_stored():
    level = 0.3 + bump(LAT, LON, (37.5, 2.5))
    eddies = offing.find_eddies(with_island(level))
    assert list(eddies.polarity) == ["anticyclonic"]
    assert eddies[["lat", "lon"]].to_numpy()[0] == pytest.approx([37.5, 2.5], abs=0.02)
    assert eddies.amplitude_m[0] == pytest.approx(0.2, rel=0.05)
    assert not eddies.outline[0].intersects(shapely.box(4.75, 34.75, 5.25, 35.25))
    for other in (with_island(level + 1), with_island(level)[:, ::-1]):
        pd.testing.assert_frame_equal(offing.find_eddies(other)[FACTS], eddies[FACTS], atol=1e-3)


@pytest.mark.parametrize("step", [1 / 4, 1 / 8, 1 / 24])
@pytest.mark.parametrize(("middle", "height"), [(25, 0.3), (-45, -0.3), (-45, 0.1)])
def test_speed_and_its_radius_are_a_gaussians(step, middle, height):
    lat, lon = np.arange(middle - 5, middle + 5, step), np.arange(100, 112, step)
    eddies = offing.find_eddies(
        sea_level(bump(lat, lon, (middle + 0.1, 106.1), height, 60), lat, lon)
    )
    (eddy,) = eddies[eddies.amplitude_m > 0.02].itertuples()
    coriolis = 2 * 7.2921e-5 * np.sin(np.deg2rad(abs(middle)))
    assert eddy.polarity == ("anticyclonic" if height > 0 else "cyclonic")
    assert (eddy.lat, eddy.lon) == pytest.approx((middle + 0.1, 106.1), abs=0.02)
    assert eddy.speed_m_s == pytest.approx(
        9.81 / coriolis * abs(height) / 60e3 / np.e**0.5, rel=0.04
    )
    assert eddy.speed_radius_km == pytest.approx(60, rel=0.12)


def test_an_eddy_on_a_steep_slope_is_found_once_the_slope_is_removed():
    lat, lon = np.arange(10, 60, 0.25), np.arange(0, 20, 0.25)
    level = sea_level(0.06 * (lat[:, None] - 35) + bump(lat, lon, (35, 10), 0.05, 70), lat, lon)
    assert offing.find_eddies(level, scale_km=0).empty
    assert offing.find_eddies(level).lat.to_numpy() == pytest.approx([35], abs=0.05)


@pytest.mark.parametrize("west", [0, -180])
def test_a_global_map_has_no_seam(west):
    lat, lon = np.arange(20, 40, 0.5), np.arange(0.25, 360, 0.5)
    level = rough_sea(0, (lat.size, lon.size))
    plain = offing.find_eddies(sea_level(level, lat, lon + west))
    turned = offing.find_eddies(sea_level(np.roll(level, 100, axis=1), lat, lon + west))
    turned["lon"] = (turned.lon - 50 - west) % 360 + west
    bounds = shapely.bounds(plain.outline)
    assert ((bounds[:, 0] < west) | (bounds[:, 2] > west + 360)).any()
    assert plain.lon.between(west, west + 360).all()
    np.testing.assert_allclose(*(e.sort_values("lon")[FACTS] for e in (plain, turned)), atol=2e-3)


def test_a_ridge_round_the_globe_is_no_eddy():
    lat, lon = np.arange(20.0, 40), np.arange(0.0, 360, 4)
    ridge = 0.5 * np.exp(-((lat[:, None] - 30) ** 2) / 2) + np.zeros(lon.size)
    assert offing.find_eddies(sea_level(ridge, lat, lon), contour=0.2).empty


@given(st.integers(0, 10_000))
def test_outlines_are_closed_contours_that_hold_no_land_and_do_not_meet(seed):
    level = rough_sea(seed).astype(np.float32)
    eddies = offing.find_eddies(sea_level(level, LAT, LON), scale_km=0)
    lon, lat = np.meshgrid(LON, LAT)
    cover, contours = np.zeros(level.shape), contourpy.contour_generator(LON, LAT, level)
    for eddy in eddies.itertuples():
        inside = shapely.contains_xy(eddy.outline, lon, lat)
        sign = 1 if eddy.polarity == "anticyclonic" else -1
        edge = sign * ((sign * level[inside]).max() - eddy.amplitude_m)
        distances = cdist(eddy.outline.exterior.coords, np.concatenate(contours.lines(edge)))
        assert distances.min(axis=1).max() < 1e-3
        assert inside.sum() >= 5
        assert (sign * level[inside] > sign * edge).all()
        assert eddy.outline.is_valid
        cover += inside
    assert len(eddies) > 3
    assert cover.max() == 1


def test_fixed_contours_differ_between_observed_and_forecast_days():
    level = bump(LAT, LON, (35, 3), 0.3, 60) - bump(LAT, LON, (35, 7.5), 0.3, 60)
    field = sea_level([level] * 60, LAT, LON)
    ahead = offing.fit(field, "persistence", days=1).forecast(field)
    eddies = offing.find_eddies(field[-1:], ahead, contour=[0.2, -0.13], forecast_contour=0.165)
    assert list(eddies.lead) == [0, 0, 1]
    assert list(eddies.polarity) == ["anticyclonic", "cyclonic", "anticyclonic"]
    expected = 60 * np.sqrt(2 * np.log(0.3 / np.array([0.2, 0.13, 0.165])))
    np.testing.assert_allclose(eddies.radius_km, expected, rtol=0.04)


def test_the_simulated_seas_planted_eddies_are_found():
    sea = offing.simulate_sea(days=200, shape=(48, 64))
    planted, found = sea.eddies, offing.find_eddies(sea.sla)
    clear = planted[
        (planted.amplitude_m.abs() > 0.1)
        & planted.lat.between(32, 40)
        & planted.lon.between(-37, -31)
    ]
    others = clear.reset_index().merge(planted, on="time").query("track_x != track_y")
    crowded = np.hypot(others.lat_x - others.lat_y, others.lon_x - others.lon_y) < 1.6
    clear = clear.drop(others["index"][crowded].unique())
    pairs = clear.reset_index().merge(found, on="time")
    pairs = pairs[(pairs.amplitude_m_x > 0) == (pairs.polarity == "anticyclonic")]
    apart = (
        np.hypot(pairs.lat_x - pairs.lat_y, pairs.lon_x - pairs.lon_y).groupby(pairs["index"]).min()
    )
    assert (apart < 0.25).sum() > 0.95 * len(clear) > 100


def test_what_is_not_sea_level_is_refused(sea):
    with pytest.raises(offing.InputError, match="need sea level"):
        offing.find_eddies(sea.sst)
    with pytest.raises(offing.InputError, match="levels in metres"):
        offing.find_eddies(sea.sla, contour=15)


def test_a_height_in_centimetres_under_another_name():
    level = sea_level(bump(LAT, LON, (35, 5)), LAT, LON)
    centimetres = (100 * level).rename("eta").assign_attrs(units="cm")
    np.testing.assert_allclose(
        offing.find_eddies(centimetres)[FACTS], offing.find_eddies(level)[FACTS], 1e-4
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (9, 1)])
def test_a_narrow_grid_has_no_eddies(shape):
    assert offing.find_eddies(sea_level(np.ones(shape), LAT[: shape[0]], LON[: shape[1]])).empty


@needs_real_data
def test_the_published_atlas_is_matched():
    ours = offing.find_eddies(offing.open_field(SHARED / "data/formats/nrt_global*.nc"))
    atlas = pd.read_csv(SHARED / "data/eddies/global_20190223_eddies.csv")
    km = cdist(*(to_points(table.lat, table.lon) for table in (ours, atlas)))
    match = km <= np.maximum(atlas.effective_radius_km.to_numpy() / 2, 30)
    match &= ours.polarity.to_numpy()[:, None] == atlas.polarity.to_numpy()
    assert match.any(axis=0)[atlas.amplitude_m >= 0.02].mean() > 0.9
    assert match.any(axis=1)[ours.amplitude_m >= 0.02].mean() > 0.9
