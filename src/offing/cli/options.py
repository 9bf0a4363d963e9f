"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from offing.errors import InputError

if TYPE_CHECKING:
    from offing.jobs.runs import Plan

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
Depth = Annotated[
    Path | None, Option(metavar="FILE", help="A depth or elevation grid, for the clusters of cens.")
]

MODEL_NAMES = "auto, local, damped, climatology, persistence, cens, ged, cnn-lstm, svr or gbdt"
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
ModelFile = Annotated[Path, Option(metavar="FILE", help="The model file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def make_plan(
    models: Sequence[str | None],
    days: int | None,
    seed: int | None,
    test_from: str | None,
    settings: list[str] | None,
) -> "Plan":
    from offing.jobs.runs import Plan

    names = ["auto" if name is None else name.strip() for name in models]
    return Plan(names, 7 if days is None else days, seed or 0, test_from, _parse_settings(settings))


def _parse_settings(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {pair!r}.")
        settings[name.strip()] = value.strip()
    return settings
