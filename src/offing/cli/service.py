"""The commands of a daily service, and the scoring of forecasts that were kept."""

import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from offing.cli import options as o
from offing.cli.command import command
from offing.cli.config import NAMED_PATHS, PATHS
from offing.cli.printing import print_findings, print_morning
from offing.cli.terminal import asking_first, reporting
from offing.errors import InputError
from offing.sources.registry import MAP_PRODUCTS

if TYPE_CHECKING:
    from offing.workflows.service.settings import Settings

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The service's folder.")]


@dataclass(frozen=True)
class Service:
    product: Annotated[
        str | None,
        o.option("NAME", f"The maps to download: {', '.join(MAP_PRODUCTS)}.  [default: oisst]"),
    ] = None
    inputs: Annotated[
        list[str] | None, o.option("PATH...", "Your own maps, in place of a download.", "--input")
    ] = None
    days: Annotated[int | None, o.option("N", "Days ahead, counted from today.  [default: 10]")] = (
        None
    )
    title: o.Title = None
    site: o.Sites = None
    model: o.Model = None
    baseline: o.Baseline = None
    quantiles: o.Quantiles = None
    paths: o.Paths = 0
    alert: Annotated[float, o.option("P", "The chance at a site that raises an alert.")] = 0.5
    max_age: o.MaxAge = None
    fetch_weather: Annotated[
        bool | None,
        typer.Option(
            "--fetch-weather/--no-fetch-weather",
            help="Download the weather from Open-Meteo, which is free for non-commercial use only.",
        ),
    ] = None
    fetch_guidance: Annotated[
        bool,
        typer.Option("--fetch-guidance", help="Keep and blend in Copernicus Marine's forecast."),
    ] = False
    retrain_days: Annotated[int, o.option("DAYS", "Train again when the model is older.")] = 90
    keep_maps: Annotated[int | None, o.option("DAYS", "Remove the maps of older forecasts.")] = None
    server: o.Server = None
    ncei: o.Ncei = None
    weather_server: Annotated[str | None, o.option("URL", "A mirror of Open-Meteo.")] = None
    pause: o.Pause = 2

    def with_defaults(self) -> Service:
        product = self.product or (None if self.inputs else "oisst")
        weather = (
            MAP_PRODUCTS.get(product or "") == "sst"
            if self.fetch_weather is None
            else self.fetch_weather
        )
        return replace(
            self,
            product=product,
            fetch_weather=weather,
            days=10 if self.days is None else self.days,
        )


def _settings(
    folder: Path,
    own: Service,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
) -> "Settings":
    from offing.workflows.service.settings import Settings
    from offing.workflows.watch import Watch

    own = own.with_defaults()
    source = replace(
        reading.source(own.inputs or [""], checking, outside=outside), inputs=own.inputs or ()
    )
    plan = asking.added_to(fitting.plan([own.model], own.days, baseline=own.baseline))
    fetches = ["weather"] * bool(own.fetch_weather) + ["guidance"] * own.fetch_guidance
    fetching = {name: getattr(own, name) for name in ("server", "ncei", "weather_server", "pause")}
    products, watch = asking.products(own.quantiles, own.paths), Watch(own.alert, own.max_age)
    kept = own.retrain_days, own.keep_maps, own.title
    return Settings(
        folder.expanduser(),
        source,
        plan,
        products,
        own.site or (),
        watch,
        own.product,
        fetches,
        *kept,
        fetching,
    )


@command(app)
def init(
    folder: Folder,
    *,
    own: Service,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    json: o.Json = False,
) -> None:
    """Set up a folder for a daily forecast."""
    from offing.workflows.service.setup import chosen_for_download, run_init

    with reporting():
        chosen = chosen_for_download(
            _settings(folder, own, asking, outside, reading, fitting, checking)
        )
        groups = own.with_defaults(), asking, outside, replace(reading, **chosen), fitting, checking  # type: ignore[arg-type]
        lines = run_init(_settings(folder, *groups), *_to_write(folder.expanduser(), groups))
    print_findings({}, lines, [], json)


@command(app)
def run(
    folder: Folder,
    *,
    as_of: Annotated[
        str | None, o.option("DATE", "Replay that morning, with only what was known then.")
    ] = None,
    yes: o.Yes = False,
    own: Service,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Update, forecast from today, verify, publish and alert."""
    from offing.workflows.service.morning import run_morning
    from offing.workflows.service.setup import chosen_for_download
    from offing.workflows.watch import STALE

    with reporting(cluster):
        settings = _settings(folder, own, asking, outside, reading, fitting, checking)
        if lacking := chosen_for_download(settings):
            raise InputError(f"Set {' and '.join(lacking)} in the settings, such as: {lacking}.")
        morning = asking_first(lambda large: run_morning(settings, as_of, large=large), yes)
    print_morning(morning, json)
    raise typer.Exit(STALE if own.max_age is not None and morning.age_days > own.max_age else 0)


@command(app, titled=True)
def verify(
    forecasts: Annotated[
        list[str], typer.Argument(metavar="FORECASTS...", help="Files, or folders of them.")
    ],
    *,
    truth: Annotated[list[str], o.option("INPUT...", "The maps that were observed.")],
    sensor: o.Sensors = None,
    alert: Annotated[float, o.option("P", "The chance that counts as a warning.")] = 0.5,
    out: o.Folder = Path("verified"),
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Score forecasts that were kept against what happened."""
    from offing.report.live import describe_live
    from offing.workflows.verify import run_verify
    from offing.workflows.watch import Watch

    with reporting():
        Watch(alert)
        record, scores, files = run_verify(
            forecasts, reading.source(truth, outside=o.Outside(sensor=sensor)), alert, out
        )
    attrs = {key: text for key, text in record.attrs.items() if key == "simulated"}
    print_findings(
        attrs,
        describe_live(scores, record.attrs["units"]),
        files,
        json,
        scores=scores.to_dict("records"),
    )


def _to_write(folder: Path, groups: tuple[Any, ...]) -> tuple[dict[str, Any], dict[str, str]]:
    """By its key in the settings: each value that is given or is worth seeing, and its comment."""
    values, comments = {}, {}
    for group in groups:
        for option, value in zip(fields(group), asdict(group).values(), strict=True):
            if value in (option.default, []) and option.name not in ("alert", "retrain_days"):
                continue
            key = {"inputs": "input", "settings": "set"}.get(
                option.name, option.name.replace("_", "-")
            )
            text = get_args(option.type)[1].help.partition("  [")[0]
            comments[key] = text.removesuffix(" May be repeated.")
            values[key] = _as_setting(key, value, folder)
    return values, comments


def _as_setting(key: str, value: Any, folder: Path) -> Any:
    from offing.io.positions import parse_positions

    def moved(path: object) -> str:
        text = str(path)
        return (
            text
            if text.startswith("ndbc:") or Path(text).expanduser().is_absolute()
            else os.path.relpath(text, folder)
        )

    if key == "site":
        return parse_positions(value)
    if key in NAMED_PATHS:
        parts = (text.partition("=") if "=" in text else ("", "", text) for text in value)
        return [name + sign + moved(path) for name, sign, path in parts]
    if key in PATHS or (key == "region" and value.lower().endswith("json")):
        return list(map(moved, value)) if isinstance(value, list) else moved(value)
    return value
