"""Read forecasts that were made elsewhere, so that a backtest can score them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.model_runs import ForecastsLike, read_runs
from offing.io.files.finding import PathLike, expand
from offing.io.runs import Runs

ExternalForecasts = Mapping[str, ForecastsLike] | Sequence[PathLike] | PathLike


def read_external_forecasts(
    sources: ExternalForecasts, field: xr.DataArray, days: int
) -> dict[str, Runs]:
    """Return each set of forecasts by its name, as `read_runs` does, with the leads 1 to `days`.

    Parameters
    ----------
    sources
        Files, folders or arrays by name. Paths alone are named after their stems, but files that
        hold one run each make one set, which is named after their folder.
    field
        The field that they forecast.
    days
        The longest lead to score.
    """
    if isinstance(sources, xr.DataArray | xr.Dataset):
        sources = {"given": sources}
    if isinstance(sources, Mapping):
        sets = {name: read_runs(source, field, days) for name, source in sources.items()}
    else:
        patterns = sources if isinstance(sources, list | tuple) else [sources]
        paths = [path.resolve() for pattern in patterns for path in expand(str(pattern))]
        sets = {path.stem: read_runs(path, field, days) for path in paths[:2]}
        if len(paths) > 1 and all(runs.issued.size == 1 for runs in sets.values()):
            sets = {paths[0].parent.name: read_runs(paths, field, days)}
        elif len({path.stem for path in paths}) < len(paths):
            raise InputError("Two files of forecasts have the same name. Rename one of them.")
        else:
            sets |= {path.stem: read_runs(path, field, days) for path in paths[2:]}
    return {name: _with_leads_to(runs, days) for name, runs in sets.items()}


def _with_leads_to(runs: Runs, days: int) -> Runs:
    if not np.isin(wanted := np.arange(1, days + 1), runs.leads).all():
        raise InputError(
            f"The forecasts' leads run from {runs.leads[0]} to {runs.leads[-1]} days, and must "
            f"hold each of 1 to {days}. Lead 1 is the day after `issued`. Change them, or --days."
        )
    return replace(runs, leads=wanted, values=runs.values[..., np.isin(runs.leads, wanted)])
