"""The tracks of the storms that passed a region, from IBTrACS. A fix is one position of a storm."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.storms import read_storms, renamed_storms
from offing.io.regions import Region
from offing.progress import step
from offing.sources.base import Fetched, Request, StoredFile, width_in_degrees
from offing.sources.web import TransientError, Web

IBTRACS = (
    "https://www.ncei.noaa.gov/data/"
    "international-best-track-archive-for-climate-stewardship-ibtracs/v04r01/access/csv"
)
CREDIT = "IBTrACS: Knapp et al. 2010; Gahtan et al. 2024, doi:10.25921/82ty-9e16."

# A file without this attribute has winds that alternate between agencies, and is fetched anew.
WINDS = "one agency for each storm"

MARGIN = 6  # a storm that comes within so many degrees of the region is kept; chosen by judgement

# How far back IBTrACS's two shorter lists reach. The last three seasons span at least two years.
SINCE_1980 = np.datetime64("1980-01-01")
LAST_3_YEARS = np.timedelta64(700, "D")


class Ibtracs:
    """Writes `storms.nc`. It always runs to today, so that the file never has a gap in it."""

    def update(self, request: Request) -> Fetched:
        file = StoredFile(request, "storms.nc", "set of storms")
        starts = [day for day in (request.period.start, file.attrs.get("start")) if day is not None]
        start = min(map(np.datetime64, starts), default=SINCE_1980)
        needed_from = start
        if file.attrs.get("start") == str(start) and "winds" in file.attrs:
            needed_from = np.datetime64(file.attrs["fetched"])
        name = "ACTIVE" if request.is_check else _shortest_list(needed_from, request.today)
        is_same_list = needed_from != start and file.attrs["list"] == name

        step("Fetching the storm tracks")
        url = f"{(request.server or IBTRACS).rstrip('/')}/ibtracs.{name}.list.v04r01.csv"
        read = partial(_read_list, request.web, url, file.attrs["modified"] if is_same_list else "")
        fixes, modified = request.web.retry(read)
        if fixes is None:
            return Fetched(str(file.path), CREDIT, request.web.requests)

        stored = None if file.dataset is None else file.dataset.to_dataframe()
        fixes = fixes if stored is None else _merge_tracks(stored, fixes)
        passing = _is_near(fixes, file.region) & (fixes["time"] >= start)
        fixes = fixes[fixes["storm"].isin(fixes["storm"][passing])]
        columns = {
            key: ("fix", np.asarray(fixes[key], str if key in ("storm", "name") else None))
            for key in fixes
        }
        attrs = {"credit": CREDIT, "winds": WINDS, "list": name, "modified": modified}
        attrs |= {"start": str(start), "fetched": str(request.today)}
        file.write(xr.Dataset(columns, attrs=attrs))
        added = len(fixes) if stored is None else max(len(fixes) - len(stored), 0)
        return Fetched(str(file.path), CREDIT, request.web.requests, added)


def _shortest_list(first: np.datetime64, today: np.datetime64) -> str:
    """The name of the shortest of IBTrACS's lists that reaches back to the day `first`."""
    if first > today - LAST_3_YEARS:
        return "last3years"
    return "since1980" if first >= SINCE_1980 else "ALL"


def _read_list(web: Web, url: str, modified_since: str) -> tuple[pd.DataFrame | None, str]:
    """A list's fixes, or None if it has not changed, and when it was last modified."""
    reply = web.download(url, ".csv", modified_since)
    try:
        fixes = None if reply.unchanged else read_storms(reply.path)
    except InputError:
        raise TransientError("A reply was not a whole list of storm tracks.") from None
    if fixes is not None and fixes.empty:
        raise TransientError("A reply held no storm.")
    return fixes, reply.last_modified


def _is_near(fixes: pd.DataFrame, region: Region) -> pd.Series[bool]:
    degrees_east = (fixes["lon"] - region.west + MARGIN) % 360
    in_latitude = fixes["lat"].between(region.south - MARGIN, region.north + MARGIN)
    return in_latitude & (degrees_east <= width_in_degrees(region) + 2 * MARGIN)


def _merge_tracks(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A new track replaces the old one, even under a new id, unless it is under half as long."""
    # The old fixes may have a storm under both ids, so only ids that are gone can be renamed.
    gone = old[~old["storm"].isin(new["storm"])]
    old = old.assign(storm=old["storm"].replace(renamed_storms(gone, new)))
    old = old.drop_duplicates(["storm", "time"])
    old_length = old["storm"].value_counts()
    new_length = new["storm"].value_counts().reindex(old_length.index, fill_value=0)
    kept = old_length.index[old_length > 2 * new_length]
    return pd.concat([old[old["storm"].isin(kept)], new[~new["storm"].isin(kept)]])
