"""The storms that passed a region, from IBTrACS."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.storms import read_storms, renamed_storms
from offing.io.dates import Period
from offing.io.regions import Region
from offing.progress import step
from offing.sources.web import Passing, Web

IBTRACS = (
    "https://www.ncei.noaa.gov/data/"
    "international-best-track-archive-for-climate-stewardship-ibtracs/v04r01/access/csv"
)
CREDIT = "IBTrACS: Knapp et al. 2010; Gahtan et al. 2024, doi:10.25921/82ty-9e16."

# A file without this attribute has winds that alternate between agencies, and is fetched anew.
WINDS = "one agency for each storm"

MARGIN = 6  # degrees from the region within which a storm is kept

# The list of the last three seasons surely reaches back this far.
RECENT = np.timedelta64(700, "D")


def fetch_storms(
    web: Web,
    scratch: Path,
    held: xr.Dataset | None,
    region: Region,
    period: Period,
    today: np.datetime64,
    server: str,
) -> xr.Dataset | None:
    """The fixes `held`, updated from the shortest list that will do. None if unchanged."""
    first = (
        period.start
        if held is None or held.attrs["start"] != str(period.start) or "winds" not in held.attrs
        else np.datetime64(held.attrs["fetched"])
    )
    assert first is not None
    name = "since1980" if first >= np.datetime64("1980") else "ALL"
    name = "last3years" if first > today - RECENT else name
    since = (
        held.attrs["modified"]
        if held is not None and first != period.start and held.attrs["list"] == name
        else ""
    )
    table = scratch.with_suffix(".csv")

    def attempt() -> tuple[pd.DataFrame | None, str]:
        reply = web.download(f"{server.rstrip('/')}/ibtracs.{name}.list.v04r01.csv", table, since)
        try:
            fixes = None if reply.status_code == 304 else read_storms(table)
        except InputError:
            raise Passing("A reply was not a whole list of storm tracks.") from None
        if fixes is not None and fixes.empty:
            raise Passing("A reply held no storm.")
        return fixes, reply.headers.get("Last-Modified", "")

    step("Fetching the storm tracks")
    fixes, modified = web.persist(attempt)
    if fixes is None:
        return None
    if held is not None:
        fixes = _revised(held.to_dataframe(), fixes)
    width = region.east - region.west + 360 * (region.east < region.west)
    near = fixes["lat"].between(region.south - MARGIN, region.north + MARGIN)
    near &= (fixes["lon"] - region.west + MARGIN) % 360 <= width + 2 * MARGIN
    fixes = fixes[
        fixes["storm"].isin(fixes["storm"][near & period.holds(fixes["time"].to_numpy())])
    ]
    columns = {
        key: ("fix", np.asarray(fixes[key], str if key in ("storm", "name") else None))
        for key in fixes
    }
    attrs = {"credit": CREDIT, "fetched": str(today), "list": name, "modified": modified}
    return xr.Dataset(columns, attrs=attrs | {"winds": WINDS})


def _revised(old: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """A listed track replaces the old one, even under a new id, unless it is under half as long."""
    # The old fixes may have a storm under both ids, so those that the list has are set apart.
    unlisted = old[~old["storm"].isin(listed["storm"])]
    old = old.assign(storm=old["storm"].replace(renamed_storms(unlisted, listed)))
    old = old.drop_duplicates(["storm", "time"])
    old_length, length = (own["storm"].value_counts() for own in (old, listed))
    kept = old_length.index[old_length > 2 * length.reindex(old_length.index, fill_value=0)]
    return pd.concat([old[old["storm"].isin(kept)], listed[~listed["storm"].isin(kept)]])
