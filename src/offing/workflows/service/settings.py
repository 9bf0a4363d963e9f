"""What a service's `offing.toml` says, checked."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from offing.errors import InputError
from offing.forecasting.products import Products
from offing.io.positions import parse_positions
from offing.models.base.training_set import MAX_LEADS
from offing.sources.registry import MAP_PRODUCTS
from offing.verification.plan import Plan
from offing.workflows.inputs import Source
from offing.workflows.watch import Watch

SETTINGS_FILE = "offing.toml"
STATION = "ndbc:"  # starts a sensor that is one of NDBC's stations

# The model reaches so many days further than was asked, by which the newest map may be late.
SPARE_DAYS = 5


@dataclass(frozen=True, eq=False)
class Settings:
    """Those of one service."""

    folder: Path
    source: Source  # the user's own files, and how to cut all that is read
    plan: Plan  # its `days` are counted from today
    products: Products
    sites: Sequence[str]
    watch: Watch
    product: str | None  # to download, unless the user has files of the sea
    fetches: Sequence[str]  # the optional products to download, such as "weather"
    retrain_days: int
    keep_maps: int | None  # days
    title: str | None = None
    fetching: Mapping[str, Any] = field(default_factory=dict)  # the servers, and the `pause`

    def __post_init__(self) -> None:
        parse_positions(self.sites)
        if self.product is not None and self.product not in MAP_PRODUCTS:
            raise InputError(
                f"Unknown product {self.product!r}. Choose one of: {', '.join(MAP_PRODUCTS)}."
            )
        if bool(self.product) == bool(self.source.inputs):
            raise InputError("Give a --product to download or your own --input, but not both.")
        if min(self.retrain_days, 1 if self.keep_maps is None else self.keep_maps) < 1:
            raise InputError("--retrain-days and --keep-maps are numbers of days, from 1 up.")
        if self.source.cut.get("end"):
            raise InputError("A service reads its newest maps. To replay a day, give run --as-of.")
        if any("@" in str(value) or "?" in str(value) for value in self.fetching.values()):
            raise InputError("This folder may be published, so a server's address may hold no key.")

    @property
    def downloads(self) -> Path:
        return self.folder / "data"

    @property
    def training_plan(self) -> Plan:
        return replace(self.plan, days=min(self.plan.days + SPARE_DAYS, MAX_LEADS))

    @property
    def digest(self) -> str:
        """It changes with any setting that a model depends on, but not if the folder is moved."""
        plan, source, asked = self.plan, self.source, self.plan.outlooks
        of_model = [(model.name, model.settings) for model in plan.models], plan.days, plan.seed
        of_test = plan.test_from, plan.baseline, plan.products.thresholds
        areas = {name: shape.wkt for name, shape in asked.areas.items()}
        region = source.cut.get("region")
        cut = {**source.cut, "region": Path(str(region)).name}
        given = [
            *source.inputs,
            *source.weather,
            *source.guidance,
            *source.truth,
            *source.storms,
            source.depth,
            source.mdt,
        ]
        files = (
            [Path(str(each)).name for each in given],
            {k: [Path(p).name for p in own] for k, own in source.sensors.items()},
        )
        every = [of_model, of_test, sorted(asked.kinds), areas, asked.cold, asked.mmm, cut, files]
        every += [self.product, self.fetches, source.min_depth, parse_positions(self.sites)]
        return hashlib.sha256(msgspec.json.encode(every)).hexdigest()[:16]
