"""Every feature, by the command line and from Python: small, and with ten times the cells or days.

`--quick` takes the small size alone.
"""

import argparse
import logging
import os
import sys
import tempfile
import time
from pathlib import Path

import offing
from bench.seas import middle, tiled, write_outside_data
from bench.speed import OFFING, measure

NETWORK = {"steps": 600, "patience": 0}


def model(name, **settings):
    options = " ".join(f"--set={key}={value}" for key, value in settings.items())
    return (
        "sst",
        f"backtest --models={name} {options}",
        lambda field, _: offing.backtest(field, name, **settings),
    )


def main_job(field, folder):
    offing.fit(field).report(field).save(folder / "run")


def main_job_with(name):
    """With the file `name`.nc, as the option of that name."""

    def call(field, folder):
        given = {name: folder / f"{name}.nc"}
        offing.fit(field, **given).forecast(field, **given)

    return "sst", f"forecast --{name}={{folder}}/{name}.nc", call


def sensor_job(field, folder):
    sensors = {"Farm": folder / "sensor.csv"}
    fitted = offing.fit(field, sites={"Farm": middle(field)}, sensors=sensors)
    fitted.forecast_sites(field, sensors=sensors)


def outlooks(var, *names):
    return (
        var,
        f"forecast --days=14 --outlook={','.join(names)}",
        lambda field, _: offing.fit(field, days=14, outlooks=names).outlooks(field),
    )


def daily_run(field, folder):
    offing.load(folder / "sea.model.nc").forecast(field)


# Each feature's variable, its command, and its call. `train` leaves its model for the next.
FEATURES = {
    "inspect": ("sst", "inspect", lambda field, _: offing.inspect(field)),
    "convert": (
        "sst",
        "convert --out={folder}/field.nc",
        lambda field, folder: offing.save_field(field, folder / "field.nc"),
    ),
    "forecast": ("sst", "forecast", main_job),
    "forecast, sea level": ("sla", "forecast", main_job),
    "train": ("sst", "train --out={folder}/sea.model.nc", lambda field, _: offing.fit(field)),
    "forecast --load": ("sst", "forecast --load={folder}/sea.model.nc", daily_run),
    "backtest": model("auto"),
    "tune": (
        "sst",
        "tune --model=local --minutes=0",
        lambda field, _: offing.tune(field, "local", minutes=0),
    ),
    "eof": ("sst", "eof", lambda field, _: offing.find_eofs(field)),
    "heatwaves": ("sst", "heatwaves", lambda field, _: offing.find_heatwaves(field)),
    "eddies": ("sla", "eddies", lambda field, _: offing.track_eddies(offing.find_eddies(field))),
    "currents": ("sla", "currents", lambda field, _: offing.geostrophic_currents(field)),
    "heat-stress": ("sst", "heat-stress", lambda field, _: offing.heat_stress(field)),
    "drift": (
        "adt",
        "drift --from=Buoy={place} --days=30",
        lambda field, _: offing.drift(field, {"Buoy": middle(field)}, days=30),
    ),
    "outlooks": outlooks("sst", "weekly", "heat-stress"),
    "outlooks, sea level": outlooks("adt", "eddies", "drift"),
    "weather": main_job_with("weather"),
    "guidance": main_job_with("guidance"),
    "sensor": ("sst", "forecast --site=Farm={place} --sensor=Farm={folder}/sensor.csv", sensor_job),
    "ged": model("ged", window=15, **NETWORK),
    "cens": model("cens", window=15, levels=2, **NETWORK),
    "cnn-lstm": model("cnn-lstm", window=15, **NETWORK),
    "svr": model("svr", samples=1000),
    "gbdt": model("gbdt", samples=5000, trees=20),
    "eof-ann": model("eof-ann"),
    "convnet": model("convnet", steps=100),
}
SIZES = {"small": (300, 10.1), "10 × cells": (3000, 10.1), "10 × days": (300, 101)}  # cells, years


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def features(names, sizes, scratch):
    files = {
        (var, size): tiled(var, *SIZES[size], scratch / f"{var}{SIZES[size]}.nc")
        for var in {FEATURES[name][0] for name in names}
        for size in sizes
    }
    print("Command: seconds, peak MB, and times reading the file with xarray. Python: seconds.")
    for name in names:
        var, command, call = FEATURES[name]
        for size in sizes:
            path, folder = files[var, size], scratch / size.replace(" ", "")
            folder.mkdir(exist_ok=True)
            field = offing.open_field(path)
            if var == "sst" and not (folder / "weather.nc").exists():
                write_outside_data(field, folder)
            place = "{},{}".format(*middle(field))
            os.chdir(
                folder
                if "--out" in command or "--load" in command
                else tempfile.mkdtemp(dir=scratch)
            )
            run = measure([OFFING, *command.format(folder=folder, place=place).split(), path])
            reading = measure(
                [sys.executable, "-c", f"import xarray; xarray.load_dataset({str(path)!r})"]
            )
            if size == "small":
                call(field, folder)  # so that importing and compiling are not timed
            seconds = timed(call, field, folder)
            if size == "small":
                base = run.seconds, seconds
            print(
                f"  {name:<20}{size:<11}{run.seconds:6.1f} s (×{run.seconds / base[0]:4.1f})"
                f"{run.megabytes:6.0f} MB {run.seconds / reading.seconds:5.1f} reads |"
                f"{seconds:7.2f} s (×{seconds / base[1]:4.1f})",
                flush=True,
            )


def other_sizes(scratch):
    """Ten times the leads, sites or paths, on the small sea."""
    field = offing.open_field(tiled("sst", *SIZES["small"], scratch / "small.nc"))
    model, sea = offing.fit(field), field[0].stack(cell=("lat", "lon")).dropna("cell")
    places = dict(enumerate(zip(sea.lat.values, sea.lon.values, strict=True)))

    def sites(count):
        return {f"Site {number}": places[number] for number in range(count)}

    calls = {
        "leads": (4, lambda count: offing.fit(field, days=count).forecast(field)),
        "sites": (20, lambda count: model.forecast_sites(field, sites=sites(count))),
        "paths": (100, lambda count: model.forecast(field, paths=count)),
    }
    for name, (count, call) in calls.items():
        call(count)
        few, many = timed(call, count), timed(call, 10 * count)
        print(f"  {count} {name}: {few:.2f} s; ten times as many: {many:.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FEATURES))
    parser.add_argument("--quick", action="store_true")
    asked = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        features(asked.names, list(SIZES)[: 1 if asked.quick else None], Path(scratch))
        other_sizes(Path(scratch))
