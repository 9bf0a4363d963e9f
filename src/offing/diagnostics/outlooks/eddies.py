"""Each eddy's future, from following it through every path of the ensemble."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE, Finder
from offing.diagnostics.eddies.tracks import link_tracks
from offing.diagnostics.ellipses import FEWEST_PATHS, Ellipses
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.forecasting.uncertainty.pattern import cell_km
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.io.sphere import Array
from offing.progress import advance

ELLIPSE = "ellipse"  # starts the names of its columns

# The ensemble's errors reshape an eddy, but seldom carry it far. So its centre is uncertain by so
# many km more, times this power of the lead, and by this share of a cell. They were chosen on three
# records of sea level, on days before the test days of the benchmark cases.
TRAVEL_KM, TRAVEL_POWER, UNRESOLVED_CELLS = 0.28, 1.5, 0.005

BATCH_VALUES = 4_000_000  # of the maps whose eddies are held at once. A judgement


class Futures(NamedTuple):
    """Some eddies in each path, as (path, lead, eddy). They are NaN where one is not found."""

    lat: Array
    lon: Array
    amplitude: Array
    anticyclones: pd.DataFrame  # all that were found, with their `path` and `lead`

    @property
    def alive(self) -> np.ndarray:
        """Whether its track is found at that lead or at a later one."""
        return np.logical_or.accumulate(np.isfinite(self.lat)[:, ::-1], axis=1)[:, ::-1]

    def amplitudes(self, quantiles: tuple[float, ...]) -> Array:
        """As (quantile, lead, eddy), over the paths that have the eddy."""
        count = np.isfinite(self.amplitude).sum(axis=0)
        ranks = np.clip(
            np.multiply.outer(quantiles, count + 1).round().astype(int) - 1,
            0,
            np.maximum(count - 1, 0),
        )
        found = np.take_along_axis(np.sort(self.amplitude, axis=0), ranks, axis=0)
        return np.where(count >= FEWEST_PATHS, found, np.nan)

    def ellipses(self, grid: xr.DataArray | xr.Dataset) -> Ellipses:
        least_km = UNRESOLVED_CELLS * cell_km(grid["lat"].to_numpy(), grid["lon"].to_numpy())[0]
        travel_km = TRAVEL_KM * np.arange(1, self.lat.shape[1] + 1)[:, None] ** TRAVEL_POWER
        return Ellipses.around(self.lat, self.lon, np.hypot(least_km, travel_km))


def follow_eddies(today: pd.DataFrame, paths: Values, lat: Array, lon: Array) -> Futures:
    """Track all the eddies of the issue day through (path, lead, lat, lon) maps."""
    (count, leads), columns = paths.shape[:2], ["lat", "lon", "amplitude_m"]
    futures, anticyclones = np.full((3, count, leads, len(today)), np.nan), []
    for chosen in np.array_split(np.arange(count), min(-(-paths.size // BATCH_VALUES), count)):
        found = Finder().find(paths[chosen].reshape(-1, lat.size, lon.size), lat, lon)
        path, lead = np.divmod(found.pop("day").to_numpy(), leads)
        found = found.assign(path=chosen[path], lead=lead + 1)
        starts = today.iloc[np.tile(np.arange(len(today)), chosen.size)]
        both = pd.concat(
            [starts.assign(path=chosen.repeat(len(today)), lead=0)[found.columns], found]
        )
        track = link_tracks(
            both.assign(time=np.datetime64("2000-01-01") + both["lead"].to_numpy() * DAY)
        )
        eddy_of_track = np.full(track.size, -1)
        eddy_of_track[track[: len(starts)]] = np.arange(len(starts)) % max(len(today), 1)
        kept = (eddy := eddy_of_track[track[len(starts) :]]) >= 0
        futures[:, chosen[path[kept]], lead[kept], eddy[kept]] = found[columns].to_numpy()[kept].T
        anticyclones.append(
            found.loc[found["polarity"] == "anticyclonic", ["path", "lead", *columns]]
        )
        advance((chosen[-1] + 1) / count)
    futures[1] += 360 * np.round((today["lon"].to_numpy() - futures[1]) / 360)
    return Futures(futures[0], futures[1], futures[2], pd.concat(anticyclones))


def eddy_table(today: pd.DataFrame, futures: Futures, forecast: xr.Dataset) -> pd.DataFrame:
    """The table of `eddy_outlook.csv`, for the eddies of the issue day that are strong enough."""
    leads, eddies = futures.lat.shape[1:]
    ellipses = futures.ellipses(forecast)
    amplitudes = futures.amplitudes((0.5, *BOUNDS))
    by_lead = {
        name: forecast[name].to_numpy().repeat(eddies) for name in ("lead", "valid", "checked")
    }
    table = pd.DataFrame({name: np.tile(today[name], leads) for name in ("track", "polarity")})
    table = table.assign(
        issued=forecast["issued"].to_numpy(),
        lead=by_lead["lead"],
        valid=by_lead["valid"],
        probability_surviving=futures.alive.mean(axis=0).ravel(),
        **ellipses.columns(ELLIPSE),
        amplitude_m=amplitudes[0].ravel(),
        amplitude_lower=amplitudes[1].ravel(),
        amplitude_upper=amplitudes[2].ravel(),
        checked=by_lead["checked"],
        simulated="simulated" in forecast.attrs,
    ).rename(columns={f"{ELLIPSE}_{axis}": axis for axis in ("lat", "lon")})
    strong = np.tile(today["amplitude_m"] >= COUNTED_AMPLITUDE, leads)
    return table[strong].sort_values(["track", "lead"], ignore_index=True)


def ellipses_in(table: pd.DataFrame) -> Ellipses:
    """Those of an `eddy_table`."""
    return Ellipses.in_table(
        table.rename(columns={k: f"{ELLIPSE}_{k}" for k in ("lat", "lon")}), ELLIPSE
    )
