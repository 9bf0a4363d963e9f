"""Copernicus Marine's global forecast. The service overwrites it daily, so each day's is kept."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.model_runs import DOWNLOAD, DOWNLOAD_FOLDER
from offing.io.dates import DAY, dates_of
from offing.io.field import as_field
from offing.io.regions import Region
from offing.progress import step
from offing.sources.base import Fetched, Request, StoredFile
from offing.sources.copernicus import Dataset, import_toolbox
from offing.sources.registry import MAP_PRODUCTS
from offing.sources.store import MONTH_FILES
from offing.sources.web import TransientError

CREDIT = "Generated using E.U. Copernicus Marine Service Information; doi:10.48670/moi-00016."

DATASETS = {  # by the variable
    "thetao": "cmems_mod_glo_phy-thetao_anfc_0.083deg_P1D-m",
    "zos": "cmems_mod_glo_phy_anfc_0.083deg_P1D-m",
}
FOR_PRODUCT = {name: "thetao" if held == "sst" else "zos" for name, held in MAP_PRODUCTS.items()}
TOP_LEVEL = {"thetao": {"maximum_depth": 1}, "zos": {}}  # in metres; the top level is at 0.49

# The days before today that are kept, by which the newest map may lag, and the days forecast.
DAYS_BEHIND, DAYS_AHEAD = 3, 9

MARGIN = 0.25  # degrees, so that the region's outermost cells are covered whole


class CopernicusForecast:
    """Writes `guidance/run_DATE.nc`, with the variable of the folder's maps, or else with both."""

    def update(self, request: Request) -> Fetched:
        if request.period.start is not None or request.period.end is not None:
            raise InputError("Only today's forecast can be fetched. Leave out --start and --end.")
        names = sorted(path.name for path in (request.folder / DOWNLOAD_FOLDER).glob("run_*.nc"))
        todays = f"run_{request.today}.nc"
        newest = StoredFile(request, f"{DOWNLOAD_FOLDER}/{max(names, default=todays)}", DOWNLOAD)
        if todays not in names:
            step("Fetching the ocean model's forecast")
            products = {path.name.rpartition("_")[0] for path in request.folder.glob(MONTH_FILES)}
            variables = [FOR_PRODUCT[name] for name in products & FOR_PRODUCT.keys()] or DATASETS
            ids = request.datasets or [DATASETS[variable] for variable in variables]
            if len(ids) != len(variables):
                raise InputError(f"Give one dataset id for each of: {', '.join(variables)}.")
            read = partial(_read_run, request, newest.region)
            maps = [
                request.web.retry(partial(read, *pair)) for pair in zip(variables, ids, strict=True)
            ]
            file = StoredFile(
                replace(request, region=newest.region), f"{DOWNLOAD_FOLDER}/{todays}", DOWNLOAD
            )
            run = xr.merge(maps, join="outer", compat="override").drop_attrs(deep=False)
            file.write(run.assign_attrs(title="Copernicus Marine's global forecast", credit=CREDIT))
        dates = [name.removeprefix("run_").removesuffix(".nc") for name in (*names, todays)]
        folder, added = str(newest.path.parent), int(todays not in names)
        return Fetched(
            folder, CREDIT, request.web.requests, added, first=min(dates), last=max(dates)
        )


def _read_run(request: Request, region: Region, variable: str, dataset_id: str) -> xr.DataArray:
    """One attempt to read a variable, as (issued, lead, lat, lon)."""
    west, east, south, north = region
    wider = Region(west - MARGIN, east + MARGIN, max(south - MARGIN, -90), min(north + MARGIN, 90))
    dataset = Dataset(request.web, import_toolbox(), wider, dataset_id, [variable])
    first, last = request.today - DAYS_BEHIND * DAY, request.today + DAYS_AHEAD * DAY
    loaded = dataset.load(dataset.open(first, last, **TOP_LEVEL[variable]))
    try:
        maps = as_field(loaded[variable], clean=False)
    except InputError as error:
        raise TransientError(f"A reply could not be used. {error}") from None
    # The toolbox gives missing values for a chunk that its store refuses.
    if np.unique(cells := maps.count(["lat", "lon"])).size > 1 or not cells.all():
        raise TransientError("A reply from Copernicus Marine lacked part of the sea.")
    if (leads := (dates_of(maps) - request.today) // DAY)[-1] < 1:
        raise TransientError("Copernicus Marine's forecast does not reach tomorrow.", attempts=1)
    run = maps.rename(time="lead").assign_coords(
        lead=("lead", leads.astype(np.int32), {"units": "day"})
    )
    run.attrs = {key: maps.attrs[key] for key in ("long_name", "standard_name", "units")}
    return run.expand_dims(issued=[request.today.astype("M8[ns]")])
