"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from offing.errors import InputError

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="NetCDF files, folders, globs or a Zarr store.")
]
Var = Annotated[
    str | None, Option(metavar="NAME", help="The variable, where a file holds several.")
]
Units = Annotated[
    str | None, Option(metavar="NAME", help="Its units, where a file has none or wrong ones.")
]
Region = Annotated[
    str | None,
    Option(
        metavar="BOX", help="west,east,south,north in degrees, or a name such as bohai or luzon."
    ),
]
Start = Annotated[str | None, Option(metavar="DATE", help="The first day to read, as YYYY-MM-DD.")]
End = Annotated[str | None, Option(metavar="DATE", help="The last day to read.")]

MODEL_NAMES = "auto, local, damped, climatology or persistence"
Model = Annotated[str | None, Option(metavar="NAME", help=f"{MODEL_NAMES}.  [default: auto]")]
Models = Annotated[str, Option(metavar="A,B", help=f"Any of {MODEL_NAMES}, joined by commas.")]
Days = Annotated[int | None, Option(metavar="N", help="Days ahead, 1 to 30.  [default: 7]")]
TestFrom = Annotated[
    str | None, Option(metavar="DATE", help="The first test day.  [default: the last 15% of days]")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A model setting. May be repeated."),
]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds every random choice.  [default: 0]")]

Folder = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {pair!r}.")
        settings[name.strip()] = value.strip()
    return settings
