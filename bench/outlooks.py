"""The ensemble and the outlooks on the test days: coverage, reliability, skill and currents."""

import logging
import sys
import time

import numpy as np
import pandas as pd
import shapely

import offing
from bench.cases import load_cases

TEMPERATURE = ("gulf-of-maine", "us-northeast", "tasman", "california", "east-china-sea")
SEA_LEVEL = ("mediterranean", "kuroshio-15-modes", "luzon-simulated")
LEAST_CASES = 100  # in a bin of probability


def quarters(field):
    """Four areas that split the grid, where they hold enough sea."""
    lat, lon = (field[axis].values[[0, field.sizes[axis] // 2, -1]] for axis in ("lat", "lon"))
    areas = {}
    for row, column in np.ndindex(2, 2):
        south, north, west, east = *lat[row : row + 2], *lon[column : column + 2]
        if field[-1].sel(lat=slice(south, north), lon=slice(west, east)).count() >= 4:
            areas[f"{'SN'[row]}{'WE'[column]}"] = shapely.box(west, south, east, north)
    return areas


def temperature(case):
    field = case.field()
    low, high = np.nanquantile(field[::7], [0.25, 0.75]).round(1)
    options = {"areas": quarters(field), "above": high, "below": low}
    result = offing.backtest(field, "auto", 42, case.test_from, **options)
    weekly = result.outlook_scores.query("outlook == 'weekly mean' and place != 'Single cells'")
    coverage = weekly.pivot(index="place", columns="lead", values="coverage")
    print("  coverage of weekly area means, weeks 1–6:", coverage.mean().round(2).tolist())
    print("    of any one area and week:", coverage.stack().agg(["min", "max"]).round(2).tolist())
    region = weekly.query("place == 'The region'")
    print("  skill of the region's weeks:", region.skill.round(3).tolist())
    for side, value in (("above", high), ("below", low)):
        bins = result.probabilities.sel(model="auto", event=f"{side} {value:g} on any day")
        gap = (bins.happened - bins.stated).where(bins.forecasts >= LEAST_CASES).values
        print(f"  {side} {value:g} on any day, happened less stated:", gap.round(2).tolist())


def sea_level(case):
    field = case.field().rename("adt").assign_attrs(standard_name="")  # drift with no mean flow
    days = min(case.days, 15)
    result = offing.backtest(field, "auto", days, case.test_from, outlooks=["eddies", "drift"])
    scores = result.outlook_scores.query(f"lead in (1, 3, 7, {days})")
    columns = ["outlook", "lead", "n", "error", "baseline", "skill", "coverage", "skilful_until"]
    print(scores[columns].round(2).to_string(index=False))
    first = pd.Timestamp(case.test_from)
    forecast = offing.fit(field.sel(time=slice(first)), days=14).forecast(field, first, paths=30)
    speeds = [
        float(np.hypot(flow.u, flow.v).mean())
        for flow in map(
            offing.geostrophic_currents,
            (forecast["paths"].isel(lead=[-1]), field.sel(time=forecast.valid.values[0, -1:])),
        )
    ]
    print(f"  the paths' mean speed at day 14 is {speeds[0] / speeds[1]:.2f} of that observed")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    cases = load_cases()
    for name in sys.argv[1:] or (*TEMPERATURE, *SEA_LEVEL):
        print(name, flush=True)
        start = time.perf_counter()
        (temperature if name in TEMPERATURE else sea_level)(cases[name])
        print(f"  {time.perf_counter() - start:.0f} s", flush=True)
