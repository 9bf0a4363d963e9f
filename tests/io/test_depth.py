"""Depth and elevation grids, read onto a field's cells."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, maps, needs_real_data, saved

import offing


def relief(lat, lon, name="elevation", sign=-1):
    """A floor that deepens by 10 m a degree to the east of 20°W, and by 1 m a degree northwards."""
    depth = 500 + 10 * ((lon + 180) % 360 - 160) + lat[:, None]
    return xr.DataArray(sign * depth, {"lat": lat, "lon": lon}, name=name, attrs={"units": "m"})


@pytest.mark.parametrize(("name", "sign"), [("elevation", -1), ("deptho", 1)])
@pytest.mark.parametrize("first", [-180, 0])
def test_any_sign_and_longitudes_give_the_same_depth(tmp_path, name, sign, first):
    grid = relief(np.arange(80.0, -81, -2), first + np.arange(0.0, 360, 2), name, sign)
    field = maps([[[1, 1, np.nan]]], lat=[10.5], lon=[-1.5, 0.5, 2.5])
    depth = offing.open_depth(saved(grid.T, tmp_path / "floor.nc"), field)
    assert_allclose(depth, [[695.5, 715.5, np.nan]])


def test_heights_stay_heights_in_a_box_that_is_mostly_shore(tmp_path):
    floor = maps([[[52, 17], [1, -2]]], name="elevation", units="m")[0]
    assert_allclose(offing.open_depth(saved(floor, tmp_path / "a.nc"), maps([1])), [[0, 0], [0, 2]])


def test_empty_land_in_a_depth_file_does_not_spread(tmp_path):
    floor = maps([[[np.nan, 300], [300, 300]]], name="deptho", units="m")[0]
    field = maps([[[1, 1]]], lat=[10], lon=[20, 20.5])
    assert_allclose(offing.open_depth(saved(floor, tmp_path / "a.nc"), field), [[0, 300]])


def test_land_that_an_array_stores_as_zero_has_no_depth(tmp_path):
    values = np.full((3, 4, 4), 20.0)
    values[:, :, 0] = 0
    floor = maps(np.full((1, 4, 4), 300), name="deptho", units="m")[0]
    depth = offing.open_depth(saved(floor, tmp_path / "a.nc"), maps(values))
    assert_allclose(depth, [[np.nan, 300, 300, 300]] * 4)


def test_a_file_that_cannot_be_used_is_refused(tmp_path):
    field, axis = maps([1]), np.arange(-5.0, 30)
    files = {
        "holds no cell": relief(axis + 40, axis),
        "does not cover 2 sea cells": relief(axis, np.arange(10, 19.6, 0.25)),
        "not in metres": relief(axis, axis).assign_attrs(units="fathoms"),
        "one map of depth": maps([1, 2]),
    }
    for cause, content in files.items():
        with pytest.raises(offing.InputError, match=cause):
            offing.open_depth(saved(content, tmp_path / "floor.nc"), field)


@needs_real_data
def test_etopo_leaves_the_known_deep_cells_of_the_luzon_box():
    field = maps(
        np.ones((1, 40, 40)), lat=np.arange(15.125, 25, 0.25), lon=np.arange(115.125, 125, 0.25)
    )
    depth = offing.open_depth(SHARED / "data/depth/etopo5_99E-135E_0N-45N.nc", field)
    assert int((depth > 200).sum()) == pytest.approx(1161, abs=5)
