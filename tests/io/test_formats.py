"""Folders as providers and accidents leave them, and formats besides plain NetCDF. All made up."""

import bz2
import gzip
import json
import tracemalloc
import zipfile

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, dates, maps, needs_real_data, saved
from shell import run

import offing
from offing import InputError, open_field

FORMATS = SHARED / "data/formats"


def day(number, value=None, **options):
    return maps([number if value is None else value], f"2020-01-{number:02}", **options)


def test_files_that_look_alike_but_are_not(tmp_path):
    values = 10 + np.arange(28.0).reshape(7, 2, 2)
    one = [maps(values)[[number]] for number in range(7)]
    packed = {"dtype": "i2", "scale_factor": 0.5, "add_offset": 3, "_FillValue": -1}
    saved(one[0], tmp_path / "0.nc")
    saved(one[1], tmp_path / "1.nc", encoding={"sst": packed}, format="NETCDF3_CLASSIC")
    saved(one[2][:, ::-1], tmp_path / "2.nc")
    saved(one[3].transpose("time", "lon", "lat"), tmp_path / "3.nc")
    saved((one[4] + 273.15).assign_attrs(units="K"), tmp_path / "4.nc")
    saved(one[5][0], tmp_path / "5.nc")
    saved(one[6][0], tmp_path / "6.nc")
    assert_allclose(open_field(tmp_path), values, atol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "packing"),
    [
        ("i2", {"scale_factor": np.float32(0.01), "add_offset": np.float32(5), "_FillValue": -3}),
        ("i2", {"scale_factor": 0.01, "missing_value": np.int16([-3, 100])}),
        ("i4", {"add_offset": 0.5}),
        ("i1", {"_Unsigned": "true", "scale_factor": 0.1, "_FillValue": -3}),
        ("u1", {"_Unsigned": "false", "_FillValue": 253}),
        ("f4", {"_FillValue": 100, "missing_value": np.float32(-3)}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*multiple fill values")
def test_files_read_from_a_template_are_unpacked_as_xarray_does(tmp_path, dtype, packing):
    for number in (1, 2):
        path = saved(day(number).to_dataset().drop_vars("sst"), tmp_path / f"{number}.nc")
        with netCDF4.Dataset(path, "a") as file:
            attrs = dict(packing)
            fill = attrs.pop("_FillValue", None)
            variable = file.createVariable("chl", dtype, ("time", "lat", "lon"), fill_value=fill)
            variable[:] = np.array([[[-3, -100], [7, 100]]]).astype(dtype)
            variable.setncatts(attrs)
    assert_allclose(open_field(tmp_path)[1], xr.load_dataset(path).chl[0], rtol=1e-6)


def test_final_and_later_maps_replace_earlier_ones(tmp_path):
    saved(day(1), tmp_path / "oisst.20200101.nc")
    saved(day(1, 9), tmp_path / "oisst.20200101_preliminary.nc")
    saved(day(2), tmp_path / "oisst.20200102_preliminary.nc")
    assert_allclose(open_field(tmp_path / "oisst*")[:, 0, 0], [1, 2])
    level = {"name": "sla", "units": "m"}
    for name, number, value in [
        ("nrt_a_20200101_20200107", 1, 0.9),
        ("dt_a_20200101_20200103", 1, 0.1),
        ("nrt_a_20200102_20200102", 2, 0.9),
        ("nrt_a_20200102_20200108", 2, 0.2),
    ]:
        saved(day(number, value, **level), tmp_path / f"{name}.nc")
    field = open_field(tmp_path, "sla")
    assert_allclose(field[:, 0, 0], [0.1, 0.2])
    assert "2 preliminary or earlier maps" in field.notices
    with pytest.raises(InputError, match="Choose one with --var"):
        open_field(tmp_path)


def test_global_files_that_count_longitude_differently(tmp_path):
    for number, first in ((1, 5), (2, -175)):
        lon = first + 10 * np.arange(36)
        saved(
            maps(np.tile(lon % 360 / 10, (1, 2, 1)), f"2020-01-0{number}", lon=lon),
            tmp_path / f"{number}.nc",
        )
    field = open_field(tmp_path)
    assert_allclose(field[:, 0], np.tile(field.lon / 10, (2, 1)))


def test_packed_files_and_strays_in_a_folder(tmp_path, caplog):
    plain = [saved(day(number), tmp_path / ".scratch").read_bytes() for number in (1, 2, 3)]
    (tmp_path / "a.nc.gz").write_bytes(gzip.compress(plain[0]))
    (tmp_path / "b.nc.bz2").write_bytes(bz2.compress(plain[1]))
    with zipfile.ZipFile(tmp_path / "c.nc", "w") as archive:
        archive.writestr("instant.nc", plain[2])
        archive.write(saved(day(3, name="ssr", units="J"), tmp_path / ".scratch"), "accum.nc")
    saved(day(1)[0].drop_vars("time").rename("elevation"), tmp_path / "etopo.nc")
    (tmp_path / "notes.csv").write_text("a,b")
    (tmp_path / "._a.nc").write_text("a resource fork")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert_allclose(open_field(tmp_path)[:, 0, 0], [1, 2, 3])
    assert "etopo.nc" in caplog.text
    (tmp_path / "a.nc.gz").write_bytes(gzip.compress(plain[0])[:-20])
    with pytest.raises(InputError, match=r"a\.nc\.gz: it is empty, damaged"):
        open_field(tmp_path)


def test_a_classic_file_that_lacks_only_its_last_bytes(tmp_path):
    for number in (1, 2):
        path = saved(day(number), tmp_path / f"{number}.nc", format="NETCDF3_CLASSIC")
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"2\.nc: it is cut short"):
        open_field(tmp_path)


@pytest.mark.parametrize(("length", "message"), [(1, None), (31, "is monthly")])
def test_a_mean_stamped_at_the_end_of_its_bounds(tmp_path, length, message):
    for number in (0, 1):
        clock = {"units": "days since 2020-01-01", "bounds": "edges"}
        dataset = day(5).assign_coords(time=("time", [length * (number + 1.0)], clock)).to_dataset()
        dataset["edges"] = ("time", "side"), length * np.array([[number, number + 1.0]])
        saved(dataset, tmp_path / f"{number}.nc")
    if message:
        assert message in offing.inspect(tmp_path)["refusal"]
    else:
        assert dates(open_field(tmp_path).time) == ["2020-01-01", "2020-01-02"]


@pytest.mark.parametrize(("lat", "lon"), [(60, 5), (-20, 180), (84, 0)])
def test_a_turned_grid_is_interpolated_without_its_land(tmp_path, lat, lon):
    def temperature(lat, lon):
        return 15 + 100 * np.cos(np.deg2rad(lat)) * np.sin(np.deg2rad(lon))

    row, column = np.indices((30, 40)) * 0.05
    north = lat + 0.8 * row + 0.6 * column
    east = (lon + (0.8 * column - 0.6 * row) / np.cos(np.deg2rad(lat)) + 180) % 360 - 180
    land, plane = column > 1.5, ("eta_rho", "xi_rho")
    levels = np.stack([north * 0 + 4, np.where(land, 3.5, temperature(north, east))])[None]
    variables = {"temp": (("ocean_time", "s_rho", *plane), levels, {"units": "Celsius"})}
    variables |= {
        "lat_rho": (plane, north),
        "lon_rho": (plane, east),
        "mask_rho": (plane, 1.0 * ~land),
    }
    path = saved(
        xr.Dataset(variables, {"ocean_time": pd.to_datetime(["2020"])}), tmp_path / "roms.nc"
    )
    field = open_field(path)
    assert 0.85 < field.count() / (~land).sum() < 1.15
    assert np.abs(field - temperature(field.lat, field.lon)).max() < 0.1
    box = field[:, 10:20, 10:20]
    part = open_field(path, region=(*box.lon.values[[0, -1]], *box.lat.values[[0, -1]]))
    assert_allclose(part, box, atol=0.01)


def test_a_box_of_global_files_costs_a_boxs_memory(tmp_path):
    axes = {"lat": np.arange(-89.75, 90, 0.5), "lon": np.arange(0.25, 360, 0.5)}
    for number in range(1, 6):
        saved(day(number, np.full((360, 720), 9.0), **axes), tmp_path / f"{number}.nc")
    open_field(tmp_path, region="-5,5,0,5")
    tracemalloc.start()
    assert open_field(tmp_path, region="-5,5,0,5").shape == (5, 10, 20)
    assert tracemalloc.get_traced_memory()[1] < 360 * 720 * 4
    tracemalloc.stop()


def test_too_many_values_are_refused_before_they_are_read(tmp_path, monkeypatch):
    for number in range(1, 6):
        saved(day(number), tmp_path / f"{number}.nc")
    for limit in ("MAX_VALUES", "IN_MEMORY"):
        monkeypatch.setattr(f"offing.executor.limits.{limit}", 10)
    assert len(open_field(tmp_path, start="2020-01-04")) == 2
    with pytest.raises(InputError, match="over the limit of 10 values"):
        open_field(tmp_path)
    monkeypatch.setattr("offing.io.files.finding.MAX_FILES", 4)
    with pytest.raises(InputError, match="over 4 files"):
        open_field(tmp_path)


@pytest.mark.parametrize("name", ["clean.nc", "clean.zarr"])
def test_convert_keeps_the_field_and_its_labels(tmp_path, sea, name):
    source = saved(sea.sla[:40].assign_coords(mdt=sea.sla[0].variable), tmp_path / "in.nc")
    for _ in range(2):
        run(f"convert {source} --end 2016-10 --out {tmp_path / name}")
    field = open_field(tmp_path / name)
    xr.testing.assert_equal(field, open_field(source))
    assert field.simulated
    assert "among the inputs" in run(f"convert {tmp_path} --out {tmp_path / name}", 2).stderr
    assert "in the way" in run(f"convert {tmp_path / name} --out {source}", 2).stderr


@needs_real_data
def test_grib_reads_to_its_daily_means_and_leaves_no_index(tmp_path):
    (tmp_path / "a.grib").write_bytes(whole := (FORMATS / "era5_temp.grib").read_bytes())
    first = open_field(tmp_path)[0]
    assert first.sel(lat=10, lon=129) == pytest.approx(
        (3 * 301.99292 + 301.8767) / 4 - 273.15, abs=1e-3
    )
    assert (first.isnull().sum(), len(list(tmp_path.iterdir()))) == (288, 1)
    (tmp_path / "a.grib").write_bytes(whole[:-999])
    with pytest.raises(InputError, match="damaged or not GRIB"):
        open_field(tmp_path)


@needs_real_data
@pytest.mark.parametrize(("var", "value"), [("sst", 6.8326), ("adt", 0.3668)])
def test_real_roms_output(var, value):
    first = open_field(FORMATS / "roms_Nordic_subset.nc", var)[0]
    assert first.interp(lat=67.4086, lon=13.4782) == pytest.approx(value, rel=0.01)
    assert 420 < first.count() < 490


@needs_real_data
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nemo*", "monthly"),
        ("tos*", "360-day"),
        ("ersst*", "360-day"),
        ("cmems*", "yearly"),
        ("*.tif", "no dates or units"),
    ],
)
def test_what_cannot_be_forecast_is_still_described(name, cause, tmp_path):
    assert cause in run(f"forecast '{FORMATS / name}' --out {tmp_path}", 2).stderr
    summary = json.loads(run(f"inspect '{FORMATS / name}' --json").stdout)
    assert cause in summary["refusal"]
    assert summary["sea_cells"] >= 9


def test_other_processes_read_the_same_and_a_bad_file_is_still_named(tmp_path, monkeypatch):
    monkeypatch.setattr("offing.io.files.templates.WORTH_PROCESSES", 0)
    for number in range(1, 6):
        saved(day(number)[:, :: 1 if number != 3 else -1], tmp_path / f"{number}.nc")
    assert_allclose(open_field(tmp_path)[:, 0, 0], [1, 2, 3, 4, 5])
    (tmp_path / "4.nc").write_text("<html>")
    with pytest.raises(InputError, match=r"4\.nc: it is empty"):
        open_field(tmp_path)


def test_a_change_of_sampling_rate_loses_no_day():
    times = [
        *pd.date_range("2020-01-01", periods=4),
        *pd.date_range("2020-01-05", periods=51, freq="h"),
    ]
    field = offing.as_field(maps(np.ones(55), time=times))
    assert_allclose(field[:, 0, 0], [1] * 6 + [np.nan])


def test_maps_that_a_download_never_filled_are_missing():
    values = np.full((4, 5, 5), 9.0)
    values[2:] = 0
    assert_allclose(offing.as_field(maps(values))[:, 0, 0], [9, 9, np.nan, np.nan])


@pytest.mark.parametrize(("land", "shear"), [(0, 0), (-9.99, 0.02), (-999, 0.02)])
def test_a_models_land_never_leaks_into_its_sea(land, shear):
    row, column = np.indices((12, 12))
    coords = {
        "time": pd.to_datetime(["2020"]),
        "nav_lat": (("y", "x"), 40 + 0.1 * row + shear * column),
    }
    coords["nav_lon"] = ("y", "x"), 0.1 * column
    level = xr.DataArray(
        np.where(column > 8, land, 0.4)[None], coords, ("time", "y", "x"), "zos", {"units": "m"}
    )
    field = offing.as_field(level)
    assert_allclose([field.min(), field.max()], 0.4, 1e-5)
