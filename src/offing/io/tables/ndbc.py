"""The conventions of the US National Data Buoy Center's text files, which they do not declare."""

import pandas as pd

OWN_NAMES = {"wdir", "wd", "wspd", "wvht", "atmp", "wtmp", "otmp", "dewp"}
DATE_COLUMNS = ["MM", "DD", "hh"]  # after the year

# A missing value fills its column's width with nines. Fewer nines are real in some columns:
# 99 as a direction or a percentage, and 999 as a pressure or a flux.
NINES = (99, 999, 9999)
THREE_NINES_OR_MORE = {"wdir", "wd", "dir", "mwd", "gdr", "rh", "o2%"}
FOUR_NINES = {"pres", "bar", "baro", "srad1", "swrad", "lwrad", "height"}

UNITS = {"wtmp": "degC", "otmp": "degC"}  # files before 2007 have no row of units


def has_layout(names: list[str]) -> bool:
    """Whether a table's column names start as those of NDBC's own files do."""
    return names[1:4] == DATE_COLUMNS


def has_conventions(names: list[str]) -> bool:
    """Whether a table's column names are NDBC's, though it may have been saved anew."""
    return has_layout(names) or bool(OWN_NAMES.intersection(map(str.lower, names)))


def without_nines(name: str, values: "pd.Series[float]") -> "pd.Series[float]":
    """The values of the column of that name, with NaN for those that mean "missing"."""
    lower = name.lower()
    real = 2 if lower in FOUR_NINES else 1 if lower in THREE_NINES_OR_MORE else 0
    return values.mask(values.isin(NINES[real:]))
