"""Options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import offing
from offing.errors import InputError
from offing.models.registry import MODELS, create_models

if TYPE_CHECKING:
    from offing.forecasting.products import Products
    from offing.verification.plan import Plan
    from offing.workflows.inputs import Source

MODEL_NAMES = ", ".join(MODELS)


def option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help)


def numbers(text: str | None) -> Any:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        raise InputError(f"{text!r} is not numbers joined by commas.") from None


Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="NetCDF, GRIB, CSV, Zarr, folders or globs.")
]
OptionalInputs = Annotated[
    list[str] | None, Argument(metavar="[INPUT]...", help="By default, the simulated sea.")
]
Model = Annotated[str | None, option("NAME", f"One of {MODEL_NAMES}.  [default: auto]")]
Models = Annotated[str, option("A,B", f"Any of {MODEL_NAMES}, joined by commas.")]
Days = Annotated[int | None, option("N", "Days ahead, 1 to 42.  [default: 7]")]
Seed = Annotated[int | None, option("N", "Seeds every random choice.  [default: 0]")]
Effort = Annotated[int | None, option("N", "For auto: 2 and 3 add networks.  [default: 1]")]
Baseline = Annotated[
    str | None, option("YEARS", "The years that define a heatwave.  [default: the first 30]")
]
Box = Annotated[str | None, option("BOX", "west,east,south,north, a name, or a GeoJSON file.")]
WeatherFiles = Annotated[
    list[str] | None, option("FILE...", "Past weather and weather forecasts.", "--weather")
]
Sites = Annotated[
    list[str] | None, option("NAME=LAT,LON", "A place to forecast for. May be repeated.")
]
MonthlyMaximum = Annotated[
    float | None, option("DEGREES", "The warmest month's usual mean, for heat stress.")
]
Temperature = Annotated[
    list[str] | None, option("INPUT...", "Maps or a forecast of temperature, to draw eddies over.")
]
Title = Annotated[str | None, option("TEXT", "The name of the place, for the page.")]
Quantiles = Annotated[str | None, option("P,P", "Further quantiles, as 0.25,0.75.")]
Paths = Annotated[int, option("N", "Sampled paths to keep.")]
MaxAge = Annotated[int | None, option("DAYS", "Exit with 4 if the data is older.")]
Sensors = Annotated[
    list[str] | None, option("NAME=PATH", "A site's own readings. May be repeated.")
]
Server = Annotated[str | None, option("URL", "A mirror of the product's server.")]
Ncei = Annotated[str | None, option("URL", "A mirror of NCEI's daily OISST files.")]
Pause = Annotated[float, option("SECONDS", "The wait between requests.")]
Yes = Annotated[bool, Option("--yes", help="Download over 5 GB without asking.")]
Cluster = Annotated[str | None, option("ADDRESS", "Run on Dask: local, or a scheduler.")]
Figures = Annotated[Path | None, option("DIR", "Also save the figures and LaTeX tables there.")]
Folder = Annotated[Path, option("DIR", "The folder for the results.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


@dataclass(frozen=True)
class Checking:
    truth: Annotated[list[str] | None, option("FILE...", "A second field to score against.")] = None
    storms: Annotated[list[str] | None, option("FILE...", "CMA or IBTrACS storm tracks.")] = None


@dataclass(frozen=True)
class Asking:
    above: Annotated[
        list[str] | None, option("[SITE=]X,Y", "Give the chance of being above these.")
    ] = None
    below: Annotated[
        list[str] | None, option("[SITE=]X,Y", "Give the chance of being below these.")
    ] = None
    cold: Annotated[bool, Option("--cold", help="Forecast cold spells too.")] = False
    area: Annotated[
        list[str] | None, option("NAME=FILE", "A GeoJSON polygon. May be repeated.")
    ] = None
    outlook: Annotated[str | None, option("A,B", "Any of weekly, heat-stress, eddies, drift.")] = (
        None
    )
    mmm: MonthlyMaximum = None

    def products(
        self, quantiles: str | None = None, paths: int = 0, period: str | None = None
    ) -> "Products":
        from offing.forecasting.products import Products, parse_limits

        above, below = parse_limits(self.above or ()), parse_limits(self.below or ())
        return Products.of(numbers(quantiles), above, paths, below, period)

    def added_to(self, plan: "Plan", products: "Products | None" = None) -> "Plan":
        from offing.diagnostics.outlooks.request import Outlooks

        outlooks = Outlooks.of(plan.days, self.outlook or (), self.area, self.cold, self.mmm)
        return replace(plan, products=products or self.products(), outlooks=outlooks)


@dataclass(frozen=True)
class Outside:
    weather: WeatherFiles = None
    guidance: Annotated[
        list[str] | None, option("FILE...", "Another model's forecasts, to blend in.")
    ] = None
    sensor: Sensors = None


@dataclass(frozen=True)
class Reading:
    var: Annotated[str | None, option("NAME", "The variable, where a file holds several.")] = None
    region: Box = None
    start: Annotated[str | None, option("DATE", "The first day to read, as YYYY-MM-DD.")] = None
    end: Annotated[str | None, option("DATE", "The last day to read.")] = None
    units: Annotated[str | None, option("NAME", "Units, if the file's are absent or wrong.")] = None
    depth: Annotated[Path | None, option("FILE", "A grid of depth or elevation.")] = None
    min_depth: Annotated[float | None, option("METRES", "Leave out shallower cells.")] = None
    mdt: Annotated[Path | None, option("FILE", "Mean topography, for sla's currents.")] = None
    clean: Annotated[
        bool, Option("--clean/--no-clean", help="Remove spikes, false zeros and flagged values.")
    ] = True

    def source(
        self,
        inputs: list[str] | None,
        checking: Checking | None = None,
        simulated: str = "sst",
        outside: Outside | None = None,
    ) -> "Source":
        """With no inputs, it is that variable of the simulated sea."""
        from offing.io.ancillary.sensors import parse_sensors
        from offing.workflows.inputs import Source

        checking, outside = checking or Checking(), outside or Outside()
        if not inputs and self != Reading(self.var, clean=self.clean):
            raise InputError(
                "--region, --start, --end, --units, --mdt and the depth options need an INPUT."
            )
        sea = inputs or offing.simulate_sea().field(self.var or simulated)
        cut = {
            name: getattr(self, name)
            for name in ("var", "region", "start", "end", "units", "clean")
        }
        return Source(
            sea,
            cut,
            self.depth,
            self.min_depth,
            self.mdt,
            checking.truth or (),
            checking.storms or (),
            outside.weather or (),
            outside.guidance or (),
            parse_sensors(outside.sensor or ()),
        )


@dataclass(frozen=True)
class Fitting:
    settings: Annotated[
        list[str] | None, option("NAME=VALUE", "A model setting. May be repeated.", "--set")
    ] = None
    test_from: Annotated[
        str | None, option("DATE", "The first test day.  [default: the last 15% of days]")
    ] = None
    seed: Seed = None
    effort: Effort = None

    @property
    def model_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {} if self.effort is None else {"effort": self.effort}
        for pair in self.settings or ():
            name, equals, value = pair.partition("=")
            if not equals:
                raise InputError(f"--set takes name=value, not {pair!r}.")
            settings[name.strip()] = value.strip()
        return settings

    def plan(self, models: Sequence[str | None], days: int | None = None, **further: Any) -> "Plan":
        """The checked plan. The `further` keywords are those of `Plan`."""
        from offing.verification.plan import Plan

        names = ["auto" if name is None else name.strip() for name in models]
        chosen = create_models(names, self.model_settings)
        return Plan(chosen, 7 if days is None else days, self.seed or 0, self.test_from, **further)
