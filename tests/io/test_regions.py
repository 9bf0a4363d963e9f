import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from seas import maps, saved

import offing
from offing import InputError, open_field
from offing.io.regions import parse_region, select_cells


def test_a_bound_of_zero_is_a_bound(tmp_path):
    axis = [-10, -5, 0, 5, 10]
    path = saved(maps(np.full((1, 5, 5), 15), lat=axis, lon=axis), tmp_path / "a.nc")
    northwest, southeast = (
        open_field(path, region="-10,0,0,10"),
        open_field(path, region=(0, 10, -10, 0)),
    )
    assert (list(northwest.lon), list(northwest.lat)) == (axis[:3], axis[2:])
    assert (list(southeast.lon), list(southeast.lat)) == (axis[2:], axis[:3])


@pytest.mark.parametrize("first", [-175, 5])
@pytest.mark.parametrize(
    ("region", "expected"),
    [("160,-160,-10,10", [16.5, 17.5, 18.5, 19.5]), ("-20,20,-10,10", [34.5, 35.5, 0.5, 1.5])],
)
def test_a_region_crosses_either_seam(tmp_path, first, region, expected):
    lon = first + 10 * np.arange(36)
    path = saved(maps(np.tile(lon % 360 / 10, (1, 2, 1)), lat=[-5, 5], lon=lon), tmp_path / "a.nc")
    field = open_field(path, region=region)
    assert_allclose(field[0, 0], expected)
    assert_allclose(np.diff(field.lon), 10)


def test_a_grid_stored_in_two_halves_is_joined():
    field = offing.as_field(maps([[[3, 4, 1, 2]]], lon=[-179.5, -178.5, 178.5, 179.5]))
    assert_array_equal(field[0, 0], [1, 2, 3, 4])
    assert_array_equal(field.lon, [178.5, 179.5, 180.5, 181.5])


def test_descending_latitudes(tmp_path):
    values = np.tile([[283.15], [288.15], [293.15], [298.15]], (1, 1, 2))
    path = saved(maps(values, lat=[40, 30, 20, 10], lon=[0, 10], units="K"), tmp_path / "a.nc")
    assert_allclose(open_field(path, region="0,10,15,35")[0, :, 0], [20, 15], atol=1e-3)
    with pytest.raises(InputError, match=r"Region 0,10,50,60 holds no cell .* covers 0,10,10,40"):
        open_field(path, region="0,10,50,60")


@pytest.mark.parametrize(
    ("name", "centres"),
    [
        ("bohai", (119.375, 121.875, 37.125, 40.875)),
        ("south-china-sea", (106.375, 130.375, 6.375, 30.625)),
        ("luzon", (115.125, 124.875, 15.125, 24.875)),
    ],
)
def test_named_regions_hold_the_papers_cells(name, centres):
    lat, lon = np.arange(-89.875, 90, 0.25), np.arange(0.125, 360, 0.25)
    rows, columns = select_cells(lat, lon, parse_region(name))
    assert (*columns.degrees[[0, -1]], *rows.degrees[[0, -1]]) == centres


@given(st.integers(-180, 359), st.integers(0, 359), st.sampled_from([-180, 0]), st.booleans())
def test_a_region_holds_the_same_meridians_however_they_are_counted(west, width, first, wrap):
    lon = first + np.arange(360.0)
    east = (west + width + 180) % 360 - 180 if wrap and west < 180 else west + width
    _, columns = select_cells(np.zeros(1), lon, parse_region((west, min(east, 540), 0, 0)))
    expected = np.arange(west, min(west + width, 540) + 1)
    assert_array_equal(columns.degrees, expected)
    assert_array_equal(lon[columns.positions] % 360, expected % 360)


@pytest.mark.parametrize(
    "region", ["atlantis", "1,2,3", "0,1,20,10", "0,1,2,nan", "0,1,100,120", 5]
)
def test_a_malformed_region_is_refused(region):
    with pytest.raises(InputError, match="west,east,south,north"):
        parse_region(region)
