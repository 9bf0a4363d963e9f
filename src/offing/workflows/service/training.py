"""A service's model, with the free baselines that it is verified beside."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.forecasting.sensors.model import LEAST_READINGS
from offing.forecasting.storage import read_model_file, write_model_file
from offing.io.dates import DAY, dates_of
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.registry import BASELINES, create_models
from offing.preprocessing.data import Data
from offing.progress import notice
from offing.workflows.checked import CheckedModel
from offing.workflows.fitting import fit_plan
from offing.workflows.service.settings import Settings
from offing.workflows.sites import with_sites
from offing.workflows.verify import fit_baselines

MODEL_FILE = "sea.model.nc"
GROWTH = 0.25  # a model is also old once its record has grown by this share. A judgement


@dataclass(frozen=True, eq=False)
class ServiceModel:
    """Its file is an ordinary model file, with some further groups."""

    model: CheckedModel
    baselines: dict[str, TiledModel]
    digest: str  # of the settings that it was trained with

    @classmethod
    def train(cls, settings: Settings, data: Data) -> ServiceModel:
        data = replace(data, sensors={k: data.sensors[k] for k in _usable_sensors(data)})
        plan = settings.training_plan
        model = fit_plan(with_sites(data, settings.sites), plan)
        return cls(
            model, fit_baselines(TrainingSet.of(data.record, plan.days, plan.seed)), settings.digest
        )

    @classmethod
    def stored_in(cls, folder: Path) -> ServiceModel | None:
        """None if there is none, or it cannot be read, so that a new one is trained."""
        if not (path := folder / MODEL_FILE).exists():
            return None
        try:
            groups = read_model_file(path)
            baselines = {
                m.name: m.with_weights(groups[f"baseline_{m.name}"])
                for m in create_models(BASELINES, {})
            }
            return cls(
                CheckedModel.from_groups(groups), baselines, groups["service"].attrs["digest"]
            )
        except InputError:
            raise
        except OSError, RuntimeError, KeyError, ValueError:
            notice(f"{path} could not be read as this service's model, and is replaced.")
            path.replace(path.with_name(f".{MODEL_FILE}.damaged"))
            return None

    def save(self, folder: Path) -> None:
        groups = {
            f"baseline_{name}": each.stored_weights() for name, each in self.baselines.items()
        }
        groups |= self.model.to_groups() | {"service": xr.Dataset(attrs={"digest": self.digest})}
        write_model_file(folder / MODEL_FILE, self.model.forecaster.description(), groups)

    def why_outdated(self, settings: Settings, data: Data, first_issue: np.datetime64) -> str:
        """The reason to train again before a forecast from a date, or an empty string."""
        fitted, learned = self.model.forecaster, self.model.forecaster.climatology
        age, span = first_issue - learned.end, learned.end - learned.start
        takes_outside = fitted.model.name not in BASELINES
        reasons = {
            "the settings have changed": self.digest != settings.digest,
            "it learned from later days": age < 0 * DAY,
            "it is old": age > min(settings.retrain_days * DAY, GROWTH * span),
            "there is weather now": takes_outside
            and data.weather
            and not fitted.model.needs.weather,
            "there is guidance now": takes_outside and data.guidance and not fitted.guided,
            "a sensor has readings now": _usable_sensors(data, first_issue)
            - self.model.sites.sensors.keys(),
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


def _usable_sensors(data: Data, last: np.datetime64 | None = None) -> set[str]:
    dates = dates_of(data.field)
    dates = dates if last is None else dates[dates <= last]
    return {
        k for k, own in data.sensors.items() if np.isfinite(own.on(dates)).sum() >= LEAST_READINGS
    }
