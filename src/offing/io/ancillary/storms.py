"""Storm tracks from CMA best-track text and from IBTrACS, as CSV or NetCDF."""

import re
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.files.finding import OUTPUT_MARK, Inputs, expand, input_names
from offing.io.files.formats import open_file
from offing.io.sphere import to_points

COLUMNS = ["storm", "name", "time", "lat", "lon", "wind_m_s"]
IBTRACS_COLUMNS = ("SID", "NAME", "ISO_TIME", "LAT", "LON", "WMO_WIND", "USA_WIND")

KNOT = 1852 / 3600  # m/s
CMA_HEADER = "66666"

# Two tracks of one storm lie closer than this, and the centres of two storms do not for long.
SAME_STORM_KM = 150


def read_storms(inputs: Inputs) -> pd.DataFrame:
    """A row for each fix: `storm` (an id), `name`, `time` (UTC), `lat`, `lon`, `wind_m_s`.

    Longitudes run from -180 to 180, and an unknown wind is NaN. A storm that two of the `inputs`
    have under different ids is kept once, with its longer track.
    """
    paths = [path for name in input_names(inputs) for path in expand(name)]
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    if not files:
        raise InputError("No storm track file was given.")
    fixes = reduce(_joined, map(_read, files))[COLUMNS].drop_duplicates(["storm", "time"])
    fixes["lon"] = (fixes.lon + 180) % 360 - 180
    return fixes.sort_values(["storm", "time"], ignore_index=True)


def renamed_storms(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, str]:
    """For each storm of the fixes `first` that `second` has only under another id, that id."""
    unmatched = first[~first["storm"].isin(second["storm"])]
    both = unmatched.merge(second[~second["storm"].isin(first["storm"])], on="time")
    apart = to_points(both["lat_x"], both["lon_x"]) - to_points(both["lat_y"], both["lon_y"])
    pairs = both.assign(km=np.linalg.norm(apart, axis=-1)).groupby(["storm_x", "storm_y"])
    near = pairs["km"].median().reset_index().query(f"km < {SAME_STORM_KM}").sort_values("km")
    near = near.drop_duplicates("storm_x")
    return dict(zip(near["storm_x"], near["storm_y"], strict=True))


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    fixes = pd.concat([first, second])
    length = fixes["storm"].value_counts()
    shorter = [
        other if length[other] <= length[storm] else storm
        for storm, other in renamed_storms(first, second).items()
    ]
    return fixes[~fixes["storm"].isin(shorter)]


def _read(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in (".nc", ".nc4"):
        with open_file(path) as dataset:
            if dataset.attrs.get(OUTPUT_MARK) != "set of storms":
                return _ibtracs_netcdf(dataset)
            fixes = xr.decode_cf(dataset).to_dataframe()
            fixes.attrs["credit"] = dataset.attrs["credit"]
            return fixes
    try:
        with path.open(encoding="utf-8-sig") as file:
            first = next((line.strip() for line in file if line.strip()), "")
        if first.startswith(CMA_HEADER):
            return _cma(path.read_text(encoding="utf-8-sig"))
        if re.search(r"\bSID\b", first, re.IGNORECASE):
            return _ibtracs_csv(path, max(",;\t", key=first.count))
        raise InputError("it starts with neither a CMA header (66666) nor IBTrACS's column names")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read storm tracks from {path}: {error}".rstrip(". \n") + "."
        ) from None


def _cma(text: str) -> pd.DataFrame:
    rows, due = [], 0
    for number, line in enumerate(text.splitlines(), 1):
        if not (parts := line.split()):
            continue
        if parts[0] == CMA_HEADER and not due and len(parts) >= 8 and parts[2].isdigit():
            due, serial, name, storm = int(parts[2]), parts[3], " ".join(parts[7:-1]), ""
        elif due and re.fullmatch(r"\d{10}( \d+){5,6}", " ".join(parts)):
            time, _, lat, lon, _, wind = parts[:6]
            storm = storm or f"CMA {time} {serial} {name}"  # a secondary centre shares the serial
            label = "" if "nameless" in name else name.title()
            rows.append((storm, label, time, int(lat) / 10, int(lon) / 10, int(wind) or np.nan))
            due -= 1
        else:
            raise InputError(
                f"line {number} is not the CMA {'fix' if due else 'header'} that is due there"
            )
    if due:
        raise InputError(f"it is cut short: its last storm lacks {due} fixes")
    fixes = pd.DataFrame(rows, columns=COLUMNS)
    return _checked(fixes, "%Y%m%d%H")


def _ibtracs_csv(path: Path, separator: str) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        sep=separator,
        usecols=lambda column: str(column).strip().upper() in IBTRACS_COLUMNS,
        dtype=str,
        keep_default_na=False,
        index_col=False,
    )
    table = table.rename(columns=lambda column: column.strip().upper()).apply(
        lambda column: column.str.strip()
    )
    if missing := [column for column in IBTRACS_COLUMNS[:5] if column not in table]:
        raise InputError(f"it has no column {missing[0]}")
    table = table[table.SID != ""]  # the row of units
    numbers = table.reindex(columns=IBTRACS_COLUMNS[3:], fill_value="").replace("", "nan")
    lat, lon, official, american = (
        numbers[column].str.replace(",", ".").astype(float) for column in numbers
    )
    return _ibtracs(table.SID, table.NAME, table.ISO_TIME, lat, lon, official, american)


def _ibtracs_netcdf(dataset: xr.Dataset) -> pd.DataFrame:
    names = [column.lower() for column in IBTRACS_COLUMNS]
    if missing := [name for name in names if name not in dataset.variables]:
        raise InputError(f"it is not IBTrACS: it has no {missing[0]}")
    table = (
        dataset[names]
        .reset_coords()[names]
        .to_dataframe()
        .dropna(subset="lat")
        .reset_index(drop=True)
    )
    sid, name, time = (table[key].map(bytes.decode) for key in names[:3])
    return _ibtracs(sid, name, time, *(table[key] for key in names[3:]))


def _ibtracs(*columns: "pd.Series") -> pd.DataFrame:
    """The fixes from IBTrACS's columns, in the order of `IBTRACS_COLUMNS`.

    Agencies average the wind over different times, so a storm takes all its winds from one: the
    official agency, unless the US one covers more of its track.
    """
    table = pd.DataFrame(dict(zip([*COLUMNS, "american"], columns, strict=True)))
    fixes = _checked(table, "ISO8601").sort_values(["storm", "time"], ignore_index=True)
    official, american = (_between_reports(fixes, name) for name in ("wind_m_s", "american"))
    reach = [wind.groupby(fixes["storm"]).transform("count") for wind in (official, american)]
    knots = official.where(reach[0] >= reach[1], american)
    name = fixes["name"].replace(["NOT_NAMED", "UNNAMED"], "").str.title()
    return fixes[COLUMNS].assign(name=name, wind_m_s=knots * KNOT)


def _between_reports(fixes: pd.DataFrame, column: str) -> "pd.Series[float]":
    """An agency's winds, interpolated in time: fixes are three-hourly, and reports six-hourly."""
    wind = fixes[column].astype(float)
    reports = pd.DataFrame({"wind": wind, "time": fixes["time"].where(wind.notna())})
    before, after = reports.groupby(fixes["storm"]).ffill(), reports.groupby(fixes["storm"]).bfill()
    way = (fixes["time"] - before["time"]) / (after["time"] - before["time"])
    return wind.fillna(before["wind"] + way * (after["wind"] - before["wind"]))


def _checked(fixes: pd.DataFrame, time_format: str) -> pd.DataFrame:
    times = pd.to_datetime(fixes.time, format=time_format, errors="coerce", utc=True)
    if times.isna().any():
        raise InputError(f"{fixes.time[times.isna()].iloc[0]!r} is not a time with its year first")
    if not (placed := (fixes.lat.abs() <= 90) & (fixes.lon.abs() <= 540)).all():
        raise InputError(f"the fix at {times[~placed].iloc[0]} has no possible position")
    numbers = dict.fromkeys(["lat", "lon", "wind_m_s"], float)
    return fixes.assign(time=times.dt.tz_localize(None).astype("M8[ns]")).astype(numbers)
