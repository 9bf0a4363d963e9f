import numpy as np
from numpy.testing import assert_allclose

from offing.models.normal import fit_normal

DATES = np.arange("2001-01-01", "2013-01-01", dtype="M8[D]")
YEARS = np.arange(DATES.size) / 365.25
TRUTH = 15 + 0.05 * YEARS + 4 * np.sin(2 * np.pi * YEARS + 1) + np.cos(6 * np.pi * YEARS)


def test_trend_and_seasons_carry_on_past_the_training_days():
    values = np.stack([TRUTH, 2 * TRUTH])
    assert_allclose(fit_normal(values[:, :3000], DATES[:3000]).on(DATES), values, atol=1e-3)


def test_under_three_years_it_is_the_mean():
    normal = fit_normal(TRUTH[None, :1094], DATES[:1094])
    assert_allclose(normal.on(DATES), TRUTH[:1094].mean(), atol=1e-4)
    assert fit_normal(TRUTH[None, :1095], DATES[:1095]).seasonal


def test_a_cell_seen_for_a_few_weeks_takes_the_regions_seasons():
    values = np.tile(TRUTH, (5, 1))
    values[0] += 2 + np.random.default_rng(0).normal(0, 0.3, DATES.size)
    values[0, 40:] = np.nan
    assert_allclose(fit_normal(values, DATES).on(DATES)[0], TRUTH + 2, atol=0.4)
