"""Read storm tracks from IBTrACS, and from the China Meteorological Administration (CMA).

A fix is a storm's position and wind at one time.
"""

import re
from collections.abc import Hashable
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.files.finding import OUTPUT_MARK, Inputs, expand, input_names
from offing.io.files.formats import open_file
from offing.io.sphere import to_points
from offing.io.tables.date_formats import parse_date_column

COLUMNS = ["storm", "name", "time", "lat", "lon", "wind_m_s"]
# IBTrACS's columns, which are in upper case in its CSV files. Its winds are in knots.
IBTRACS_TEXT, IBTRACS_WINDS = ["sid", "name", "iso_time"], ["wmo_wind", "usa_wind"]
IBTRACS_COLUMNS = [*IBTRACS_TEXT, "lat", "lon", *IBTRACS_WINDS]

KNOT = 1852 / 3600  # m/s
CMA_HEADER = "66666"  # This starts the line above each storm's fixes.
CMA_FIX = r"\s*\d{10}(\s+\d+){5,6}\s*"  # time, category, lat, lon, pressure, and one or two winds

# Two tracks of one storm lie closer than this, and two storms do not for long; a judgement.
SAME_STORM_KM = 150
MAX_LONGITUDE = 540  # This allows half a turn past 360, for a track that is not wrapped.


def read_storms(inputs: Inputs) -> pd.DataFrame:
    """Read storm tracks, for the storm analysis of `backtest`.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders or globs. They may hold IBTrACS as CSV or NetCDF, the CMA's best tracks as
        text, or the storms that `offing fetch` saves. A storm that two files have under different
        ids is kept once, with its longer track.

    Returns
    -------
    pandas.DataFrame
        A row for each storm and time, with the columns `storm` (an id), `name`, `time` (UTC),
        `lat`, `lon` (from -180 to 180) and `wind_m_s` (the maximum sustained wind, or NaN).

    Examples
    --------
    >>> import tempfile
    >>> import offing
    >>> folder = tempfile.TemporaryDirectory()
    >>> with open(f"{folder.name}/tracks.csv", "w") as file:
    ...     print("SID,NAME,ISO_TIME,LAT,LON,WMO_WIND", file=file)
    ...     print("2025001N1,ALPHA,2025-08-27 18:00:00,20.5,190.5,50", file=file)
    >>> offing.read_storms(folder.name)[["name", "lat", "lon", "wind_m_s"]].round(1)
        name   lat    lon  wind_m_s
    0  Alpha  20.5 -169.5      25.7
    >>> folder.cleanup()
    """
    files = []
    for path in (path for name in input_names(inputs) for path in expand(name)):
        files += sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    if not files:
        raise InputError("No storm track file was given.")
    fixes = reduce(_merge, map(_read_file, files))[COLUMNS].drop_duplicates(["storm", "time"])
    fixes["lon"] = (fixes["lon"] + 180) % 360 - 180
    return fixes.sort_values(["storm", "time"], ignore_index=True)


def renamed_storms(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, str]:
    """Map each storm id of the fixes `first` to the other id that `second` has for that storm."""
    unmatched = first[~first["storm"].isin(second["storm"])]
    both = unmatched.merge(second[~second["storm"].isin(first["storm"])], on="time")
    apart = to_points(both["lat_x"], both["lon_x"]) - to_points(both["lat_y"], both["lon_y"])
    pairs = both.assign(km=np.linalg.norm(apart, axis=-1)).groupby(["storm_x", "storm_y"])
    km = pairs["km"].median().sort_values(ascending=False)  # The nearest is last, and so is kept.
    return dict(list(km.index[km < SAME_STORM_KM]))


def _merge(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Join two sets of fixes, and drop the shorter track of a storm that has two ids."""
    fixes = pd.concat([first, second])
    length = fixes["storm"].value_counts()
    shorter = [
        other if length[other] <= length[storm] else storm
        for storm, other in renamed_storms(first, second).items()
    ]
    return fixes[~fixes["storm"].isin(shorter)]


def _read_file(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in (".nc", ".nc4"):
        with open_file(path) as dataset:
            if dataset.attrs.get(OUTPUT_MARK) != "set of storms":
                return _read_ibtracs_netcdf(dataset)
            fixes = xr.decode_cf(dataset).to_dataframe()
            fixes.attrs["credit"] = dataset.attrs["credit"]
            return fixes
    try:
        with path.open(encoding="utf-8-sig") as file:
            for index, line in enumerate(file):
                if line.lstrip().startswith(CMA_HEADER):
                    return _parse_cma(path.read_text(encoding="utf-8-sig"))
                if re.search(r"\bSID\b", line, re.IGNORECASE):
                    return _read_ibtracs_csv(path, index, separator=max(",;\t", key=line.count))
        raise InputError("it has neither a CMA header (66666) nor IBTrACS's column names")
    except (OSError, ValueError) as error:
        reason = str(error).rstrip(". \n")
        raise InputError(f"Cannot read storm tracks from {path}: {reason}.") from None


def _parse_cma(text: str) -> pd.DataFrame:
    """Parse storms that each have a header line, which says how many lines of fixes follow."""
    rows, remaining = [], 0
    for number, line in enumerate(text.splitlines(), 1):
        match line.split():
            case []:
                continue
            case [mark, _, count, serial, _, _, _, *name_words, _] if (
                mark == CMA_HEADER and count.isdigit() and not remaining
            ):
                remaining, name, storm = int(count), " ".join(name_words), ""
            case [time, _, lat, lon, _, wind, *_] if remaining and re.fullmatch(CMA_FIX, line):
                # The id includes the first time, since a secondary centre shares the serial number.
                storm = storm or f"CMA {time} {serial} {name}"
                label = "" if "nameless" in name else name.title()
                rows.append((storm, label, time, int(lat) / 10, int(lon) / 10, int(wind) or np.nan))
                remaining -= 1
            case _:
                expected = "position" if remaining else "header"
                raise InputError(f"line {number} should be a CMA storm's {expected}, but is not")
    if remaining:
        raise InputError(f"it is cut short: its last storm lacks {remaining} positions")
    return _validated(pd.DataFrame(rows, columns=COLUMNS), "%Y%m%d%H").astype({"wind_m_s": float})


def _read_ibtracs_csv(path: Path, title_lines: int, separator: str) -> pd.DataFrame:
    def column_name(title: Hashable) -> str:
        return "_".join(str(title).lower().split())

    table = pd.read_csv(
        path,
        sep=separator,
        skiprows=title_lines,
        skip_blank_lines=False,
        usecols=lambda title: column_name(title) in IBTRACS_COLUMNS,
        dtype=str,
        keep_default_na=False,
        index_col=False,
    )
    table = pd.DataFrame({column_name(title): text.str.strip() for title, text in table.items()})
    table.index += title_lines + 2  # Line numbers, for messages.
    if absent := [name for name in (*IBTRACS_TEXT, "lat", "lon") if name not in table]:
        raise InputError(f"it has no column {absent[0].upper()}")
    # The row of units has no id, and either column of winds may be absent.
    table = table[table["sid"] != ""].reindex(columns=IBTRACS_COLUMNS, fill_value="")
    for name in ("lat", "lon", *IBTRACS_WINDS):
        table[name] = table[name].replace("", "nan").str.replace(",", ".").astype(float)
    if pd.to_datetime(table["iso_time"], format="ISO8601", errors="coerce", utc=True).hasnans:
        table["iso_time"] = parse_date_column(table["iso_time"])  # A spreadsheet rewrote them.
    return _from_ibtracs(table)


def _read_ibtracs_netcdf(dataset: xr.Dataset) -> pd.DataFrame:
    if absent := [name for name in IBTRACS_COLUMNS if name not in dataset.variables]:
        raise InputError(f"it is not IBTrACS: it has no {absent[0]}")
    table = dataset.reset_coords()[IBTRACS_COLUMNS].to_dataframe().dropna(subset="lat")
    table[IBTRACS_TEXT] = table[IBTRACS_TEXT].map(bytes.decode)
    return _from_ibtracs(table.reset_index(drop=True))


def _from_ibtracs(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a table of `IBTRACS_COLUMNS` to fixes.

    Agencies average the wind over different times, so a storm takes all its winds from one: the
    official agency, unless the US one covers more of its track.
    """
    fixes = _validated(table.rename(columns={"sid": "storm", "iso_time": "time"}), "ISO8601")
    fixes = fixes.sort_values(["storm", "time"], ignore_index=True)
    official, usa = (_interpolate_wind(fixes, name) for name in IBTRACS_WINDS)
    official_count, usa_count = (
        wind.groupby(fixes["storm"]).transform("count") for wind in (official, usa)
    )
    knots = official.where(official_count >= usa_count, usa)
    name = fixes["name"].replace(["NOT_NAMED", "UNNAMED"], "").str.title()
    return fixes.assign(name=name, wind_m_s=knots * KNOT)[COLUMNS]


def _interpolate_wind(fixes: pd.DataFrame, column: str) -> pd.Series[float]:
    """Interpolate an agency's winds in time: fixes are three-hourly, and its reports six-hourly."""
    wind = fixes[column].astype(float)
    reports = pd.DataFrame({"wind": wind, "time": fixes["time"].where(wind.notna())})
    before, after = reports.groupby(fixes["storm"]).ffill(), reports.groupby(fixes["storm"]).bfill()
    fraction = (fixes["time"] - before["time"]) / (after["time"] - before["time"])
    return wind.fillna(before["wind"] + fraction * (after["wind"] - before["wind"]))


def _validated(fixes: pd.DataFrame, time_format: str) -> pd.DataFrame:
    """Parse the times, and refuse any impossible time or position."""
    times = pd.to_datetime(fixes["time"], format=time_format, errors="coerce", utc=True)
    if times.isna().any():
        raise InputError(f"{fixes.time[times.isna()].iloc[0]!r} is not a time")
    if not (possible := (fixes["lat"].abs() <= 90) & (fixes["lon"].abs() <= MAX_LONGITUDE)).all():
        raise InputError(f"the storm at {times[~possible].iloc[0]} has no possible position")
    fixes = fixes.assign(time=times.dt.tz_localize(None))
    return fixes.astype({"time": "M8[ns]", "lat": float, "lon": float})
