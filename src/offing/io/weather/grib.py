"""Read the weather in a GRIB file message by message, since each has its own run and period."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offing.errors import InputError
from offing.io.files.formats import require_grib
from offing.io.weather.blocks import Blocks
from offing.io.weather.readings import Readings
from offing.io.weather.variables import VARIABLES, standard_name

SURFACE_LEVELS = ("surface", "meanSea", "heightAboveGround")
HIGHEST_LEVEL = 10  # metres


def readings_in_grib(path: Path, blocks: Blocks, left_out: dict[str, str]) -> list[Readings]:
    """The weather variables of a file. The others are put in `left_out`, with the reason."""
    require_grib()
    import eccodes

    rows, nearest = defaultdict[tuple[str, ...], list[Any]](list), {}
    try:
        for message in _messages(path):
            stored = _get(message, "shortName")
            name, _ = standard_name(stored, {})
            is_low = _get(message, "typeOfLevel") in SURFACE_LEVELS
            if name not in VARIABLES or not is_low or _get(message, "level") > HIGHEST_LEVEL:
                left_out[stored] = "Offing does not know it as weather at the surface"
                continue
            eccodes.codes_set(message, "missingValue", np.finfo(np.float32).max.item())
            values = eccodes.codes_get_values(message)
            values[values >= np.finfo(np.float32).max] = np.nan
            if (grid := _get(message, "md5GridSection") + stored) not in nearest:
                lat, lon = (
                    eccodes.codes_get_array(message, k) for k in ("latitudes", "longitudes")
                )
                at = blocks.nearest(lat, lon, np.isfinite(values))
                nearest[grid] = at, np.array([lat[at], lon[at]])
            kind = (_get(message, key) for key in ("units", "stepType", "centre", "marsClass"))
            rows[grid, name, stored, *kind].append((_keys(message), values[nearest[grid][0]]))
    except eccodes.CodesInternalError as error:
        raise OSError from error
    if not (rows or left_out):
        raise InputError("it holds no GRIB message")
    return [
        Readings(
            name,
            stored,
            {"units": units, "GRIB_stepType": step_type, "GRIB_centre": centre},
            f"{centre} {stream}".strip(),
            nearest[grid][1],
            _table([keys for keys, _ in messages], step_type),
            np.array([values for _, values in messages], np.float32),
            is_run=True,
        )
        for (grid, name, stored, units, step_type, centre, stream), messages in rows.items()
    ]


def _messages(path: Path) -> Iterator[int]:
    import eccodes

    with path.open("rb") as file:
        while (message := eccodes.codes_grib_new_from_file(file)) is not None:
            try:
                yield message
            finally:
                eccodes.codes_release(message)


def _get(message: int, key: str, kind: type | None = None) -> Any:
    import eccodes

    return eccodes.codes_get(message, key, kind) if eccodes.codes_is_defined(message, key) else ""


def _keys(message: int) -> tuple[str, int, int, str]:
    """The start of the run, the hours to the end and to the start of the period, and the member."""
    import eccodes

    eccodes.codes_set(message, "stepUnits", 1)  # hours
    issued = f"{_get(message, 'dataDate')}{_get(message, 'dataTime'):04}"
    end, start = (_get(message, key, int) for key in ("endStep", "startStep"))
    return issued, end, start, str(_get(message, "number") or 0)


def _table(rows: list[tuple[str, int, int, str]], step_type: str) -> pd.DataFrame:
    issued, end, start, member = zip(*rows, strict=True)
    keys = pd.DataFrame({"issued": pd.to_datetime(issued, format="%Y%m%d%H%M"), "member": member})
    keys["step"] = pd.to_timedelta(end, "h")
    has_period = step_type != "instant" and start != end  # ECMWF's GRIB 1 sums state no start
    return keys.assign(since=pd.to_timedelta(start, "h")) if has_period else keys
