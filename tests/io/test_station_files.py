"""Loggers' exports, buoys' files and workbooks, as the sea and as its weather."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, dates, maps, needs_real_data, saved

from offing import InputError, open_field, open_weather

HOURS = pd.date_range("2021-06-13", periods=72, freq="h")
CELSIUS = np.repeat([10, 15, 20], 24)
THREE_DAYS = ["2021-06-13", "2021-06-14", "2021-06-15"]


def written(folder, text, name="station.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def export(header, row, hours=HOURS):
    """`row` is a date format that may hold `{n}`, and the temperature as `{c}` or `{f}`."""
    rows = [
        hour.strftime(row).format(n=n, c=c, f=f"{c * 1.8 + 32:.3f}", unix=int(hour.timestamp()))
        for n, (hour, c) in enumerate(zip(hours, CELSIUS, strict=True), 1)
    ]
    return "\n".join([header, *rows])


def weather_of(inputs):
    return {name: own.values[:, 0] for name, own in open_weather(inputs, maps([1.0])).items()}


LOGGERS = {
    "HOBOware": (
        '"Plot Title: Cage 1"\n"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)",'
        '"Batt, V (LGR S/N: 1)","Stopped (LGR S/N: 1)"',
        "{n},%m/%d/%y %I:%M:%S %p,{f},3.1,",
    ),
    "HOBOware, unquoted": (
        "Plot Title: 1\n#\tDate Time, GMT-05:00\tTemp, °F (LGR S/N: 1, SEN S/N: 1)",
        "{n}\t%m/%d/%y %I:%M:%S %p\t{f}",
    ),
    "HOBOware, with bare commas": (
        "Plot Title: 1\n#,Date Time, GMT-05:00,Temp, °F (LGR S/N: 1, SEN S/N: 1)",
        "{n},%m/%d/%y %I:%M:%S %p,{f}",
    ),
    "a dash for no units": ("station,time,sst\n-,-,-", "#3,%Y-%m-%d %H:%M,{c}"),
    "HOBOconnect": (
        "#,Date-Time (EDT),Ch: 1 - Temperature   (°C) ,Ch: 2 - Light   (lux)",
        "{n},%m/%d/%Y %H:%M:%S EDT,{c},80",
    ),
    "year first": ("No.,Time,Temperature°C", "{n},%y/%m/%d %H:%M,{c}"),
    "iButton": (
        "1-Wire/iButton Part Number: DS1922L\nMission Start Time: Sun Jun 13 00:00:00 EDT 2021\n"
        "Sample Rate: Every 60 minute(s)\n\nDate/Time,Unit,Value",
        "%m/%d/%y %I:%M:01 %p,F,{f}",
    ),
    "Minilog": (
        "Source Device: Minilog-II-T\nStudy Start Time: 2021-06-13 00:00:00\n"
        "Date(yyyy-mm-dd),Time(hh:mm:ss),Temperature (ºC)",
        "%Y-%m-%d,%H:%M:%S,{c}",
    ),
    "Campbell": (
        '"TOA5","Pier","CR1000","1","Std.32","CPU:a.CR1","9","Hourly"\n'
        '"TIMESTAMP","RECORD","Temp_C_Avg"\n"TS","RN","Deg C"\n"","","Avg"',
        '"%Y-%m-%d %H:%M:%S",{n},{c}',
    ),
    "settings above": (
        "Serial,1234\nStart time,2021-06-13\nInterval,60\n\nWhen,temp_f",
        "%a %b %d %H:%M:%S %Y,{f}",
    ),
    "no name for dates": (",sst", "%Y-%m-%d %H:%M:%S,{c}"),
    "any name for dates": ("Station,Pier\nZeitpunkt;Temperatur [°C]", "%d.%m.%Y %H:%M;{c},0"),
    "a column of hours": ("Date,Hour,SST", "%Y%m%d,%H,{c}"),
    "run together": ("time,sst", "%Y%m%d%H%M,{c}"),
    "Unix time": ("timestamp,sst", "{unix},{c}"),
    "NDBC ocean": (
        "#YY  MM DD hh mm DEPTH OTMP COND SAL\n#yr  mo dy hr mn m degC mS/cm psu",
        "%Y %m %d %H %M 1.0 {c} 99.00 99.00",
    ),
}


@pytest.mark.parametrize("logger", LOGGERS)
def test_a_loggers_export_needs_no_option(tmp_path, logger):
    field = open_field(written(tmp_path, export(*LOGGERS[logger])))
    assert (field.name, dates(field.time)) == ("sst", THREE_DAYS)
    assert_allclose(field[:, 0, 0], [10, 15, 20], atol=1e-3)
    assert (field.lat.item(), field.lon.item()) == (0, 0)


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d/%m/%y"])
def test_hours_that_run_through_midnight_settle_the_order_of_day_and_month(tmp_path, form):
    text = export("Date Time,Temp", form + " %H:%M,{c}", HOURS - pd.Timedelta(days=10))
    assert dates(open_field(written(tmp_path, text)).time)[0] == "2021-06-03"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (export("time,sst", "%F %R,{c}\n%F %R,3"), "different values for 2021-06-13"),
        ("date,sst\n2021-06-13,9\ndate,sss\n2021-06-14,32", "line 3 starts a table"),
        ("date,time,sst\n2021-06-13,12:00,9\n2021-06-14,25:61,9", "'25:61' is not a time"),
        ("from,to,sst\n2021-06-13,2021-06-14,9", "both 'from' and 'to' hold dates"),
        ("date a b\n2021-06-13 1 2\n2021-06-14   2", "line 3 has a blank"),
    ],
    ids=["two series", "two tables", "a wrong clock", "two dates", "a blank among spaces"],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        open_field(written(tmp_path, text))


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["1.013,2", "998,5"], [1013.2, 998.5]),
        (";", ["1 013,2", "1\u202f009,5"], [1013.2, 1009.5]),
        (";", ["1.013", "998,5"], [1013, 998.5]),
        (";", ["1'013.2", "998.5"], [1013.2, 998.5]),
        (";", ["1,013", "0,998"], [1.013, 0.998]),
        (",", ['"1,013.2"', '"1,009"'], [1013.2, 1009]),
        (",", ["1.013", "1.009"], [1.013, 1.009]),
        (",", ["1013.2 hPa", "998 hPa"], [1013.2, 998]),
    ],
)
def test_thousands_marks(tmp_path, separator, cells, expected):
    rows = zip(["date", *THREE_DAYS], ["pressure", *cells], strict=False)
    path = written(tmp_path, "\n".join(map(separator.join, rows)))
    assert_allclose(weather_of(path)["pressure"], expected, 1e-6)


def test_whatever_is_left_out_is_named(tmp_path):
    text = "date,sst,level\n2021-06-13,10,<1\n2021-06-14,ERR,<2\n,11,\n2021-06-15,12,3"
    notices = open_field(written(tmp_path, text)).notices
    assert "Left out level: it holds text, such as '<1'" in notices
    assert "words such as 'ERR'" in notices
    assert "no date were left out: 1, from line 4" in notices


@pytest.mark.parametrize(
    ("header", "place"),
    [
        ("date,sst,lat,lon", "43.5N,70°15'W"),
        ("date,sst,Latitude,Longitude", 'N 43 30.0,"70°15\'00"" W"'),
        ("date,sst,lat_dd,Long W", '"43,5",70.25'),
        ("date,sst,lat,NS,lon,EW", "43.5,N,70.25,W"),
        ("date,sst,Breite,Länge", "43.5N,70.25W"),
        ("date,sst,position", "43.5N 70.25W"),
        ("date,sst,position", '"43.5, -70.25"'),
        ("Latitude: 43.5 N  Longitude: 70.25 W\ndate,sst", ""),
    ],
)
def test_positions_however_they_are_written(tmp_path, header, place):
    field = open_field(written(tmp_path, f"{header}\n2021-06-13,9,{place}\n2021-06-14,8,{place}"))
    assert_allclose([field.lat.item(), field.lon.item()], [43.5, -70.25])


@pytest.mark.parametrize(
    ("header", "place", "cause"),
    [
        ("lat,lon", "north pier,70W", "line 2: 'north pier' is not a latitude"),
        ("lat,lon", "43.5N,70°75'W", "is not a longitude"),
        ("lat,lon", "70W,43N", "'70W' is not a latitude"),
        ("lat,lon", "4330.0,7015.0", "'4330.0' is not a latitude"),
        ("lat,lon", "43.5,", "a latitude but no longitude"),
    ],
)
def test_a_position_that_cannot_be_read_is_refused(tmp_path, header, place, cause):
    with pytest.raises(InputError, match=cause):
        open_field(written(tmp_path, f"date,sst,{header}\n2021-06-13,9,{place}"))


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2)
    return path


def test_a_workbook_with_notes_and_a_sheet_for_each_period(tmp_path):
    table = pd.DataFrame({"Day": HOURS.date, "Clock": HOURS.time, "Temp (°C)": CELSIUS + 0.125})
    notes = pd.DataFrame({"Setting": ["Serial"], "Value": [1234]})
    workbook(tmp_path / "cage.xlsx", notes=notes, first=table[:30], second=table[30:])
    written(tmp_path, "lock", "~$cage.xlsx")
    field = open_field(tmp_path)
    assert dates(field.time) == THREE_DAYS
    assert_allclose(field[:, 0, 0], [10.125, 15.125, 20.125])


def test_a_workbook_that_cannot_be_used_is_refused_with_advice(tmp_path):
    one, other = (pd.DataFrame({"time": HOURS, name: CELSIUS}) for name in ("sst", "sss"))
    for path, cause in {
        workbook(tmp_path / "two.xlsx", a=one, b=other): "sheets 'a', 'b' hold different tables",
        written(tmp_path, "<html>", "bad.xlsx"): "damaged or not Excel",
        written(tmp_path, "old", "old.xls"): r"Save it as \.xlsx or CSV",
        written(tmp_path, "PK\3\4", "open.ods"): r"Save it as \.xlsx or CSV",
    }.items():
        with pytest.raises(InputError, match=cause):
            open_field(path)


def test_a_folder_of_station_files_and_notes(tmp_path):
    header, *rows = export("YYYY MM DD hh WTMP", "%Y %m %d %H {c}").splitlines()
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress("\n".join([header, *rows[:30]]).encode()))
    written(tmp_path, "\n".join([header, *rows[30:]]), "b.txt")
    written(tmp_path, "From the pier.", "README.txt")
    assert_allclose(open_field(tmp_path)[:, 0, 0], [10, 15, 20])
    written(tmp_path, "", "c.txt")
    with pytest.raises(InputError, match=r"c\.txt"):
        open_field(tmp_path)


def test_a_zipped_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "cage.zip", "w") as archive:
        archive.writestr("cage.csv", export("time,sst", "%F %R,{c}"))
    assert_allclose(open_field(tmp_path / "cage.zip")[:, 0, 0], [10, 15, 20])


@needs_real_data
def test_four_years_of_a_shore_station(tmp_path):
    for path in SHARED.glob("data/stations/casm1*"):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        # The first days keep all ten readings an hour. One an hour is enough for the rest.
        (tmp_path / path.name).write_bytes(gzip.compress(b"".join(lines[:500] + lines[500::10]), 1))
    field = open_field(tmp_path)
    assert field.shape == (1461, 1, 1)
    assert_allclose(field[0], 0.997, atol=1e-3)
    assert field.max() < 25


@pytest.mark.parametrize(
    ("header", "date", "nines"),
    [
        (
            "#YY  MM DD hh mm WDIR WSPD MWD PRES ATMP WTMP VIS\n"
            "#yr  mo dy hr mn degT m/s degT hPa degC degC mi",
            "%Y %m %d %H %M",
            "999 99.0 999 9999.0 999.0 999.0 99.0",
        ),
        ("YY MM DD hh WD WSPD MWD BAR ATMP WTMP VIS", "%y %m %d %H", "999 99.0 999 9999 999 99 99"),
        ("#YY MM DD hh mm WDIR WSPD MWD PRES ATMP WTMP VIS", "%Y %m %d %H %M", "MM " * 7),
    ],
)
def test_a_buoy_file_as_weather(tmp_path, header, date, nines):
    directions = np.array([10, 180, 350])
    readings = [f"{direction} 6.0 99 999.0 12.0 10.0 99.0" for direction in directions.repeat(24)]
    rows = [
        f"{hour:{date}} {nines if hour.hour in (3, 15) else values}"
        for hour, values in zip(HOURS, readings, strict=True)
    ]
    weather = weather_of(written(tmp_path, "\n".join([header, *rows]), "buoy.txt"))
    expected = {
        "wind_speed": 6,
        "pressure": 999,
        "air_temperature": 12,
        "eastward_wind": -6 * np.sin(np.deg2rad(directions)),
        "northward_wind": -6 * np.cos(np.deg2rad(directions)),
    }
    assert weather.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(weather[name], values, atol=1e-3)


def test_wind_speed_is_computed_before_averaging(tmp_path):
    east = maps(np.where(HOURS.hour < 12, 10, -10), time=HOURS, name="u10", units="m/s")
    north = xr.zeros_like(east).rename("v10")
    files = [saved(east, tmp_path / "u.nc"), saved(north, tmp_path / "v.nc")]
    for inputs in (xr.merge([east, north]), files):
        weather = weather_of(inputs)
        assert_allclose([weather["wind_speed"], weather["eastward_wind"]], [[10] * 3, [0] * 3])


def test_a_forecasts_wind_speed_and_its_partial_last_day():
    lead = xr.Variable("lead", np.arange(0, 49, 6), {"units": "hours"})
    wind = {"u10": ("lead", 10.0 * (-1) ** np.arange(9)), "v10": ("lead", np.zeros(9))}
    weather = open_weather(xr.Dataset(wind, {"lead": lead, "issued": HOURS[0]}), maps([1.0]))
    assert_allclose(weather.wind_speed_forecast.squeeze(), [10, 10])


def test_one_hour_is_not_a_day_of_weather():
    air = xr.Dataset({"t2m": ("time", np.where(np.arange(72) < 49, 5.0, np.nan))}, {"time": HOURS})
    assert_allclose(weather_of(air)["air_temperature"], [5, 5, np.nan])


def test_era5_versions_of_the_weather_are_merged():
    final, early = (maps(values, name="t2m") for values in ([5, 6, np.nan], [np.nan, 9, 7]))
    both = xr.concat([early, final], xr.DataArray([5, 1], dims="expver", name="expver"))
    assert_allclose(open_weather(both.to_dataset(), final).air_temperature.squeeze(), [5, 6, 7])
