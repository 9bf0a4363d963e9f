"""`offing inspect`: describe the sea, the weather, or both."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from offing.errors import InputError
from offing.io.reader import open_field
from offing.io.summary import inspect
from offing.io.weather.description import open_weather, summarise_weather
from offing.io.weather.variables import VARIABLES


def run_inspect(
    inputs: Sequence[str], weather: Sequence[str], reading: Mapping[str, Any]
) -> dict[str, Any]:
    """What `offing.inspect` gives, with a `weather` entry for any weather.

    Inputs that are no record of the sea are described as weather, if they hold any.
    """
    if not (inputs or weather):
        raise InputError("Give an INPUT, or --weather.")
    if weather:
        field = open_field(inputs, **reading) if inputs else None
        of_sea = {} if field is None else inspect(field)
        return of_sea | {"weather": summarise_weather(open_weather(list(weather), field))}
    try:
        return inspect(inputs, **reading)
    except InputError:
        if not (reading["var"] or reading["region"]):
            with suppress(InputError):
                found = open_weather(list(inputs))
                if any(str(name).removesuffix("_forecast") in VARIABLES for name in found):
                    return {"weather": summarise_weather(found)}
        raise
