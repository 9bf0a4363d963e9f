"""What a column's title says: its name, its units, and whether it holds dates or a position."""

import re
from collections.abc import Iterable

from offing.errors import InputError

# Patterns for column names are matched against the name in lower case.
# A column of years counts as one of dates, since it comes with columns of months and days.
DATE_NAMES = (
    r"(.+[\W_])?(date|datum|fecha|time|datetime|timestamp)([\W_].*)?|day|issued|init|year|yy|yyyy"
)
COORDINATE_NAMES = {
    "position": "position|pos|location|coordinates|coords|lat_?/?_?long?",
    "lat": r"(\w+_|gps|decimal)?lat(itude?)?\.?(_?(n|s|north|south|dd|de[gc]\w*|wgs_?84))?",
    "lon": r"((\w+_|gps|decimal)?lon(gitude?)?|(gps_?|station_|site_|buoy_)?(long|lng))\.?"
    r"(_?(e|w|east|west|dd|de[gc]\w*|wgs_?84))?",
    "depth": "depth|zlev|altitude|lev|z",
}
ROW_NUMBER_NAMES = r"#|no\.?|nr\.?|n|id|index|row|record|rec|scan|sample|reading|number"

# A degree sign comes as `o` from the ordinal sign, and as U+FFFD from text that is not UTF-8.
DEGREES = r"(?:[°*o\ufffd]|deg(?:rees?)?\.?)[\s_]*"
TEMPERATURE_UNITS = rf"(?:{DEGREES})?(?:[CFK]|celsius|fahrenheit|kelvin)"
UNITS = (
    rf"{TEMPERATURE_UNITS}|[cmk]?m|met(?:er|re)s?|ft|feet|m/s|km/h|mph|kts?|knots|[hk]?Pa|mbar|psi"
    r"|%|psu|ppt|lux|W/m2|mg/L|V|°|deg(?:rees?)?(?:_north|_east|T)?|UTC|GMT"
)

# What loggers call the temperature that they measure. A name such as `temp_f` gives the units too.
TEMPERATURE_NAMES = (
    r"((sea|water|surface|ocean)_?)*(temp\.?|temperatur[ea]?|température|sst|otmp)"
    r"(_?(?P<units>(deg_?)?[cf]))?(_(avg|mean))?"
)
# These names mean the temperature only in a column whose units are degrees.
GENERIC_NAMES = "value|reading|t|celsius|fahrenheit"


def name_and_units(title: str) -> tuple[str, str]:
    """Split a title such as `Water Temp (°C)` into `Water_Temp` and `°C`.

    A logger's channel and serial number are dropped. The units are empty if the title has none.
    """
    bare = re.sub(r"^[#\s]*(Ch ?: ?\d+ - )?|\s*\([^()]*S/N.*\)", "", title).strip()
    parts = (
        re.fullmatch(r"(.*?)[\s,]*[(\[](.*)[)\]]", bare, re.S)  # Temp (°C)
        or re.fullmatch(rf"(.*?)\s*(?:,|\s/|\sin\s)\s*({UNITS})", bare, re.S | re.I)  # Temp, °C
        or re.fullmatch(r"(.*?)\s*([°\ufffd]\s*[CF]|(?<=\s)[o*][CF])", bare, re.S)  # Temp°C
    )
    name, units = parts.groups() if parts else (bare, "")
    return re.sub(r"\s+", "_", name) or title, plain_units(units)


def plain_units(units: str) -> str:
    """Drop any brackets around units, and spell `deg C`, `oC` and the like as `°C`."""
    bare = units.strip("()[] ")
    return re.sub(rf"^{DEGREES}(?=[CF]$)", "°", bare).replace("\ufffd", "")


def only_units(name: str, spellings: Iterable[str]) -> str:
    """Return the units that the rows of the column `name` state. Mixed units are refused."""
    units = sorted(set(map(plain_units, spellings)) - {""})
    if len(units) > 1:
        raise InputError(f"{name} is in both {units[0]} and {units[1]}. Use one of them")
    return units[0] if units else ""


def is_date_name(name: str) -> bool:
    """Tell whether a column of that name holds dates, times of day or years."""
    return bool(re.fullmatch(DATE_NAMES, name.lower()))


def coordinate_of(name: str) -> str | None:
    """Return the key of `COORDINATE_NAMES` that a column of that name holds, if any."""
    patterns = COORDINATE_NAMES.items()
    return next((key for key, pattern in patterns if re.fullmatch(pattern, name.lower())), None)


def column_attrs(name: str, units: str) -> dict[str, str]:
    """Return a column's CF attributes, which mark a logger's temperature as the water's."""
    temperature = re.fullmatch(TEMPERATURE_NAMES, name.lower())
    if temperature and temperature["units"] and not units:
        units = "°" + temperature["units"][-1].upper()
    attrs = {"units": units} if units else {}
    in_degrees = re.fullmatch(TEMPERATURE_UNITS, units, re.I)
    if temperature or (in_degrees and re.fullmatch(GENERIC_NAMES, name.lower())):
        attrs["standard_name"] = "sea_water_temperature"
    return attrs
