import numpy as np
import pytest
import xarray as xr
import xeofs
from numpy.testing import assert_allclose, assert_array_equal
from seas import maps

import offing
from offing.models.eof import basis


@pytest.fixture(scope="module")
def field(sea):
    return sea.sla.assign_coords(lat=np.linspace(0, 70, 10))


@pytest.mark.filterwarnings(
    "ignore:Deleting a single level", "ignore:The `dims` arg"
)  # within xeofs
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("days", [1461, 80], ids=["more days", "more cells"])
def test_modes_agree_with_xeofs(field, weighted, days):
    field = field[:days]
    ours = offing.find_eofs(field, 5, weighted=weighted)
    theirs = xeofs.single.EOF(5, use_coslat=weighted, solver="full").fit(
        field.astype(float), "time"
    )
    assert_allclose(ours.share, theirs.explained_variance_ratio(), atol=1e-5)
    assert_allclose(np.abs(xr.corr(ours.pc, theirs.scores(), "time")), 1, atol=1e-4)
    rebuilt = theirs.inverse_transform(theirs.scores()).reindex_like(field)
    assert_allclose(offing.reconstruct(ours), rebuilt.transpose(*field.dims), atol=1e-4)


def test_the_route_for_large_fields_finds_the_same_modes(field, monkeypatch):
    exact = offing.find_eofs(field, 5)
    monkeypatch.setattr(basis, "EXACT_SIZES", (10, 10))
    xr.testing.assert_allclose(offing.find_eofs(field, 5), exact, atol=1e-3)


def test_signs_do_not_follow_the_datas_sign_or_order(field):
    first = offing.find_eofs(field, 4)
    for other in (field.copy(data=-field.values), field.copy(data=field.values[::-1])):
        assert_allclose(offing.find_eofs(other, 4).eof, first.eof, atol=1e-2)


def test_components_carry_the_units(field):
    eofs = offing.find_eofs(field, 3)
    assert_allclose(
        (eofs.eof**2).weighted(np.cos(np.deg2rad(eofs.lat))).mean(["lat", "lon"]), 1, atol=1e-5
    )


def test_gaps_and_land(caplog):
    i, j = np.indices((4, 4))
    values = 15 + 0.1 * (1 + i + j) * np.sin(2 * np.pi * np.arange(100) / 20)[:, None, None]
    values[:, 0, 0] = values[33, 2, 2] = values[50] = np.nan
    eofs = offing.find_eofs(maps(values), 3)
    complete = np.delete(np.arange(100), [33, 50])
    assert eofs.share[0] >= 0.99 and eofs.pc[50].isnull().all() and "interpolated" in caplog.text
    assert_allclose(offing.reconstruct(eofs.sel(mode=1))[complete], values[complete], atol=0.05)


def test_the_seasons_can_be_removed_first(sea):
    assert offing.find_eofs(sea.sst, 1).share[0] > 0.85
    anomalies = offing.find_eofs(sea.sst, 1, anomalies=True)
    assert anomalies.pc.std() < 1 and offing.reconstruct(anomalies).name == "sst_anomaly"


def test_more_modes_than_there_are(caplog):
    assert_array_equal(offing.find_eofs(maps([1, 2, 4, 3]), 35).mode, [1])
    assert "only 1 of the 35" in caplog.text


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([1], {}, "Too few days"),
        ([5, 5, 5], {}, "never changes"),
        ([1, 2, 3], {"modes": 0}, "whole number"),
    ],
)
def test_refusals(values, options, cause):
    with pytest.raises(offing.InputError, match=cause):
        offing.find_eofs(maps(values), **options)
