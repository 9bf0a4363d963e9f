"""The normal, against planted seasons and the atlas that it starts from."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, fading_noise, maps, needs_real_data

import offing
from offing.preprocessing.atlas import atlas_cycles
from offing.preprocessing.climatology import harmonics
from offing.preprocessing.climatology_fit import fit_climatology
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record

DATES = np.arange("2001-01-01", "2031-01-01", dtype="M8[D]")
YEARS = np.arange(DATES.size) / 365.25
SEASONS = 15 + 4 * np.sin(2 * np.pi * YEARS + 1) + np.cos(6 * np.pi * YEARS)
MAINE = 43.0, -69.0


def atlas_at(lat, lon, dates=DATES):
    grid = Grid(np.array([lat]), np.array([lon]), np.ones((1, 1), bool))
    return atlas_cycles(grid, "sst")[0] @ harmonics(dates)


def normal_of(series, days, place=MAINE, name="sst"):
    """The normal on all the dates, fitted on the first days of a series."""
    field = maps(series[:days, None, None], "2001", [place[0]], [place[1]], name)
    return Record.of(offing.as_field(field)).fit_climatology().on(DATES)[0]


def weather(seed=0):
    return 0.25 * fading_noise(DATES.size, (), 0.93, seed)


def test_seasons_carry_on_past_the_training_days():
    values = np.stack([SEASONS, 2 * SEASONS])
    assert_allclose(fit_climatology(values[:, :3000], DATES[:3000]).on(DATES), values, atol=0.01)


def test_a_trend_stops_on_the_last_training_day():
    truth, end = SEASONS + 0.05 * YEARS, 9000
    normal = normal_of(truth, end)
    assert_allclose(normal[:end], truth[:end], atol=0.05)
    assert_allclose((normal - SEASONS)[end:], 0.05 * YEARS[end], atol=0.05)


def test_a_few_warming_years_are_not_taken_for_a_trend():
    truth = SEASONS + 0.5 * np.minimum(YEARS, 3)
    rise = (normal_of(truth, 1096) - SEASONS)[[0, 1095]]
    assert 0 < rise[1] - rise[0] < 0.15


def test_two_months_keep_the_atlas_seasons():
    truth = 10 + atlas_at(*MAINE)
    assert np.ptp(truth) > 10
    assert np.abs(normal_of(truth + weather(), 62) - truth).max() < 1


@pytest.mark.parametrize(
    "truth",
    [
        10 - atlas_at(*MAINE),
        np.maximum(8 + 2 * atlas_at(*MAINE), 0),
        np.maximum(atlas_at(*MAINE) - 4, -1.8),
        np.full(DATES.size, 30.0),
    ],
    ids=["opposite seasons", "lake", "ice", "outfall"],
)
def test_the_atlas_gives_way_where_it_is_wrong(truth):
    assert np.std(truth - atlas_at(*MAINE)) > 2.5
    assert np.std(normal_of(truth + weather(), 500) - truth) < 0.7


@pytest.mark.parametrize("options", [{"place": (0, 0)}, {"name": "oxygen"}], ids=str)
def test_no_atlas_applies_without_a_position_or_to_another_variable(options):
    assert np.ptp(normal_of(20 + 0.1 * weather(), 62, **options)) < 0.3


def test_one_more_day_never_makes_it_jump():
    series = 10 + 1.3 * atlas_at(*MAINE) + weather()
    for days in (364, 729, 1094):
        assert_allclose(normal_of(series, days), normal_of(series, days + 2), atol=0.05)


def test_a_cell_seen_for_a_few_weeks_takes_the_regions_seasons():
    values = np.tile(SEASONS, (5, 1))
    values[0] += 2 + np.random.default_rng(0).normal(0, 0.3, DATES.size)
    values[0, 40:] = np.nan
    assert_allclose(fit_climatology(values, DATES).on(DATES)[0], SEASONS + 2, atol=0.4)


@needs_real_data
@pytest.mark.parametrize("place", [(43, -67), (-41, 151), (35, 179), (35, -179)])
def test_the_shipped_atlas_gives_the_published_months(place):
    monthly = xr.load_dataset(SHARED / "data/atlas/coads_sst_monthly.nc").sst
    published = monthly.sel(lat=place[0], lon=place[1]).values
    middles = np.arange("2001-01", "2002-01", dtype="M8[M]").astype("M8[D]") + np.timedelta64(
        15, "D"
    )
    for turn in (0, 360):
        found = atlas_at(place[0], place[1] + turn, middles)
        assert_allclose(found, published - published.mean(), atol=0.5)
