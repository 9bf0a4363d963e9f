import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import SHARED, dates, maps, needs_real_data, saved

import offing
from offing import InputError, open_field


def test_a_field_has_the_standard_form(tmp_path):
    values = 280 + np.arange(12.0).reshape(2, 3, 2)
    array = maps(values, lat=[30, 20, 10], lon=[5, 0], name="analysed_sst", units="kelvin")
    array = array.rename(lat="row", lon="column", time="step").transpose("column", "step", "row")
    array.row.attrs["units"], array.column.attrs["standard_name"] = "degrees_north", "longitude"

    field = open_field(saved(array.expand_dims(zlev=[0.0]), tmp_path / "a.nc"))

    assert (field.name, field.dims, field.dtype) == ("sst", ("time", "lat", "lon"), np.float32)
    assert (field.units, list(field.lat), list(field.lon)) == ("degC", [10, 20, 30], [0, 5])
    assert_allclose(field, values[:, ::-1, ::-1] - 273.15, atol=1e-4)
    xr.testing.assert_equal(offing.as_field(array), field)


def test_a_field_passes_through_unchanged_and_uncopied(sea):
    again = offing.as_field(sea.sst)
    xr.testing.assert_identical(again, sea.sst)
    assert np.shares_memory(again.values, sea.sst.values)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_files_folders_globs_and_zarr_agree(tmp_path, sea):
    whole = sea.sst[:30]
    (tmp_path / "daily/sub").mkdir(parents=True)
    parts = [
        saved(whole[20:], tmp_path / "daily/a.nc"),
        saved(whole[:20], tmp_path / "daily/sub/b.nc"),
    ]
    (tmp_path / "daily/notes.txt").write_text("not data")
    (tmp_path / "daily/._a.nc").write_text("what macOS leaves on a memory stick")
    whole.to_dataset().to_zarr(tmp_path / "store.zarr")
    whole.to_dataset().to_zarr(tmp_path / "old.zarr", zarr_format=2)

    for source in (parts, "daily", "daily/**/[ab].nc", "store.zarr", "old.zarr"):
        field = open_field(tmp_path / source if isinstance(source, str) else source)
        xr.testing.assert_equal(field, whole)


def test_dates_inside_a_gap(tmp_path):
    time = pd.date_range("2021-03-01", "2021-03-20").delete(range(5, 15))
    path = saved(maps(time.day, time=time), tmp_path / "a.nc")

    with pytest.raises(InputError, match="2021-03-08 to 2021-03-12 holds no data"):
        open_field(path, start="2021-03-08", end="2021-03-12")
    field = open_field(path, start="2021-03-04", end="2021-03-17")
    assert_array_equal(field[:, 0, 0], [4, 5, *[np.nan] * 10, 16, 17])


def test_noon_stamps_and_overlapping_files(tmp_path):
    a = saved(maps([10, 11, 12], "2020-01-01 12:00"), tmp_path / "a.nc")
    b = saved(maps([12, 13, 14], "2020-01-03"), tmp_path / "b.nc")

    assert_array_equal(open_field(a, end="2020-01-03").time, pd.date_range("2020-01-01", periods=3))
    assert_array_equal(open_field([a, b])[:, 0, 0], [10, 11, 12, 13, 14])
    saved(maps([12.5, 13, 14], "2020-01-03"), b)
    with pytest.raises(InputError, match=r"a\.nc and .*b\.nc .* 2020-01-03"):
        open_field([a, b])


@pytest.mark.parametrize("content", [b"", b"<html>502 Bad Gateway</html>"])
def test_a_broken_file_in_a_folder_is_named(tmp_path, content):
    for day in (12, 13, 14):
        saved(maps([18], f"2021-06-{day}"), tmp_path / f"sst_202106{day}.nc")
    (tmp_path / "sst_20210613.nc").write_bytes(content)
    with pytest.raises(InputError, match=r"sst_20210613\.nc: it is empty, damaged or not NetCDF"):
        open_field(tmp_path)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_file_cut_short_is_refused(tmp_path, sea, kind):
    path = saved(sea.sst[:50], tmp_path / "a.nc", format=kind, unlimited_dims=["time"])
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match=r"a\.nc: it is (cut short|empty, damaged)"):
        open_field(path)


def test_grids_that_differ_are_refused(tmp_path):
    def level(name, day, lat, lon):
        values = np.full((1, len(lat), len(lon)), 0.1)
        return saved(maps(values, f"2024-11-0{day}", lat, lon, "sla", "m"), tmp_path / name)

    coarse, fine = [0.125, 0.375], [0.0625, 0.1875, 0.3125, 0.4375]
    a = level("a.nc", 1, coarse, coarse)
    with pytest.raises(InputError, match=r"latitude and longitude: .*a\.nc has 2×2.*b\.nc has 4×4"):
        open_field([a, level("b.nc", 2, fine, fine)])
    with pytest.raises(InputError, match=r"in longitude: .*c\.nc has 2×2.*lon 0.375 to 0.625"):
        open_field([a, level("c.nc", 2, coarse, [0.375, 0.625])])


def test_each_file_has_its_own_packing(tmp_path):
    for day, scale, offset in ((1, 0.0001, 280), (2, 0.0002, 295)):
        packed = maps([10000], f"2019-02-0{day}", units="K").astype("int16")
        saved(packed.assign_attrs(scale_factor=scale, add_offset=offset), tmp_path / f"{day}.nc")
    field = open_field(tmp_path)
    for result in (field, open_field(saved(field, tmp_path / "joined.cdf"))):
        assert_allclose(result[:, 0, 0], [7.85, 23.85], atol=1e-3)


def test_hours_become_daily_means_however_they_are_filed(tmp_path):
    hour = np.arange(48)
    time = pd.date_range("2022-07-01", periods=48, freq="h")
    hourly = maps(20 + 2 * (hour // 24) + 0.1 * (hour % 24), time=time)
    split = [saved(hourly[:30], tmp_path / "a.nc"), saved(hourly[28:], tmp_path / "b.nc")]
    for field in (offing.as_field(hourly), open_field(split)):
        assert_allclose(field[:, 0, 0], [21.15, 23.15], atol=1e-3)


def test_calendars(tmp_path):
    def on_calendar(calendar):
        attrs = {"units": "days since 2020-02-27", "calendar": calendar}
        return saved(
            maps([1, 2, 3]).assign_coords(time=("time", [0, 1, 2], attrs)), tmp_path / "a.nc"
        )

    field = open_field(on_calendar("noleap"))
    assert dates(field.time)[-1] == "2020-03-01"
    assert_array_equal(field[:, 0, 0], [1, 2, np.nan, 3])
    with pytest.raises(InputError, match="360-day"):
        open_field(on_calendar("360_day"))


@pytest.mark.parametrize(
    ("name", "units", "stored", "expected"),
    [
        ("sst", "degF", 68, ("sst", "degC", 20)),
        ("SST", "°C", 20, ("sst", "degC", 20)),
        ("tos", None, 293.15, ("sst", "degC", 20)),
        ("sla", "cm", -99, ("sla", "m", -0.99)),
        ("zos", "meters", 0.5, ("adt", "m", 0.5)),
        ("so", "PSU", 35, ("sss", "1e-3", 35)),
        ("chl", "mg m-3", 2, ("chl", "mg m-3", 2)),
        ("lower", "m", 2, ("lower_value", "m", 2)),
        ("sst_anomaly", "K", 2, ("sst_anomaly", "K", 2)),
    ],
)
def test_names_and_units(name, units, stored, expected):
    field = offing.as_field(maps([stored], name=name, units=units))
    assert (field.name, field.units, float(field[0, 0, 0])) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "units", "stored", "true_units", "expected"),
    [("sst", "degC", 293.15, "K", 20), ("sst", "K", 20, "degC", 20), ("sla", None, 15, "cm", 0.15)],
)
def test_doubtful_units_are_refused_until_named(
    tmp_path, name, units, stored, true_units, expected
):
    path = saved(maps([stored], name=name, units=units), tmp_path / "a.nc")
    with pytest.raises(InputError, match="--units"):
        open_field(path)
    assert_allclose(open_field(path, units=true_units), expected, atol=1e-4)


@pytest.mark.parametrize("marker", [-999, -9.99, -327.68, 85, 1e20, np.inf])
def test_undeclared_fill_values_become_missing(marker, caplog):
    assert_array_equal(offing.as_field(maps([15, marker, 16]))[:, 0, 0], [15, np.nan, 16])
    assert "read as missing" in caplog.text


@pytest.mark.parametrize(
    ("name", "units", "sea", "land"), [("sst", "K", 290, 0), ("u", "m/s", 1, -999)]
)
def test_land_stored_as_a_number_becomes_missing(name, units, sea, land):
    field = offing.as_field(maps([[[land, land], [land, sea]]], name=name, units=units))
    assert_array_equal(field[0].notnull(), [[False, False], [False, True]])


def test_centimetres_labelled_as_metres_are_refused():
    with pytest.raises(InputError, match="cannot be sea level anomaly in m"):
        offing.as_field(maps(np.linspace(-20, 20, 25).reshape(1, 5, 5), name="sla", units="m"))


def test_a_day_with_under_half_its_hours_is_missing():
    hourly = maps(np.ones(55), time=pd.date_range("2022-07-01", periods=55, freq="h"))
    assert_array_equal(offing.as_field(hourly)[:, 0, 0], [1, 1, np.nan])


def test_dates_in_a_time_zone_keep_their_day():
    local = maps([1, 2], time=pd.date_range("2020-01-01", periods=2, tz="Asia/Shanghai"))
    assert dates(offing.as_field(local).time) == ["2020-01-01", "2020-01-02"]


def test_axes_stored_as_plain_variables(tmp_path):
    dataset = maps([1, 2]).swap_dims(time="k", lat="j", lon="i").to_dataset().reset_coords()
    assert open_field(saved(dataset, tmp_path / "a.nc")).shape == (2, 2, 2)


def test_what_is_left_out_or_lies_deep_is_told(tmp_path, caplog):
    saved(maps([9]).expand_dims(depth=[100.0, 200.0]), tmp_path / "a.nc")
    (tmp_path / "b.nc.part").touch()
    open_field(tmp_path)
    assert "lies at 100" in caplog.text and "b.nc.part" in caplog.text


def test_the_variable_is_chosen_or_asked_for(tmp_path, caplog):
    level = xr.Dataset(
        {name: maps([i], units="m") for i, name in enumerate(["adt", "sla", "err_sla"])}
    )
    path = saved(level, tmp_path / "level.nc")
    assert (open_field(path).name, open_field(path, "adt").name) == ("sla", "adt")
    assert "Using sla" in caplog.text
    with pytest.raises(InputError, match="no variable 'sst'; it holds adt, sla, err_sla"):
        open_field(path, "sst")
    with pytest.raises(InputError, match=r"several variables \(u, v\); choose one with --var"):
        open_field(saved(xr.Dataset({"u": maps([1]), "v": maps([2])}), tmp_path / "flow.nc"))


def test_the_surface_level_is_taken():
    levels = xr.concat([maps([5]), maps([18])], xr.DataArray([-50.0, -0.5], dims="depth"))
    assert_array_equal(offing.as_field(levels), 18)


def test_a_point_is_a_grid_of_one_cell(tmp_path):
    assert open_field(saved(maps([1, 2, 3])[:, 0, 0], tmp_path / "a.nc")).shape == (3, 1, 1)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (maps([1, 2, 3], time=["2020-01-15", "2020-02-15", "2020-03-15"]), "monthly"),
        (maps([1]).isel(time=0, drop=True), "no time coordinate"),
        (maps([1]).assign_coords(time=[0]), "holds no dates"),
        (maps([1]).expand_dims(member=3), "further dimension, 'member'"),
        (maps([1], lat=[4e6, 5e6]), "not in degrees"),
        (maps([1]).to_dataset(), "not Dataset"),
    ],
)
def test_what_is_not_daily_maps_is_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        offing.as_field(array)


def test_a_span_too_large_to_hold_is_refused_before_allocating():
    with pytest.raises(InputError, match="over the limit"):
        offing.as_field(
            maps(
                np.zeros((2, 150, 300)),
                time=["1900-01-01", "2100-01-01"],
                lat=np.linspace(0, 9, 150),
            )
        )


def test_a_year_or_month_spans_its_days(tmp_path):
    path = saved(maps(np.ones(800), "2019-06-01"), tmp_path / "a.nc")
    assert dates(open_field(path, start="2020", end="2020-02").time[[0, -1]]) == [
        "2020-01-01",
        "2020-02-29",
    ]
    for date in ("01/02/2020", "2020-02-30", "soon"):
        with pytest.raises(InputError, match="YYYY-MM-DD"):
            open_field(path, start=date)


def test_inspect_counts_gaps():
    values = np.ones((6, 2, 2))
    values[:, 0, 0] = values[2:4] = values[5, 1, 1] = np.nan
    summary = offing.inspect(maps(values))
    assert (summary["sea_cells"], summary["cells_with_gaps"], summary["missing_days"]) == (3, 1, 2)
    assert summary["gaps"] == ["2020-01-03 to 2020-01-04"]


@needs_real_data
@pytest.mark.parametrize("prefix", ["oisst", "2015", "ncdc", "era5", "dt_", "nrt_", "GLORYS"])
def test_providers_files_read_to_their_known_values(prefix):
    folder = SHARED / "data/formats"
    answers = json.loads((folder / "answers.json").read_text())
    names = [name for name in answers if name.startswith(prefix)]
    assert names
    for name in names:
        answer, first = answers[name], open_field(folder / name)[0]
        value = first.sel(lat=answer["lat"], lon=answer["lon"], method="nearest", tolerance=1e-3)
        assert float(value) == pytest.approx(answer["value"], abs=1e-3)
        assert (int(first.count()), *dates(first.time)) == (
            answer["valid_cells"],
            answer["first_time"][:10],
        )


def test_spikes_and_undeclared_markers_are_missing_and_a_storms_wake_is_not():
    values = 20 + np.random.default_rng(0).normal(0, 0.2, (200, 6, 6))
    values[50:, :3, :3] -= 7
    bad = np.random.default_rng(1).random(values.shape) < 0.03
    bad[:4] = False
    for name, units, marker in (("sst", "degC", 0), ("oxygen", "ml/l", 99.9)):
        field = offing.as_field(maps(np.where(bad, marker, values), name=name, units=units))
        assert (
            np.array_equal(field.isnull()[20:], bad[20:]) and not field.isnull().values[~bad].any()
        )
