"""What a variable measures, which one a file is about, and its units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from offing.errors import InputError, NotThere
from offing.io.grids.axes import find_axis, is_gridded, with_axes
from offing.io.quality.flags import is_flag

Values = NDArray[np.float32]

# Two values closer than this count as equal. It exceeds the rounding error of a float32
# temperature that has had its climatology removed and restored.
ROUNDING = 1e-4

# Spellings of a unit, once normalised -> the factor and offset that convert it.
TEMPERATURE = {
    "(deg(rees?)?)?c(elsius|elcius|entigrade)?": (1.0, 0.0),
    "(deg(rees?)?)?k(elvins?)?": (1.0, -273.15),
    "(deg(rees?)?)?f(ahrenheit)?": (5 / 9, -160 / 9),
}
LENGTH = {
    "m|met(er|re)s?": (1.0, 0.0),
    "cm|centimet(er|re)s?": (0.01, 0.0),
    "mm|millimet(er|re)s?": (0.001, 0.0),
}
SALINITY = {"1|1e-0?3|0.001|psu|pss(-?78)?|ppt|g/kg|gkg-1|practicalsalinity.*": (1.0, 0.0)}

SEA_LEVELS = ("sla", "adt")

# The other variables and coordinates of a forecast.
RESERVED_NAMES = {"issued", "lead", "valid", "checked", "lower", "upper", "time", "lat", "lon"}


@dataclass(frozen=True)
class Quantity:
    """A kind of field that Offing knows by name."""

    name: str
    title: str
    units: str
    aliases: tuple[str, ...]
    standard_names: str  # a pattern; its first alternative is the one that Offing writes
    conversions: Mapping[str, tuple[float, float]]
    plausible: tuple[float, float]
    unlabelled: Mapping[str, tuple[float, float]]  # units that values in a range can only be in

    def admits(self, values: ArrayLike) -> NDArray[np.bool_]:
        low, high = self.plausible
        return np.greater_equal(values, low) & np.less_equal(values, high)


# In order of preference, where a file holds several.
QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity(
            "sst",
            "sea surface temperature",
            "degC",
            (
                "analysed_sst",
                "tos",
                "thetao",
                "sosstsst",
                "votemper",
                "temp",
                "temperature",
                "wtmp",
                "wtemp",
            ),
            "sea_surface_temperature|sea_surface_(foundation|skin|subskin)_temperature"
            "|sea_water_(potential_|conservative_)?temperature",
            TEMPERATURE,
            (-5, 60),
            {"degC": (-5, 37), "K": (268, 315)},
        ),
        Quantity(
            "sla",
            "sea level anomaly",
            "m",
            ("ssha",),
            "sea_surface_height_above_sea_level|sea_surface_height_above_mean_sea_level",
            LENGTH,
            (-9, 9),
            {"m": (-2, 2)},
        ),
        Quantity(
            "adt",
            "absolute dynamic topography",
            "m",
            ("zos", "ssh", "sossheig", "zeta", "surf_el"),
            "sea_surface_height_above_geoid",
            LENGTH,
            (-9, 9),
            {"m": (-2.5, 2.5)},
        ),
        Quantity(
            "sss",
            "sea surface salinity",
            "1e-3",
            ("sos", "so", "salt", "salinity", "sosaline", "vosaline"),
            "sea_surface_salinity|sea_water_(practical_)?salinity",
            SALINITY,
            (0, 70),
            {"1e-3": (1, 70)},
        ),
    )
}


def identify(variable: xr.DataArray) -> Quantity | None:
    """The quantity that a variable holds, by its name, its standard name or its long name."""
    name = str(variable.name).lower()
    title = str(variable.attrs.get("long_name", "")).lower().replace("_", " ")
    standard = str(variable.attrs.get("standard_name", ""))
    derived = re.search(
        r"anom|error|uncert|deviation|bias|\bair\b|atmos|vortic|bottom|\bqc\b|\bqual\b|\bflags?\b",
        f"{name} {title} {standard}".replace("_", " "),
    )
    if re.fullmatch(
        r"((sea|water|surface|ocean)_?)+temp(erature)?(_(deg_?)?c)?|sst_(deg_?)?c", name
    ):
        name = "sst"
    for quantity in QUANTITIES.values():
        if name in (quantity.name, *quantity.aliases):
            return None if derived and (quantity.name == "sst" or name == "zeta") else quantity
    for quantity in QUANTITIES.values():
        described = re.fullmatch(quantity.standard_names, standard) or title.endswith(
            quantity.title
        )
        if described and not (derived and (quantity.name != "sla" or "err" in name + title)):
            return quantity
    return None


def choose_variable(dataset: xr.Dataset, var: str | None) -> tuple[xr.DataArray, list[str]]:
    """The variable asked for, or the one that the file is about, with any notice on the choice."""
    dataset = with_axes(dataset)
    if var in dataset.data_vars:
        return dataset[var], []
    grids = {str(name): item for name, item in dataset.data_vars.items() if is_gridded(item)}
    grids = {name: item for name, item in grids.items() if not is_flag(item)} or grids
    if not grids:
        # The largest variable is the likeliest to be meant: let it say what it lacks.
        largest = max(dataset.data_vars.values(), key=lambda v: v.size, default=xr.DataArray())
        if largest.ndim == 2 and not identify(largest) and find_axis(largest, "time") is None:
            raise NotThere("it is one map with no time, not daily maps")
        return largest, []
    known = {name: quantity for name, item in grids.items() if (quantity := identify(item))}
    wanted = var or next((name for name in QUANTITIES if QUANTITIES[name] in known.values()), None)
    matches = [name for name in known if known[name].name == wanted] if wanted else list(grids)
    if not matches:
        raise NotThere(f"it has no variable {var!r}; it holds {', '.join(grids)}")
    if len(matches) > 1 and wanted not in matches:
        raise InputError(
            f"it holds several variables ({', '.join(matches)}); choose one with --var"
        )
    chosen = wanted if wanted in matches else matches[0]
    others = ", ".join(name for name in known if name != chosen)
    told = others and not var
    return dataset[chosen], [f"Using {chosen}; --var chooses another ({others})."] if told else []


def field_labels(variable: xr.DataArray, units: str | None) -> tuple[str, dict[str, Any]]:
    """The name and the CF attributes of the field made from a variable."""
    if quantity := identify(variable):
        return quantity.name, {
            "long_name": quantity.title,
            "standard_name": quantity.standard_names.split("|")[0],
            "units": quantity.units,
        }
    name = str(variable.name or "value").replace("/", "_")  # NetCDF allows no slash
    name += "_value" if name in RESERVED_NAMES else ""
    attrs = {
        "long_name": name,
        "units": "",
        **variable.attrs,
        **({"units": units} if units else {}),
    }
    return name, {k: str(attrs[k]) for k in ("long_name", "standard_name", "units") if k in attrs}
