"""Weather as providers publish it. Each file holds planted values, in its own units and layout."""

import json

import eccodes
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, maps, needs_real_data, saved
from shell import run

from offing import InputError, open_weather

SEA = maps([1.0], lat=[10, 11], lon=[20, 21])
DAYS = pd.date_range("2021-06-01", periods=4)
WATTS = np.array([100.0, 200, 300, 400])  # on each of those days


def series(time, **variables):
    """Each variable is its values, or those and its attributes."""
    pairs = {k: v if isinstance(v, tuple) else (v, {}) for k, v in variables.items()}
    shaped = {k: ("time", np.broadcast_to(v, len(time)), attrs) for k, (v, attrs) in pairs.items()}
    return xr.Dataset(shaped, {"time": time})


def read(inputs, name):
    return open_weather(inputs, SEA)[name].squeeze()


def write_grib(path, messages):
    """Each message is a short name, a run, the first and last hour, a value, and further keys."""
    with path.open("wb") as file:
        for name, issued, start, end, value, keys in messages:
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            layout = {"dataDate": int(f"{issued:%Y%m%d}"), "dataTime": issued.hour * 100, **keys}
            if name == "ssr":
                layout |= {"productDefinitionTemplateNumber": 8, "stepType": "accum"}
            for key, each in (layout | {"shortName": name}).items():
                eccodes.codes_set(message, key, each)
            eccodes.codes_set(message, "stepRange", f"{start}-{end}" if start < end else str(end))
            eccodes.codes_set_values(
                message, np.full(eccodes.codes_get_size(message, "values"), value)
            )
            file.write(eccodes.codes_get_message(message))
            eccodes.codes_release(message)
    return path


@pytest.mark.parametrize(
    ("name", "stored", "units", "standard", "expected"),
    [
        ("t2m", 283.15, "", "air_temperature", 10),
        ("air_temp_f", 32, "", "air_temperature", 0),
        ("temperature", 77, "", "air_temperature", 25),
        ("temperature_2m", 50, "degF", "air_temperature", 10),
        ("wspd", 36, "km/h", "wind_speed", 10),
        ("wind_u_10m", 10, "knots", "eastward_wind", 5.144),
        ("prmsl", 101300, "", "pressure", 1013),
        ("sdlwrf", 300, "W m**-2", "downward_thermal_flux", 300),
        ("shortwave_radiation", 100, "W/m²", "solar_flux", 94),
        ("shortwave_radiation_sum", 17.28, "MJ/m²", "solar_flux", 188),
        ("ssr", 200 * 86400, "J m**-2", "solar_flux", 200),
        ("ssr", 200 * 3600, "J m**-2", "solar_flux", 200),  # ERA5's daily mean of hourly sums
        ("lhtfl", 120, "W m-2", "latent_flux", -120),
        ("latent_flux", 120, "W m-2", "latent_flux", -120),
    ],
)
def test_units_and_signs(name, stored, units, standard, expected):
    assert_allclose(
        read(series(DAYS, **{name: (stored, {"units": units})}), standard), expected, 1e-3, 1e-3
    )


def test_era5s_fluxes_are_downward_whatever_their_standard_names_say():
    hours = pd.date_range("2021-06-01 01:00", periods=96, freq="h")  # each ends its hour
    joules, units = 3600 * np.repeat(WATTS, 24), {"units": "J m**-2"}
    upward = units | {"standard_name": "surface_upward_latent_heat_flux"}
    era5 = series(
        hours,
        ssr=(joules, units),
        str=(-0.1 * joules, units),
        slhf=(-0.3 * joules, upward),
        sshf=(0.1 * joules, units),
    )
    assert_allclose(read(era5, "heat_flux"), 0.7 * WATTS, 1e-5)


def test_a_sum_over_an_unclear_period_is_left_out_and_named():
    hours = pd.date_range(DAYS[0], periods=32, freq="3h")
    weather = open_weather(series(hours, t2m=280, ssr=(300 * 3600, {"units": "J m-2"})), SEA)
    assert list(weather) == ["air_temperature"] and "ssr: it is a sum" in weather.left_out


def test_a_reanalysis_of_short_runs_is_the_past(tmp_path):
    messages = []
    for start in pd.date_range("2021-05-31 18:00", periods=9, freq="12h"):
        for hour in range(1, 13):
            day = (start + pd.Timedelta(hours=hour - 0.5) - DAYS[0]).days
            messages.append(("ssr", start, hour - 1, hour, 3600 * 100.0 * (day + 1), {}))
    path = write_grib(tmp_path / "era5.grib", messages)
    converted = xr.load_dataset(path, engine="cfgrib", indexpath="", decode_timedelta=True)
    for inputs in (path, converted, saved(converted, tmp_path / "era5.nc")):
        assert_allclose(read(inputs, "solar_flux").sel(time=DAYS), WATTS, 1e-4)


@pytest.mark.parametrize("layout", ["one file", "a file a step", "NetCDF"])
def test_runs_whose_sums_count_from_their_start(tmp_path, layout):
    steps, folder = {}, tmp_path / "runs"
    for number, issued in enumerate(DAYS[:2]):
        for hour in range(0, 73, 6):
            joules = 3600 * np.repeat(WATTS + number, 24)[:hour].sum()
            steps[f"{number}-{hour}"] = [("2t", issued, hour, hour, 280.0 + hour // 24, {})]
            steps[f"{number}-{hour}"] += [("ssr", issued, 0, hour, joules, {})] * (hour > 0)
    inputs = write_grib(tmp_path / "runs.grib2", [each for step in steps.values() for each in step])
    if layout == "a file a step":
        (inputs := folder).mkdir()
        for name, messages in steps.items():
            write_grib(folder / f"{name}.grib2", messages)
    elif layout == "NetCDF":
        options = {"engine": "cfgrib", "indexpath": "", "decode_timedelta": True}
        parts = [
            xr.load_dataset(inputs, filter_by_keys={"shortName": n}, **options)
            for n in ("2t", "ssr")
        ]
        inputs = [saved(part, tmp_path / f"{n}.nc") for n, part in enumerate(parts)]
    weather = open_weather(inputs, SEA).squeeze()
    assert "time" not in weather.dims and list(weather.lead) == [0, 1, 2]
    assert_allclose(weather.solar_flux_forecast, [WATTS[:3], WATTS[:3] + 1], 1e-4)
    assert_allclose(weather.air_temperature_forecast, [[6.85, 7.85, 8.85]] * 2, 1e-4)


def test_means_that_start_again_every_six_hours_with_members(tmp_path):
    """As NCEP gives them. The flux is 100 in the first three hours of six, and then 300."""
    keys = {"productDefinitionTemplateNumber": 11}
    messages = [
        (
            "avg_sdlwrf",
            DAYS[0],
            (end - 1) // 6 * 6,
            end,
            (100.0 if end % 6 else 200) + 10 * member,
            keys | {"number": member},
        )
        for member in range(3)
        for end in range(3, 49, 3)
    ]
    weather = open_weather(write_grib(tmp_path / "gefs.grib2", messages), SEA).squeeze()
    assert_allclose(weather.downward_thermal_flux_forecast, [210, 210])
    assert_allclose(weather.downward_thermal_flux_spread, [10, 10])


def test_an_ensemble_by_init_time_and_lead_time_and_its_summary_read_again(tmp_path):
    coords = {
        "init_time": DAYS[:2],
        "ensemble_member": [0, 1, 2],
        "lead_time": pd.to_timedelta(range(0, 48, 3), "h"),
        "latitude": [12.0, 10],
        "longitude": [19.0, 21],
    }
    air = xr.DataArray(np.zeros((2, 3, 16, 2, 2)), coords, name="temperature_2m")
    air = air + air.ensemble_member + 10 * air.lead_time.dt.days + 100 * (air.latitude > 11)
    dataset = air.rename("temperature_2m").assign_attrs(units="degree_Celsius").to_dataset()
    dataset.to_zarr(tmp_path / "gefs.zarr", consolidated=False)
    for inputs in (dataset, tmp_path / "gefs.zarr", open_weather(dataset, SEA)):
        weather = open_weather(inputs, SEA).squeeze()
        assert_allclose(weather.air_temperature_forecast, [[1, 11]] * 2, 1e-5)
        assert_allclose(weather.air_temperature_spread, 1, 1e-5)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("issued,lead", "{issued:%Y-%m-%d},{days}"),
        ("init_time,lead_time", "{issued:%Y-%m-%dT%H:%M},{hours}"),
        ("init_time,lead_time", "{issued:%Y-%m-%d},{days} days 00:00:00"),
        ("valid_time,issue_date,step (h)", "{valid:%Y-%m-%d},{issued:%Y-%m-%d},{hours}"),
        ("date,issued", "{valid:%d %b %Y},{issued:%d %b %Y}"),
        ("valid_date,lead_days", "{valid:%Y-%m-%d},{days}"),
    ],
)
def test_a_table_of_several_stations_and_members(tmp_path, header, row):
    lines = [f"station,lat,lon,{header},member,air_temperature"]
    for issued in DAYS:
        for days in (1, 2):
            when = row.format(
                issued=issued, valid=issued + pd.Timedelta(days=days), days=days, hours=24 * days
            )
            for member in (1, 2):
                lines.append(f"West,10.2,20.1,{when},{member},{issued.day + 10 * days + member}")
                lines.append(f"East,10.9,24.2,{when},{member},{-member}")
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    air = open_weather(tmp_path / "runs.csv", maps([1.0], lon=[20, 24])).air_temperature_forecast
    assert list(air.issued.values) == list(DAYS) and list(air.lead) == [1, 2]
    assert_allclose(air[..., 0], 1.5 + np.add.outer(DAYS.day, [10, 20]))
    assert_allclose(air[..., 1], -1.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("issued,step,wind\n2021-06-01,1,5\n2021-06-01,40,5", "could be days or hours"),
        ("issued,lead,wind\n2021-06-01,1,5\n2021-06-01,soon,5", "line 3"),
        ("station,issued,lead,wind\nA,2021-06-01,1,5\nB,2021-06-01,1,6", "each station's `lat`"),
        ("date,lat,lon,wind\n2021-06-01,50,20,5\n2021-06-02,50,20,6", "km from the region"),
        ("date,wtmp\n2021-06-01,5\n2021-06-02,6", "nothing to use"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, cause):
    (tmp_path / "weather.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_weather(tmp_path / "weather.csv", SEA)


def test_a_blocks_point_is_at_sea():
    sea = maps(
        np.where(np.arange(5) == 4, 1.0, np.nan) * np.ones((1, 2, 1)), lon=20 + np.arange(5) / 2
    )
    air = maps(np.where(np.arange(5) == 4, 10.0, 30) * np.ones((1, 2, 1)), lon=sea.lon, name="t2m")
    weather = open_weather(air.to_dataset(), sea)
    assert (weather.air_temperature.item(), weather.lon.item()) == (10, 22)


@needs_real_data
def test_inspect_says_what_was_understood():
    folder = SHARED / "data/weather"
    files = folder / "gulf_of_maine_era5_daily.csv", folder / "new_england_forecasts.csv"
    rows = json.loads(run(f"inspect --weather {files[0]} {files[1]} --json").stdout)["weather"]
    by_name = {row["variable"]: row for row in rows["variables"]}
    assert by_name["air_temperature"]["read_from"] == "t2m, with no units, taken as K"
    assert by_name["air_temperature_forecast"]["start"] == "2014-07-09"
    assert "air_temperature_forecast: " in run(f"inspect {files[1]}").stdout


def test_a_file_in_fahrenheit_with_no_units_joins_an_archive_in_celsius():
    earlier = series(pd.date_range(end=DAYS[0], periods=100), air_temperature=20)
    assert_allclose(
        read([earlier, series(DAYS[1:], air_temperature=68)], "air_temperature"), 20, 1e-5
    )
