"""The weather variables that Offing knows: their names, their units and their signs."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from offing.io.quantities import TEMPERATURE

Conversion = tuple[float, float]  # a factor, and an offset to add after it

# As in `TEMPERATURE`, the patterns are for spellings that `spelling` has simplified.
SPEED = {
    "m/s(ec)?|ms-1|mps|met(er|re)s?(per|/)second": (1.0, 0.0),
    "km/h(r|our)?|kmh(-1)?|kph": (1 / 3.6, 0.0),
    "kts?|kn|knots?": (1852 / 3600, 0.0),
    "mph|mi/h|mp/h|miles?(per|/)hour": (0.44704, 0.0),
}
PRESSURE = {
    "hpa|mb|mbar|millibars?": (1.0, 0.0),
    "pa|pascals?": (0.01, 0.0),
    "kpa": (10.0, 0.0),
    "inhg": (33.8639, 0.0),
}
POWER = {"w/m2|wm-2": (1.0, 0.0)}
ENERGY = {"j/m2|jm-2|wm-2s": 1.0, "kj/m2|kjm-2": 1e3, "mj/m2|mjm-2": 1e6}  # in J/m²

# The sea reflects about this share of the sunlight (Payne, 1972).
ALBEDO = 0.06


class Variable(NamedTuple):
    """A kind of weather. Its patterns are matched in lower case."""

    names: str
    standard_names: str
    units: str
    conversions: Mapping[str, Conversion]
    possible: tuple[float, float]  # a value outside this range is a fill value
    # For a file with no units: those that are taken if the middle of its values lies in a range.
    unlabelled: Mapping[str, tuple[float, float]]
    typical: tuple[float, float] = (0, np.inf)  # for a flux, the range of its mean size


def _wind(names: str, standard_name: str) -> Variable:
    return Variable(names, standard_name, "m s-1", SPEED, (-98, 98), {"m s-1": (-40, 40)})


def _pressure(names: str, standard_names: str) -> Variable:
    unlabelled = {"hPa": (500, 1100), "Pa": (5e4, 11e4), "kPa": (50, 110), "inHg": (25, 33)}
    return Variable(names, standard_names, "hPa", PRESSURE, (500, 1100), unlabelled)


def _flux(names: str, standard_names: str, typical: tuple[float, float]) -> Variable:
    unlabelled = {"W m-2": (-1500, 1500), "J m-2": (-np.inf, np.inf)}
    return Variable(names, standard_names, "W m-2", POWER, (-3000, 3000), unlabelled, typical)


# The ranges are judgements. All the fluxes are positive downwards, once they have been read.
VARIABLES = {
    "air_temperature": Variable(
        r"t2m|2t|tas|air|atmp|tmp_?2m|temperature_2m(_mean)?|air_?temp(erature)?(_2m|_mean|_avg)?",
        "air_temperature",
        "degC",
        TEMPERATURE,
        (-90, 60),
        {"degC": (-90, 42), "degF": (42, 130), "K": (180, 335)},
    ),
    "wind_speed": _wind(
        r"si10|10si|ws10|sfcwind|wspd|wind|wind_?sp(ee)?d(_10m(_mean)?)?", "wind_speed"
    ),
    "wind_direction": Variable(
        r"wdir|wd|wdir10|10wdir|wind_?(from_)?dir(ection)?(_10m\w*|_deg)?",
        "wind_from_direction",
        "degrees",
        {".*": (1.0, 0.0)},
        (0, 360),
        {"degrees": (0, 360)},
    ),
    "eastward_wind": _wind("u10|10u|uas|uwnd|ugrd(_?10m)?|wind_u(_10m)?", "eastward_wind"),
    "northward_wind": _wind("v10|10v|vas|vwnd|vgrd(_?10m)?|wind_v(_10m)?", "northward_wind"),
    "pressure": _pressure(
        "msl|mslp|prmsl|psl|slp|pres|baro?|pressure_(msl|reduced_to_mean_sea_level)|air_pressure",
        "air_pressure_at_(mean_)?sea_level",
    ),
    "surface_pressure": _pressure("sp|pressure_surface", "surface_air_pressure"),
    "solar_flux": _flux(
        "ssr|avg_snswrf|msnswrf|snswrf", "surface_net_downward_shortwave_flux", (20, 400)
    ),
    "downward_solar_flux": _flux(
        "ssrd|(avg_|m)?sdswrf|dswrf(_sfc)?|rsds|shortwave_radiation(_sum)?|solar_radiation"
        "|downward_short_wave_radiation_flux_surface",
        "surface_downwelling_shortwave_flux(_in_air)?",
        (20, 400),
    ),
    "thermal_flux": _flux(
        "str|avg_snlwrf|msnlwrf|snlwrf", "surface_net_(up|down)ward_longwave_flux", (15, 150)
    ),
    "downward_thermal_flux": _flux(
        "strd|(avg_|m)?sdlwrf|dlwrf(_sfc)?|rlds|downward_long_wave_radiation_flux_surface",
        "surface_downwelling_longwave_flux(_in_air)?",
        (150, 500),
    ),
    "latent_flux": _flux(
        "slhf|(avg_)?slhtf|mslhf|lhtfl(_sfc)?|hfls",
        "surface_(up|down)ward_latent_heat_flux",
        (10, 400),
    ),
    "sensible_flux": _flux(
        "sshf|(avg_)?ishf|msshf|shtfl(_sfc)?|hfss",
        "surface_(up|down)ward_sensible_heat_flux",
        (3, 150),
    ),
    "heat_flux": _flux("qnet|net_heat_flux", "surface_downward_heat_flux_in_sea_water", (20, 500)),
}

# In a table, these mean the air's temperature too, unless another column has a clearer name.
PLAIN_TEMPERATURE = "temp|temperature|tavg|tmean"

# A name may end in its units, as `air_temp_f` and `wind_speed_kt` do.
UNITS_IN_NAME = r"(.+?)_(?:deg_?)?([cfk]|kts?|knots|mph|kph|kmh|mps|[hk]?pa|mb)"

# ECMWF's fluxes are positive downwards, although their CF standard names may say "upward".
ECMWF_NAMES = "slhf|mslhf|sshf|msshf|str|msnlwrf"
UPWARD_NAMES = "lhtfl.*|shtfl.*|hfls|hfss"  # NCEP's and CMIP's


def standard_name(name: str, attrs: Mapping[Any, Any]) -> tuple[str, str]:
    """Offing's name for a variable, or else its own in lower case, and any units in its name."""
    lower = name.lower()
    with_units = re.fullmatch(UNITS_IN_NAME, lower)
    for stem, units in [(lower, ""), *([with_units.groups()] if with_units else [])]:
        for known, variable in VARIABLES.items():
            if stem == known or re.fullmatch(variable.names, stem):
                return known, units
    described = str(attrs.get("standard_name"))
    found = [key for key, each in VARIABLES.items() if re.fullmatch(each.standard_names, described)]
    return found[0] if found else lower, ""


def spelling(units: str) -> str:
    """Units in lower case, without spaces, degree signs or the marks of powers."""
    return re.sub(r"[\s_°º*^.·]", "", units.lower().replace("²", "2").replace("−", "-"))


def conversion(variable: Variable, units: str) -> Conversion | None:
    """What converts those units to the variable's, if they are known."""
    pairs = variable.conversions.items()
    return next((pair for pattern, pair in pairs if re.fullmatch(pattern, spelling(units))), None)


def joules_per(units: str) -> float | None:
    """The J/m² in one of those units, or None if they are not of energy."""
    return next(
        (j for pattern, j in ENERGY.items() if re.fullmatch(pattern, spelling(units))), None
    )


def implied_units(variable: Variable, values: np.ndarray) -> str:
    """The units that values of this size must be in, or an empty string if none fit."""
    known = values[np.isfinite(values) & (values != 0)]
    # No sea has air of over 42 °C on a tenth of its days, so such values are in °F.
    high = (
        np.quantile(np.abs(known) if variable.conversions is POWER else known, 0.9)
        if known.size
        else 0
    )
    return next((units for units, (a, b) in variable.unlabelled.items() if a <= high <= b), "")


def is_upward(name: str, attrs: Mapping[Any, Any]) -> bool:
    """Whether a file declares that a flux is positive upwards, or is from a provider whose is."""
    if "positive" in attrs:
        return str(attrs["positive"]).lower().startswith("up")
    if re.fullmatch(ECMWF_NAMES, name.lower()) or attrs.get("GRIB_centre") == "ecmf":
        return False
    is_turbulent = standard_name(name, attrs)[0] in ("latent_flux", "sensible_flux")
    from_ncep = is_turbulent and attrs.get("GRIB_centre") == "kwbc"
    declared = "upward" in str(attrs.get("standard_name"))
    return declared or from_ncep or bool(re.fullmatch(UPWARD_NAMES, name.lower()))
