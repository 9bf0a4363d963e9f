"""What a column's title says: its name, its units, and whether it holds dates or a position."""

import re

# In lower case. The last are years, which come with columns of months and days.
DATE_NAMES = (
    r"(.+[\W_])?(date|datum|fecha|time|datetime|timestamp)([\W_].*)?|day|issued|year|yy|yyyy"
)
ROLES = {
    "position": "position|pos|location|coordinates|coords|lat_?/?_?long?",
    "lat": r"(\w+_|gps|decimal)?lat(itude?)?\.?(_?(n|s|north|south|dd|de[gc]\w*|wgs_?84))?",
    "lon": r"((\w+_|gps|decimal)?lon(gitude?)?|(gps_?|station_|site_|buoy_)?(long|lng))\.?"
    r"(_?(e|w|east|west|dd|de[gc]\w*|wgs_?84))?",
    "depth": "depth|zlev|altitude|lev|z",
    "lead": "lead|lead_days",
}
COUNTER_NAMES = r"#|no\.?|nr\.?|n|id|index|row|record|rec|scan|sample|reading|number"

# A degree sign comes as `o` from the ordinal sign, and as U+FFFD from text that is not UTF-8.
DEGREES = r"(?:[°*o\ufffd]|deg(?:rees?)?\.?)[\s_]*"
TEMPERATURE_UNITS = rf"(?:{DEGREES})?(?:[CFK]|celsius|fahrenheit|kelvin)"
UNITS = (
    rf"{TEMPERATURE_UNITS}|[cmk]?m|met(?:er|re)s?|ft|feet|m/s|km/h|mph|kts?|knots|[hk]?Pa|mbar|psi"
    r"|%|psu|ppt|lux|W/m2|mg/L|V|°|deg(?:rees?)?(?:_north|_east|T)?|UTC|GMT"
)

# What loggers call the temperature that they measure. The first form also gives its units.
TEMPERATURE_NAMES = (
    r"((sea|water|surface|ocean)_?)*(temp\.?|temperatur[ea]?|température|sst|otmp)"
    r"(_?(?P<units>(deg_?)?[cf]))?(_(avg|mean))?"
)
VALUE_NAMES = "value|reading|t|celsius|fahrenheit"


def name_and_units(title: str) -> tuple[str, str]:
    """`Water Temp (°C)` as `Water_Temp` and `°C`. A logger's channel and serial number go."""
    bare = re.sub(r"^[#\s]*(Ch ?: ?\d+ - )?|\s*\([^()]*S/N.*\)", "", title).strip()
    parts = (
        re.fullmatch(r"(.*?)[\s,]*[(\[](.*)[)\]]", bare, re.S)
        or re.fullmatch(rf"(.*?)\s*(?:,|\s/|\sin\s)\s*({UNITS})", bare, re.S | re.I)
        or re.fullmatch(r"(.*?)\s*([°\ufffd]\s*[CF]|(?<=\s)[o*][CF])", bare, re.S)
    )
    name, units = parts.groups() if parts else (bare, "")
    return re.sub(r"\s+", "_", name) or title, plain_units(units)


def plain_units(units: str) -> str:
    """Units without brackets around them, and with one spelling of a temperature's degree sign."""
    bare = units.strip("()[] ")
    return re.sub(rf"^{DEGREES}(?=[CF]$)", "°", bare).replace("\ufffd", "")


def is_date_name(name: str) -> bool:
    """Whether a column of that name holds dates, times of day or years."""
    return bool(re.fullmatch(DATE_NAMES, name.lower()))


def role_of(name: str) -> str | None:
    """Which of `ROLES` a column of that name has, if any."""
    return next((role for role, names in ROLES.items() if re.fullmatch(names, name.lower())), None)


def column_attrs(name: str, units: str) -> dict[str, str]:
    """The CF attributes of a column, which mark a logger's temperature as the water's."""
    named = re.fullmatch(TEMPERATURE_NAMES, name.lower())
    if named and named["units"] and not units:
        units = "°" + named["units"][-1].upper()
    attrs = {"units": units} if units else {}
    in_degrees = re.fullmatch(TEMPERATURE_UNITS, units, re.I)
    if named or (in_degrees and re.fullmatch(VALUE_NAMES, name.lower())):
        attrs["standard_name"] = "sea_water_temperature"
    return attrs
