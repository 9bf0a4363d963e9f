"""Satellite and model products with flags, no time axis, or an unusual grid. All made up."""

import numpy as np
import pandas as pd
import pytest
import scipy.spatial
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import dates, maps, saved

import offing
from offing import InputError, as_field, open_field
from offing.workflows.inputs import Source

GHRSST = "no_data bad_data worst_quality low_quality acceptable_quality best_quality"


def with_flag(name, good, bad, **attrs):
    """Three days at 20 °C, but for one flagged value of 16 on the second."""
    sst = maps([293.15] * 3, name="sea_surface_temperature", units="K")
    flags = xr.full_like(sst, good, "i1").drop_attrs().assign_attrs(attrs)
    sst[1, 0, 1], flags[1, 0, 1] = 289.15, bad
    return xr.Dataset({sst.name: sst, name: flags})


@pytest.mark.parametrize(
    "dataset",
    [
        with_flag("quality_level", 5, 1, flag_values=np.arange(6), flag_meanings=GHRSST),
        with_flag("qual_sst", 0, 3, long_name="Quality Levels, Sea Surface Temperature"),
        with_flag("qc", 3, 4, flag_values="1b, 3b, 4b", flag_meanings="PASS SUSPECT FAIL"),
        with_flag("flags", 1, 5, flag_masks=[1, 2, 4], flag_meanings="cloud_free ice cloud"),
    ],
)
@pytest.mark.parametrize("files", [1, 3])
def test_a_value_flagged_as_bad_is_missing(dataset, files, tmp_path):
    for number, days in enumerate(np.array_split(range(3), files)):
        saved(dataset.isel(time=days), tmp_path / f"{number}.nc")
    field = open_field(tmp_path)
    assert np.argwhere(field.isnull().values).tolist() == [[1, 0, 1]]
    assert "flagged as bad" in field.notices and "289.15 on 2020-01-02" in field.notices
    assert open_field(tmp_path, clean=False)[1, 0, 1] == pytest.approx(16, abs=1e-3)


def test_a_flag_applies_to_its_own_variable_only(tmp_path):
    meanings = {"flag_values": [1, 4], "flag_meanings": "good_data bad_data"}
    dataset = xr.Dataset(
        {
            "TEMP": maps([1, 2, 3]).assign_attrs(ancillary_variables="status"),
            "status": ("time", [1, 4, 1], meanings),
            "sss": maps([31, 32, 33], units="psu"),
            "sss_qc": ("time", [1, 1, 4], meanings),
        }
    )
    path = saved(dataset, tmp_path / "a.nc")
    assert_array_equal(open_field(path)[:, 0, 0], [1, np.nan, 3])
    assert_array_equal(open_field(path, "sss")[:, 0, 0], [31, 32, np.nan])
    assert_array_equal(as_field(dataset.set_coords("status").TEMP)[:, 0, 0], [1, np.nan, 3])


def test_codes_outside_a_valid_range_are_missing_and_a_stale_range_removes_nothing(tmp_path):
    packed = {"scale_factor": 0.004, "valid_range": np.array([0, 250], "i2")}
    for day in (1, 2):
        cover = maps([[[0, 125], [250, 251]]], f"2020-01-0{day}", name="ice", units="1")
        cover.attrs |= packed | {"flag_values": np.int16(251), "flag_meanings": "pole_hole"}
        saved(cover.astype("i2"), tmp_path / f"{day}.nc")
    assert_allclose(open_field(tmp_path), [[[0, 0.5], [1, np.nan]]] * 2, atol=1e-6)
    green = maps([0.2, -1, 0.4], name="chl", units="1").assign_attrs(
        valid_min=0.01, valid_max=100.0
    )
    assert_allclose(as_field(green)[:, 0, 0], [0.2, np.nan, 0.4])
    for values in (np.linspace(10, 30, 50), np.linspace(10, 12.2, 50), [25] * 3):
        stale = maps(values).assign_attrs(valid_min=9.0, valid_max=12.0)
        assert as_field(stale).notnull().all()


def undated(folder, name, value=18, **attrs):
    one = maps([value])[0].drop_vars("time").to_dataset().assign_attrs(attrs)
    one["palette"] = ("rgb", "colour"), np.zeros((3, 8), "u1")
    return saved(one, folder / name)


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("AQUA_MODIS.2021060{0}.L3m.DAY.SST.sst.4km.nc", "2021-06-0{0}T00:25:01.000Z", None),
        ("AQUA_MODIS.2021060{0}.L3m.DAY.NSST.sst.4km.nc", "2021-06-0{1}T12:00:00Z", None),
        ("map{0}.nc", "2021-06-0{1}T22:00:00Z", "2021-06-0{2}T02:00:00Z"),
        ("sst_2021-06-0{0}.nc", None, None),
        ("A202115{2}.L3m_DAY_SST.nc", None, None),
    ],
)
def test_a_map_with_no_time_axis_is_dated_by_its_file(name, start, end, tmp_path):
    for day in (2, 3, 4):
        days = day, day - 1, day + 1
        coverage = {"time_coverage_start": start, "time_coverage_end": end}
        attrs = {key: text.format(*days) for key, text in coverage.items() if text}
        undated(tmp_path, name.format(*days), 16 + day, **attrs)
    field = open_field(tmp_path)
    assert dates(field.time) == ["2021-06-02", "2021-06-03", "2021-06-04"]
    assert_array_equal(field[:, 0, 0], [18, 19, 20])
    assert_array_equal(open_field(tmp_path, last=2)[:, 0, 0], [19, 20])


@pytest.mark.parametrize(
    ("name", "coverage", "cause"),
    [
        ("a.20210601_20210608.nc", ["2021-06-01", "2021-06-09"], "every 8 days"),
        ("a.20210601_20210608.nc", [], "more than one date"),
        ("a.20210601.nc", ["2020-01-01"], "name says 2021-06-01 but its attributes say 2020-01-01"),
        ("a.nc", [], "one map with no time"),
    ],
)
def test_a_map_whose_day_is_unclear_is_refused(name, coverage, cause, tmp_path):
    attrs = dict(zip(("time_coverage_start", "time_coverage_end"), coverage, strict=False))
    with pytest.raises(InputError, match=cause):
        open_field(undated(tmp_path, name, **attrs))


def model_grid(values, lat, lon):
    coords = {"nav_lat": (("y", "x"), lat), "nav_lon": (("y", "x"), lon)}
    coords["time"] = pd.date_range("2020", periods=len(values))
    return xr.DataArray(values, coords, ("time", "y", "x"), "tos", {"units": "degC"})


@pytest.mark.parametrize("unset", [-1, 0])
@pytest.mark.parametrize(("turn", "block"), [(0.005, np.s_[5:10, 5:10]), (0, np.s_[:5, :5])])
def test_blocks_that_nemo_did_not_compute_are_land(unset, turn, block):
    row, column = np.indices((20, 20))
    lat, lon = 38 + 0.1 * row + turn * column, 23 + 0.1 * column - turn * row
    values = 15 + (lat - 38)
    lat[block] = lon[block] = unset
    values[block] = 0
    field = as_field(model_grid(values[None], lat, lon))
    assert field.lat.min() > 37.9 and field.lon.min() > 22.8 and max(field.shape) < 25
    assert np.abs(field - (15 + field.lat - 38)).max() < 0.11
    assert 0.8 < field.count() / (field.size * 375 / 400) <= 1.001


def test_a_curvilinear_grid_is_triangulated_once(tmp_path, monkeypatch):
    """Each of these reads passes over the files, or over their variables, more than once."""
    row, column = np.indices((9, 9))
    grid = model_grid(np.full((4, 9, 9), 0.1), 12 + 0.1 * row + 0.01 * column, 0.1 * column)
    level = grid.assign_attrs(units="m")
    daily = saved(xr.Dataset({"sla": level, "adt": level * 3}), tmp_path / "daily.nc")
    months = pd.date_range("2020", periods=4, freq="MS")
    monthly = saved(grid.assign_coords(time=months), tmp_path / "monthly.nc")
    calls, delaunay = [], scipy.spatial.Delaunay
    monkeypatch.setattr("scipy.spatial.Delaunay", lambda xy: calls.append(xy) or delaunay(xy))

    field = open_field(daily, last=2)
    assert_allclose([field.mdt.min(), field.mdt.max()], 0.2, 1e-5)
    assert "monthly" in offing.inspect(monthly)["refusal"]
    assert len(calls) == 1
    moved = as_field(grid.assign_coords(nav_lat=grid.nav_lat + 1))
    assert len(calls) == 2 and moved.lat.min() > 12.9


def test_ice_on_a_curvilinear_grid_is_not_land():
    row, column = np.indices((12, 12))
    values = np.maximum(0, 0.2 * column - np.array([0.5, 1, 9])[:, None, None])
    field = as_field(model_grid(values, 45 + 0.1 * row + 0.01 * column, 0.1 * column))
    assert_array_equal(field.count(["lat", "lon"]), field[0].count())
    assert field[2].max() == 0 and field[0].min() == 0


@pytest.mark.parametrize("files", [1, 2])
def test_era5s_final_and_preliminary_versions_are_merged(files, tmp_path):
    versions = [maps([np.nan, 9, 3, 4]), maps([1, 2, np.nan, np.nan])]
    both = xr.concat(versions, xr.DataArray([5, 1], dims="expver")).transpose("time", ...)
    for number, days in enumerate(np.array_split(range(4), files)):
        saved(both[days], tmp_path / f"{number}.nc")
    assert_array_equal(open_field(tmp_path)[:, 0, 0], [1, 2, 3, 4])


def test_grib_on_a_reduced_gaussian_grid(tmp_path):
    eccodes = pytest.importorskip("eccodes")

    def temperature(lat, lon):
        return 15 + 10 * np.cos(np.deg2rad(lat)) * np.sin(np.deg2rad(lon))

    message = eccodes.codes_grib_new_from_samples("reduced_gg_pl_32_grib1")
    lat, lon = (eccodes.codes_get_array(message, key) for key in ("latitudes", "longitudes"))
    eccodes.codes_set_key_vals(message, {"paramId": 34, "bitsPerValue": 16})
    eccodes.codes_set_values(message, 273.15 + temperature(lat, lon))
    (tmp_path / "a.grib").write_bytes(eccodes.codes_get_message(message))
    eccodes.codes_release(message)
    for region, shape in ((None, (1, 64, 128)), ("-10,10,40,60", (1, 8, 7))):
        field = open_field(tmp_path, region=region)
        assert (field.shape, int(field.count())) == (shape, field.size)
        assert np.abs(field - temperature(field.lat, field.lon)).max() < 0.02


def test_an_unstructured_mesh_is_refused_with_advice():
    mesh = maps([1, 2]).stack(node=["lat", "lon"]).reset_index("node")
    with pytest.raises(InputError, match=r"unstructured mesh.*cdo remap"):
        as_field(mesh)


def test_a_forecast_under_any_name_is_found_among_many_inputs(tmp_path, sea, caplog):
    field = sea.sst[:120, 4:6, 6:8]
    paths = [saved(field[5 * k : 5 * k + 5], tmp_path / f"{k}.nc") for k in range(24)]
    forecast = offing.fit(field, "persistence", 2).forecast(field)
    paths.append(saved(forecast.assign_attrs(offing_output="forecast"), tmp_path / "ahead.nc"))
    observed, found = Source(list(map(str, paths))).read_with_forecast()
    assert len(observed) == 120
    assert_allclose(found.sst, forecast.sst)
    open_field(tmp_path)
    assert "ahead.nc" in caplog.text
