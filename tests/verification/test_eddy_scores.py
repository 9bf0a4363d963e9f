import numpy as np
import pytest
from seas import bump, sea_level

import offing

LAT, LON = np.arange(30, 38, 0.25), np.arange(0, 16, 0.25)
KM_A_DAY = 0.1 * 111.195 * np.cos(np.deg2rad(34))


def scores_on(levels, **options):
    result = offing.backtest(
        sea_level(levels, LAT, LON), "persistence", 20, "2020-02-20", **options
    )
    return result.eddy_scores.set_index("lead")


def test_persistence_falls_behind_a_drifting_eddy():
    scores = scores_on([bump(LAT, LON, (34, 3 + 0.1 * day), 0.2, 45) for day in range(100)])
    assert list(scores.loc[5, ["hits", "misses", "false_alarms", "issue_dates"]]) == [30, 0, 0, 30]
    assert scores.centre_distance_km[5] == pytest.approx(5 * KM_A_DAY, rel=0.03)
    assert scores.outline_distance_km[5] == pytest.approx(2 / np.pi * 5 * KM_A_DAY, rel=0.15)
    assert list(scores.loc[20, ["hits", "misses", "false_alarms"]]) == [0, 30, 30]


def test_a_growing_eddy_is_forecast_too_weak_and_a_missing_day_is_no_false_alarm():
    levels = np.array([bump(LAT, LON, (34, 8), 0.05 * 1.02**day) for day in range(100)])
    levels[70] = np.nan
    scores = scores_on(levels)
    assert scores.amplitude_ratio[10] == pytest.approx(1.02**-10, rel=0.02)
    assert list(scores.loc[10, ["hits", "misses", "false_alarms"]]) == [28, 0, 0]


def test_a_second_truth_is_the_one_scored_against():
    levels = np.array([bump(LAT, LON, (34, 8))] * 100)
    scores = scores_on(levels, truth=sea_level(-levels, LAT, LON))
    assert (scores.hit_rate == 0).all()
    assert (scores.false_alarm_ratio == 1).all()
