"""What SIMULATED guidance adds in the Gulf of Maine. No real archive of it is at hand."""

import logging

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

import offing
from bench.cases import load_cases

LEADS = [1, 3, 7]


def simulated(field, first, *, shift=0, error=0.45, seed=0):
    """Runs at 1/12°, in kelvin: the truth, a seasonal bias, and errors that grow to `error`.

    With a `shift` in days, the runs show another year, and so are useless.
    """
    random, lead = np.random.default_rng(seed), xr.DataArray(np.arange(1, 8), dims="lead")
    truth = field.shift(time=shift).sel(time=slice(first, None))
    runs = xr.concat([truth.shift(time=-k) for k in lead.values], lead.rename("lead"))
    noise = gaussian_filter(random.standard_normal(runs.shape), (0, 2, 3, 3)).cumsum(axis=0)
    season = np.cos(2 * np.pi * runs.time.dt.day_of_year / 365)
    runs = runs + error * noise / noise[-1].std() + 1 + 0.1 * lead + season * (runs.lat - 41) / 3
    finer = {axis: np.arange(runs[axis][0], runs[axis][-1], 1 / 12) for axis in ("lat", "lon")}
    runs = runs.sel(finer, method="nearest").assign_coords(finer).rename(time="issued") + 273.15
    return runs.rename("thetao").assign_attrs(units="K", simulated="true")


def main():
    case = load_cases()["gulf-of-maine"]
    field = case.field()

    def scores(**options):
        return offing.backtest(field, "auto", 7, case.test_from, **options).by_lead.sel(
            model="auto"
        )

    without = scores()
    print(f"SIMULATED guidance: under `auto` alone at days {LEADS}")
    for first, archive in (("2012", "three years"), ("2014", "a year"), ("2014-11", "two months")):
        for kind, shift in (("skilful", 0), ("useless", 3 * 365)):
            own = scores(guidance=simulated(field, first, shift=shift))
            gains = ", ".join(
                f"{gain:5.1%}" for gain in (1 - own.rmse / without.rmse).sel(lead=LEADS).values
            )
            coverage = f"{own.coverage.min():.1%} to {own.coverage.max():.1%}"
            print(f"  {kind}, {archive:<12}{gains}; coverage {coverage}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
