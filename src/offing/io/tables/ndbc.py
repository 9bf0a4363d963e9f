"""The conventions of the US National Data Buoy Center's text files, which they do not declare."""

import pandas as pd

COLUMN_NAMES = {"wdir", "wd", "wspd", "wvht", "atmp", "wtmp", "otmp", "dewp"}
DATE_COLUMNS = ["MM", "DD", "hh"]  # after the year

# A missing value fills its column's width with nines. Fewer nines are real in some columns:
# 99 as a direction or a percentage, and 999 as a pressure or a flux.
DEFAULT_FILL_VALUES = (99, 999, 9999)
FILL_VALUES = {
    **dict.fromkeys(("wdir", "wd", "dir", "mwd", "gdr", "rh", "o2%"), (999, 9999)),
    **dict.fromkeys(("pres", "bar", "baro", "srad1", "swrad", "lwrad", "height"), (9999,)),
}

UNITS = {"wtmp": "degC", "otmp": "degC"}  # files before 2007 have no row of units


def has_layout(names: list[str]) -> bool:
    """Tell whether a table's column names start as those of NDBC's own files do."""
    return names[1:4] == DATE_COLUMNS


def has_conventions(names: list[str]) -> bool:
    """Tell whether a table's column names are NDBC's, even if it was saved in another layout."""
    return has_layout(names) or bool(COLUMN_NAMES.intersection(map(str.lower, names)))


def mask_fill_values(column: pd.Series[float]) -> pd.Series[float]:
    """Replace with NaN the numbers that mean "missing" in a column of that name."""
    return column.mask(column.isin(FILL_VALUES.get(str(column.name).lower(), DEFAULT_FILL_VALUES)))
