"""The physical quantities that Offing knows by name, and the choice of a file's variable."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from offing.errors import InputError, NoSuchData
from offing.io.grids.axes import find_axis, is_gridded, with_axes
from offing.io.quality.flags import is_flag

Values = NDArray[np.float32]

# Two values closer than this count as equal. It exceeds the rounding error of a float32
# temperature that has had its climatology removed and restored.
ROUNDING = 1e-4

# Each maps a pattern for a unit's spellings to the factor and offset that convert it. The spellings
# are in lower case, without spaces, underscores or degree signs.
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

# A forecast's other variables and coordinates have these names, so a field cannot.
RESERVED_NAMES = {"issued", "lead", "valid", "checked", "lower", "upper", "time", "lat", "lon"}

# These words show that a variable is not the quantity that its name suggests, as in "sst_anomaly".
OTHER_QUANTITY = (
    r"anom|error|uncert|deviation|bias|\bair\b|atmos|vortic|bottom|\bqc\b|\bqual\b|\bflags?\b"
)


@dataclass(frozen=True)
class Quantity:
    """A kind of field that Offing knows by name.

    Attributes
    ----------
    name, title, units
        The name, long name and units that its field gets.
    names
        A pattern for the names that providers give it, in lower case.
    standard_names
        A pattern for its CF standard names. Offing writes the first alternative.
    conversions
        The units that it may come in, as in `TEMPERATURE`.
    plausible
        The range outside which a value cannot be real.
    unlabelled
        For a file with no units: the units that are assumed if all its values lie in each range.
    """

    name: str
    title: str
    units: str
    names: str
    standard_names: str
    conversions: Mapping[str, tuple[float, float]]
    plausible: tuple[float, float]
    unlabelled: Mapping[str, tuple[float, float]]

    def admits(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Which of the values are plausible."""
        low, high = self.plausible
        return np.greater_equal(values, low) & np.less_equal(values, high)

    def units_for(self, low: float, high: float) -> str | None:
        """The only units that values from `low` to `high` can be in, if there are such units."""
        ranges = self.unlabelled.items()
        return next((units for units, (a, b) in ranges if a <= low and high <= b), None)


# The ranges are judgements. The plausible ones are wide enough for lagoons and storm surges.
SST = Quantity(
    name="sst",
    title="sea surface temperature",
    units="degC",
    names="sst(_(deg_?)?c)?|analysed_sst|crw_sst|tos|thetao|sosstsst|votemper|temp|temperature|wte?mp"
    "|((sea|water|surface|ocean)_?)+temp(erature)?(_(deg_?)?c)?",
    standard_names="sea_surface_temperature|sea_surface_(foundation|skin|subskin)_temperature"
    "|sea_water_(potential_|conservative_)?temperature",
    conversions=TEMPERATURE,
    plausible=(-5, 60),
    unlabelled={"degC": (-5, 37), "K": (268, 315)},
)
SLA = Quantity(
    name="sla",
    title="sea level anomaly",
    units="m",
    names="sla|ssha",
    standard_names="sea_surface_height_above_sea_level|sea_surface_height_above_mean_sea_level",
    conversions=LENGTH,
    plausible=(-9, 9),
    unlabelled={"m": (-2, 2)},
)
ADT = Quantity(
    name="adt",
    title="absolute dynamic topography",
    units="m",
    names="adt|zos|ssh|sossheig|zeta|surf_el",
    standard_names="sea_surface_height_above_geoid",
    conversions=LENGTH,
    plausible=(-9, 9),
    unlabelled={"m": (-2.5, 2.5)},
)
SSS = Quantity(
    name="sss",
    title="sea surface salinity",
    units="1e-3",
    names="sss|sos|so|salt|salinity|sosaline|vosaline",
    standard_names="sea_surface_salinity|sea_water_(practical_)?salinity",
    conversions=SALINITY,
    plausible=(0, 70),
    unlabelled={"1e-3": (1, 70)},
)

# Where a file holds several, the first of these is read.
QUANTITIES = {quantity.name: quantity for quantity in (SST, SLA, ADT, SSS)}


def identify(variable: xr.DataArray) -> Quantity | None:
    """The quantity that a variable holds, judged by its name, standard name or long name."""
    name = str(variable.name).lower()
    title = str(variable.attrs.get("long_name", "")).lower().replace("_", " ")
    standard = str(variable.attrs.get("standard_name", ""))
    qualified = re.search(OTHER_QUANTITY, f"{name} {title} {standard}".replace("_", " "))
    for quantity in QUANTITIES.values():
        if re.fullmatch(quantity.names, name):
            # A temperature may be the air's, and zeta is also the symbol for vorticity.
            return None if qualified and (quantity is SST or name == "zeta") else quantity
    for quantity in QUANTITIES.values():
        described = re.fullmatch(quantity.standard_names, standard) or title.endswith(
            quantity.title
        )
        # The word "anomaly" is part of what sea level anomaly is called.
        if described and (not qualified or (quantity is SLA and "err" not in name + title)):
            return quantity
    return None


def choose_variable(dataset: xr.Dataset, var: str | None) -> tuple[xr.DataArray, list[str]]:
    """Return the variable to read, and any notice on the choice.

    `var` is a variable's name in the file, or a key of `QUANTITIES`. Without it, the first of those
    quantities is taken, or else the file's only gridded variable.
    """
    dataset = with_axes(dataset)
    if var in dataset.data_vars:
        return dataset[var], []
    grids = {str(name): item for name, item in dataset.data_vars.items() if is_gridded(item)}
    grids = {name: item for name, item in grids.items() if not is_flag(item)} or grids
    if not grids:
        # The largest variable is most likely the one meant. Reading it will say what it lacks.
        largest = max(dataset.data_vars.values(), key=lambda v: v.size, default=xr.DataArray())
        if largest.ndim == 2 and not identify(largest) and find_axis(largest, "time") is None:
            raise NoSuchData("it is one map with no time, not daily maps")
        return largest, []
    known = {name: quantity.name for name, item in grids.items() if (quantity := identify(item))}
    wanted = var or next((name for name in QUANTITIES if name in known.values()), None)
    matches = [name for name in known if known[name] == wanted] if wanted else list(grids)
    if not matches:
        raise NoSuchData(f"it has no variable {var!r}; it holds {', '.join(grids)}")
    if len(matches) > 1 and wanted not in matches:
        raise InputError(
            f"it holds several variables ({', '.join(matches)}); choose one with --var"
        )
    chosen = wanted if wanted in matches else matches[0]
    if not var and (others := ", ".join(name for name in known if name != chosen)):
        return dataset[chosen], [f"Using {chosen}; --var chooses another ({others})."]
    return dataset[chosen], []


def field_labels(variable: xr.DataArray, units: str | None) -> tuple[str, dict[str, Any]]:
    """The name and CF attributes of the field made from a variable. `units` overrides its own."""
    if quantity := identify(variable):
        return quantity.name, {
            "long_name": quantity.title,
            "standard_name": quantity.standard_names.split("|")[0],
            "units": quantity.units,
        }
    name = str(variable.name or "value").replace("/", "_")  # NetCDF allows no slash
    name += "_value" if name in RESERVED_NAMES else ""
    attrs = {"long_name": name, **variable.attrs, "units": units or variable.attrs.get("units", "")}
    return name, {k: str(attrs[k]) for k in ("long_name", "standard_name", "units") if k in attrs}
