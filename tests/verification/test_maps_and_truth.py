import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, needs_real_data, saved

import offing
from offing.report.verdict import judge

TEST_FROM = "2020-06-01"


@pytest.mark.parametrize("name", ["sst", "sla"])
def test_map_scores_are_the_papers_equations(sea, name):
    field = sea.field(name).where(np.random.default_rng(0).random(sea.sst.shape) > 0.05)
    result = offing.backtest(field, "persistence", 10, TEST_FROM)
    today = field.sel(time=slice(TEST_FROM, None))[:-10]
    later = field.shift(time=-10).reindex_like(today).where(today.notnull())
    space, squared = ["lat", "lon"], (today - later) ** 2
    expected = {
        "map_correlation": xr.corr(today, later, space),
        "map_rmse": np.sqrt(squared.mean(space)),
        "map_skill": 1 - squared.mean(space) / later.var(space),
    }
    for score, series in expected.items():
        assert_allclose(result.by_date[score][0, -1], series, rtol=1e-3, atol=1e-4)
        assert_allclose(result.by_lead[score][0, -1], series.mean(), rtol=1e-3)


def test_useful_days_end_where_the_correlation_first_falls():
    result = offing.backtest(offing.simulate_sea(600).sla, "persistence", 30)
    correlation, days = result.by_lead.map_correlation[0], result.useful_days["persistence"]
    assert 1 < days < 30 and correlation.sel(lead=days) > 0.7 >= correlation.sel(lead=days + 1)


def test_a_second_field_is_the_truth_and_nothing_else(sea):
    plain = offing.backtest(sea.sla, "auto", 3, TEST_FROM)
    raised = offing.backtest(
        sea.sla, "auto", 3, TEST_FROM, truth=sea.sla.copy(data=sea.sla.values + 0.5)
    )
    assert_allclose(raised.by_lead.bias, plain.by_lead.bias - 0.5, atol=1e-5)

    shorter = offing.backtest(sea.sla, "auto", 3, TEST_FROM, truth=sea.sla.sel(time="2020-07"))
    assert (shorter.by_lead.issue_dates == 31).all()
    assert_allclose(shorter.by_date.rmse[:, 0, 29:60], plain.by_date.rmse[:, 0, 29:60], rtol=1e-4)


def test_a_truth_that_does_not_match_is_refused(sea):
    for truth, cause in (
        (sea.sst, "holds sst"),
        (sea.sla[:, 1:], "Regrid"),
        (sea.sla[:99], "no value"),
    ):
        with pytest.raises(offing.InputError, match=cause):
            offing.backtest(sea.sla, truth=truth)


@pytest.mark.parametrize(
    ("file", "title", "flatters"),
    [
        ("dt_global_allsat.nc", "", True),
        ("cmems_obs-sl_glo_phy-ssh_my_allsat-l4.nc", "", True),
        ("a.nc", "DT merged all satellites", True),
        ("nrt_global.nc", "NRT merged all satellites", False),
        ("my_adt.nc", "ADT and MDT", False),
    ],
)
def test_delayed_time_altimetry_is_said_to_flatter(sea, tmp_path, file, title, flatters):
    dataset = sea.sla[:80].drop_attrs(deep=False).assign_attrs(units="m").to_dataset()
    field = offing.open_field(saved(dataset.assign_attrs(title=title), tmp_path / file))
    cautions = judge(offing.backtest(field, "persistence", 1)).cautions
    assert any("too optimistic" in text for text in cautions) == flatters


@needs_real_data
@pytest.mark.parametrize(
    ("pattern", "stream"),
    [
        ("sea-level/med*", "delayed time"),
        ("sea-level/kuroshio*", "delayed time"),
        ("formats/dt_*", "delayed time"),
        ("formats/nrt_*", "near real time"),
        ("formats/ncdc*", None),
    ],
)
def test_the_streams_of_real_files(pattern, stream):
    assert offing.open_field(SHARED / "data" / pattern).attrs.get("stream") == stream
