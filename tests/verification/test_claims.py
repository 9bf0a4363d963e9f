"""What the outputs claim: the skill of probabilities, and what an anomaly is measured from."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seas import fading_noise, maps

import offing
from offing.report.sections.overview import forecast_answer
from offing.report.sections.probabilities import ProbabilityScores
from offing.report.verdict import judge


@pytest.fixture(scope="module")
def cooled():
    """A sea that is 3 degrees cooler on the test days, so that `climatology` is far too warm."""
    values = 15 + 0.3 * fading_noise(2000, (3, 3), 0.8)
    values[1600:] -= 3
    return offing.backtest(maps(values), "auto", 3, "2024-06-01", above=[12, 13.4, 30])


def test_skill_is_over_the_best_reference(cooled):
    table = cooled.probability_scores.query("event == 'above 12' and lead == 3").set_index("model")
    frequency = table.frequency.auto
    best = min(table.brier.drop("auto").min(), frequency * (1 - frequency))
    assert best < 0.8 * table.brier.climatology
    assert table.brier_skill.auto == pytest.approx(1 - table.brier.auto / best)
    assert table.enough_events.auto


def test_rare_events_are_not_judged(cooled):
    table = cooled.probability_scores.query("not event.str.startswith('above 12')")
    assert table.frequency.max() < 0.01 and not table.enough_events.any()
    remarks = ProbabilityScores().remarks(offing.Report(cooled))
    judged, rare, never = [line for line in remarks if "any day" not in line][:3]
    assert "Brier skill" in judged
    for line in (rare, never):
        assert "too few events" in line and "Brier skill" not in line


def test_chances_far_from_what_happened_get_a_caution(cooled):
    def cautions(stated):
        scores = cooled.probabilities.copy(deep=True)
        scores["frequency"][:], scores["mean_probability"][:] = 0.29, stated
        return " ".join(judge(replace(cooled, further={"probability": scores})).cautions)

    assert "14% was stated on average and 29% was seen" in cautions(0.14)
    assert "was stated" not in cautions(0.26)


@pytest.mark.parametrize("years", [8, 12])
def test_the_mean_of_a_date_has_no_anomaly_in_a_warming_sea(years):
    time = np.arange(round(365.25 * years)) / 365.25
    field = maps(15 + 0.15 * time + np.sin(2 * np.pi * time), "2001")
    model = offing.fit(field, days=3)
    ahead = model.forecast(field).isel(issued=0, lead=0, lat=0, lon=0)
    same_date = field.where(field.time.dt.dayofyear == ahead.valid.dt.dayofyear).mean()
    assert_allclose(ahead.sst - ahead.sst_anomaly, same_date, atol=0.09)
    assert "2001" in ahead.sst_anomaly.long_name
    report = model.report(field, sites={"Farm": (10, 20)})
    assert ahead.climatology in forecast_answer(report).text
    if years >= 10:
        heatwaves = offing.heatwave_thresholds(field).climatology[:3, 0, 0]
        assert_allclose(report.sites.normal, heatwaves, atol=1e-4)
