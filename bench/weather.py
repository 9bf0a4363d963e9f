"""What real weather, and forecasts that were really issued, add in the Gulf of Maine."""

import logging
import sys

import numpy as np
import pandas as pd

import offing
from bench.cases import SHARED

WEATHER = SHARED / "data/weather"
BOSTON, ERA5 = WEATHER / "boston_daily.csv", WEATHER / "gulf_of_maine_era5_daily.csv"
FORECASTS = WEATHER / "new_england_forecasts.csv"
LEADS = [1, 3, 5, 7]

# The first test day and the last day. Settings are chosen on the second pair.
TEST, VALIDATION = ("2016-01-01", "2017-08-31"), ("2015-04-01", "2015-12-31")


def as_dataset(rows):
    """The table's rows as a Dataset with a `station` dimension."""
    runs = rows.set_index(["issued", "lead", "station"]).air_temperature.to_xarray()
    places = rows.groupby("station")[["lat", "lon"]].first().to_xarray()
    return runs.assign_coords(places).to_dataset()


def runs(first_test_day):
    rows = pd.read_csv(FORECASTS, parse_dates=["issued"])
    # SIMULATED faults: the forecasts of another year, and a large bias that follows the seasons.
    useless = rows.assign(issued=rows.issued.map(_another_years(rows.issued))).dropna()
    season = np.cos(2 * np.pi * rows.issued.dt.day_of_year / 365)
    biased = rows.assign(air_temperature=1.3 * rows.air_temperature + 6 + 4 * season)

    def unarchived(table):
        return as_dataset(table[table.issued >= first_test_day])

    return {
        "ERA5": {"weather": ERA5},
        "ERA5 and the forecasts": {"weather": [ERA5, FORECASTS]},
        "The same, with no archive": {"weather": [ERA5, unarchived(rows)]},
        "ERA5 and biased forecasts": {"weather": [ERA5, as_dataset(biased)]},
        "  with no archive": {"weather": [ERA5, unarchived(biased)]},
        "ERA5 and useless forecasts": {"weather": [ERA5, as_dataset(useless)]},
        "   with no archive": {"weather": [ERA5, unarchived(useless)]},
        "ERA5 in hindsight": {"weather": ERA5, "hindsight": True},
        "Boston": {"weather": BOSTON},
        "Boston and its forecasts": {
            "weather": [BOSTON, as_dataset(rows.query("station == 'Boston'"))]
        },
    }


def _another_years(issued):
    """Move each issue date on by a year, and those of the last year back to the first."""
    first, days = issued.min(), pd.DatetimeIndex(issued.unique())
    days = days[days < first + pd.Timedelta(days=3 * 365)]
    return dict(
        zip(
            days, first + pd.to_timedelta(((days - first).days + 365) % (3 * 365), "D"), strict=True
        )
    )


def main(test_from, end):
    path = SHARED / "data/sst/us_northeast_shelf.nc"
    field = offing.open_field(path, region="gulf-of-maine", start="2004", end=end)

    def scores(**options):
        return offing.backtest(field, "auto", 7, test_from, **options).by_lead.sel(model="auto")

    without = scores()
    print(f"Under `auto` with no weather at days {LEADS}, tested from {test_from}")
    for label, options in runs(test_from).items():
        own = scores(**options)
        gains = ", ".join(
            f"{gain:5.1%}" for gain in (1 - own.rmse / without.rmse).sel(lead=LEADS).values
        )
        print(
            f"  {label:<30}{gains}; coverage {own.coverage.min():.1%} to {own.coverage.max():.1%}",
            flush=True,
        )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(*(VALIDATION if "--validation" in sys.argv else TEST))
