"""Small CSV files of a point or a box."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from seas import SHARED, dates, maps, needs_real_data

from offing import InputError, open_field

DAYS = pd.date_range("2021-03-11", periods=4)
VALUES = [12.5, 13.25, np.nan, 14]


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "buoy.csv").write_text(text, encoding)
    return open_field(tmp_path / "buoy.csv", **options)


def table(header, date="%Y-%m-%d", separator=",", point=".", scale=1, offset=0):
    numbers = ["" if np.isnan(v) else f"{v * scale + offset:g}".replace(".", point) for v in VALUES]
    return "\n".join([header, *map(separator.join, zip(DAYS.strftime(date), numbers, strict=True))])


@pytest.mark.parametrize(
    "text",
    [
        table("date,sst"),
        table("date,sst") + "\nSource: station 44013, NOAA, 2021",
        table("time,analysed_sst\nUTC,kelvin", "%Y-%m-%dT12:00:00Z", offset=273.15),
        table("\ufeffDate;Water Temp (°C)", "%d.%m.%Y", ";", ","),
        table("Date,Temperature [°F]", "%m/%d/%Y 8:30 AM", scale=1.8, offset=32),
        table("Buoy 7, date of issue\n\nTimestamp\tWTMP", "%d-%b-%y", "\t") + "\n\t\nSource: us\t",
        table("date,sst", "%A %B %dth %Y 11 pm"),
        table("Date,Time,SST", "%Y/%m/%d,23:00"),
        table("date,sst", "%Y-%m-%d 23:00:00-08:00"),
        table("Year,Month,Day,SST", "%Y,%m,%d"),
        table("#YY  MM DD hh mm WTMP\n#yr  mo dy hr mn degC", "%Y %m %d 00 50", " "),
        "Date,SST\n44269,14\n44266,12.5\n44267,13.25\n44267,13.25",
    ],
)
def test_a_buoy_series_however_it_is_saved(tmp_path, text):
    field = read(tmp_path, text)
    assert (field.name, dates(field.time)) == ("sst", list(DAYS.strftime("%F")))
    assert_allclose(field[:, 0, 0], VALUES, atol=1e-3)
    assert "no position" in field.notices


def test_a_degree_sign_from_an_old_spreadsheet(tmp_path):
    assert_allclose(
        read(tmp_path, table("Date,Temp °F", scale=1.8, offset=32), "cp1252")[0], 12.5, 1e-5
    )


def test_utf_16_is_refused_with_its_cause_but_a_stray_zero_byte_is_not(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, table("Date\tTemp", separator="\t"), "utf-16")
    assert_allclose(
        read(tmp_path, table("site,date,sst", "Pier?,%F").replace("?", "\0"))[:, 0, 0], VALUES
    )


def test_24_00_is_the_start_of_the_next_day(tmp_path):
    assert dates(read(tmp_path, table("date,sst", "%F 24:00")).time)[0] == "2021-03-12"


def test_a_box_as_erddap_serves_it(tmp_path):
    box = maps(np.arange(24).reshape(4, 2, 3), "2021-03-11 12:00").where(lambda v: v != 4)
    rows = (
        box.rename(lat="latitude", lon="longitude").expand_dims(zlev=[0.0], axis=1).to_dataframe()
    )
    header, body = rows.to_csv(na_rep="NaN", date_format="%Y-%m-%dT%H:%M:%SZ").split("\n", 1)
    text = f"{header}\nUTC,m,degrees_north,degrees_east,degree_C\n{body}"
    assert_allclose(read(tmp_path, text), box)
    assert_allclose(open_field(tmp_path, region="21,22,10,10"), box[:, :1, 1:])


def test_a_mooring_that_swings_and_has_two_sensors(tmp_path):
    rows = [
        f"{day:%F},43.{50 + k},-69.8,{z},{12 + k - z}" for k, day in enumerate(DAYS) for z in (1, 5)
    ]
    field = read(tmp_path, "\n".join(["time,lat,lon,depth,temperature", *rows]))
    assert_allclose(field.values.ravel(), [11, 12, 13, 14])
    assert_allclose(field.lat, 43.515)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,sst\n01/02/2021,1\n02/02/2021,2", "day or month first"),
        ("date,sst\n2021-02-01,1\n2021-02-30,2", "line 3: '2021-02-30' is not a date"),
        ("date,sst\n2021-02-01,1\n2021-02-02,2\n2021-02-03,2..1", "line 4: sst is '2..1'"),
        ("date,sst\n2021-02-01,1\n2021-02-01,2", "different values for 2021-02-01"),
        ("date,a,b\n2021-02-01,1,2", "choose one with --var"),
        ("date,lat,lon,sst\n2021-02-01,1,2,9\n2021-02-02,3,4,9", "position moves"),
        ("2021-02-01,1\n2021-02-02,2", "no row names its columns"),
        ('date,sla (mm)\n2021-02-01,"1,050"', "comma in '1,050' is ambiguous"),
        ("year,month,day,sst\n2021,13,1,9", "line 2"),
        ("date,sst\n2021-02-01,1,2", "line 2 has 3 values under 2 column names"),
        ("date,sst,sst\n2021-02-01,1,2", "two columns named 'sst'"),
        ("date,sst\n2021-02-01,1 C\n2021-02-02,34 F", "sst is in both C and F"),
        ("date,sst\n", "no rows"),
        ("", "no row names its columns"),
    ],
)
def test_an_ambiguous_or_faulty_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@needs_real_data
def test_a_real_point_series_from_erddap():
    field = open_field(SHARED / "data/formats/erddap_point_sst.csv")
    assert_allclose(
        [field.lat[0], field.lon[0], *field[[0, -1], 0, 0]], [34.725, -121.675, 13.37, 16.36], 1e-5
    )
    assert dates(field.time[field[:, 0, 0].isnull()]) == ["2022-01-17", "2022-05-27", "2022-06-02"]


@pytest.mark.parametrize(
    ("header", "place"), [("Lat (°S),Lon (°W)", "43.1,70"), ("lat,lon", "43.1S,70W")]
)
def test_compass_points_and_a_position_given_once(tmp_path, header, place):
    field = read(
        tmp_path, f"date,{header},depth,sst\n2021-01-01,{place},1.01,9\n2021-01-02,,,1.02,8"
    )
    assert_allclose([field.lat[0], field.lon[0], *field[:, 0, 0]], [-43.1, -70, 9, 8])
