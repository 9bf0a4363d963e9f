"""A backtest's scores, by lead, by cell and by date."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.forecasting.forecaster import ISSUED_ATTRS, LEAD_ATTRS
from offing.io.dates import Dates
from offing.models.base.validation import MIN_ISSUES
from offing.models.registry import BASELINES
from offing.preprocessing.grid import Grid
from offing.verification.shelf import beside_depth
from offing.verification.significance import gain_interval, ratio
from offing.verification.statistics import INDEX, Array, Sums, map_metrics, metrics

COLUMNS = (
    *("model", "lead", "rmse", "mae", "bias", "correlation", "skill", "skill_low", "skill_high"),
    *("coverage", "n", "issue_dates", "checked", "baseline", "gain", "gain_low", "gain_high"),
    *("map_correlation", "map_rmse", "map_skill", "width", "crps", "simulated", "hindsight"),
)
PROBABILITY_COLUMNS = (
    *("brier", "brier_skill", "frequency", "n"),
    *("mean_probability", "reference", "enough_events"),
)
STORM_COLUMNS = ("rmse_near", "rmse_elsewhere", "ratio", "ratio_low", "ratio_high")

# The spatial correlation down to which a forecast map counts as useful.
USEFUL_CORRELATION = 0.7

PARTS = ("by_lead", "by_cell", "by_date", "storms", "eddies", "probabilities", "examples")
GROUPS = {part: part for part in PARTS} | {"probabilities": "chances"}  # as a model file names them


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Each dataset has `rmse`, `mae`, `bias`, `correlation`, `skill`, `coverage` and `n`."""

    by_lead: xr.Dataset  # (model, lead), with the intervals and the gain over the best baseline
    by_cell: xr.Dataset  # (model, lead, lat, lon)
    by_date: xr.Dataset  # (model, lead, issued)
    learned: Mapping[str, xr.Dataset] = field(default_factory=dict)  # of the models that can say
    storms: xr.Dataset | None = None  # (model, lead), and the tracks
    eddies: xr.Dataset | None = None  # (model, lead), for sea level
    probabilities: xr.Dataset | None = None  # (model, event, lead), and reliability by bin
    examples: xr.Dataset | None = None  # (case, lead, lat, lon): the best forecast and the worst

    @property
    def scores(self) -> pd.DataFrame:
        """The table of `scores.csv`: a row per model and lead."""
        table = self.by_lead.to_dataframe(["model", "lead"]).reset_index()
        return self._labelled(table)[list(COLUMNS)]

    @property
    def best_model(self) -> str:
        """Of the models that were asked for, the one with the greatest mean gain."""
        asked = str(self.by_lead.attrs["model"]).split(",")
        gains = self.by_lead["gain"].sel(model=asked).fillna(0).mean("lead")
        return asked[int(gains.to_numpy().argmax())]

    @property
    def storm_scores(self) -> pd.DataFrame:
        """The table of `storm_scores.csv`: error near storms and elsewhere."""
        if self.storms is None:
            raise InputError("This backtest was given no storms.")
        table = self.storms[list(STORM_COLUMNS)].to_dataframe(["model", "lead"]).reset_index()
        return self._labelled(table)

    @property
    def eddy_scores(self) -> pd.DataFrame:
        """The table of `eddy_scores.csv`: hits, misses, false alarms and distances."""
        if self.eddies is None:
            raise InputError("Eddies are scored only in a backtest of sea level.")
        table = self.eddies.to_dataframe(["model", "lead"]).reset_index()
        return self._labelled(table)

    @property
    def probability_scores(self) -> pd.DataFrame:
        """The table of `probability_scores.csv`: a row per model, event and lead."""
        if self.probabilities is None:
            raise InputError("No probability was scored: that takes `above`, or ten years of sst.")
        by_lead = self.probabilities[list(PROBABILITY_COLUMNS)]
        return self._labelled(by_lead.to_dataframe(["model", "event", "lead"]).reset_index())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The further tables of scores that this backtest has, by the names of their files."""
        parts = {"probability": self.probabilities, "storm": self.storms, "eddy": self.eddies}
        return {
            f"{name}_scores.csv": getattr(self, f"{name}_scores")
            for name, part in parts.items()
            if part is not None
        }

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(
            **{key: key in self.by_lead.attrs for key in ("simulated", "hindsight")}
        )

    @property
    def useful_days(self) -> "pd.Series[int]":
        """For each model, the lead up to which the mean spatial correlation stays above 0.7."""
        above = self.by_lead["map_correlation"].to_numpy() > USEFUL_CORRELATION
        return pd.Series(above.cumprod(axis=1).sum(axis=1), self.by_lead["model"].to_numpy())

    def up_to(self, lead: int) -> "Scorecard":
        cut: dict[str, Any] = {k: own.isel(lead=slice(lead)) for k, own in self._parts().items()}
        return replace(self, **cut)

    def with_depth(self, depth: xr.DataArray | None) -> "Scorecard":
        """Set any clusters beside the sea floor from `open_depth`, if there is one."""
        if depth is None:
            return self
        clustered = {k: beside_depth(v, depth) for k, v in self.learned.items() if "cluster" in v}
        return replace(self, learned={**self.learned, **clustered})

    def to_groups(self) -> dict[str, xr.Dataset]:
        learned = {f"learned_{name}": own for name, own in self.learned.items()}
        return {GROUPS[name]: part for name, part in self._parts().items()} | learned

    @classmethod
    def from_groups(cls, groups: Mapping[str, xr.Dataset]) -> "Scorecard":
        learned = {k.removeprefix("learned_"): own for k, own in groups.items() if "learned_" in k}
        return cls(**{k: groups[v] for k, v in GROUPS.items() if v in groups}, learned=learned)

    def _parts(self) -> dict[str, xr.Dataset]:
        return {name: part for name in PARTS if (part := getattr(self, name)) is not None}

    def __repr__(self) -> str:
        return f"{self._title()}:\n{self.by_lead['rmse'].to_pandas().T.round(4)}"

    def _repr_html_(self) -> str:
        table = self.scores.pivot(index="lead", columns="model", values="rmse")
        return f"<p>{self._title()}</p>{table.to_html(float_format='{:.3g}'.format)}"

    def _title(self) -> str:
        label = "SIMULATED data. " if "simulated" in self.by_lead.attrs else ""
        return (
            label
            + "With HINDSIGHT: an upper bound. " * ("hindsight" in self.by_lead.attrs)
            + "RMSE by lead"
        )


def make_scorecard(
    sums: Mapping[str, Sums], grid: Grid, issued: Dates, attrs: dict[str, Any]
) -> Scorecard:
    """Score each model's sums. A lead with too few issue dates is left unscored, as unchecked."""
    names = list(sums)
    cells_by_date = sums["persistence"].cells_by_date
    checked = np.count_nonzero(cells_by_date, axis=1) >= MIN_ISSUES
    cells_by_date = cells_by_date * checked[:, None]
    # Both are (statistic, model, lead, ...).
    by_cell = np.stack([own.by_cell for own in sums.values()], axis=1) * checked[:, None]
    by_date = np.stack([own.by_date for own in sums.values()], axis=1) * checked[:, None]
    per_map = map_metrics(
        np.stack([own.by_map for own in sums.values()], axis=1) * checked[:, None]
    )
    leads = np.arange(1, checked.size + 1, dtype=np.int32)

    def dataset(arrays: Mapping[str, Any], coords: Mapping[str, Any]) -> xr.Dataset:
        dims = ("model", "lead", *coords)
        shape = arrays["rmse"].shape
        variables = {
            key: (dims, np.broadcast_to(array, shape).copy()) for key, array in arrays.items()
        }
        labels = {"model": names, "lead": ("lead", leads, LEAD_ATTRS), **coords}
        return xr.Dataset(variables, labels, attrs)

    def scores(totals: Array) -> dict[str, Array]:
        found = metrics(totals)
        return found | {
            "skill": 1 - ratio(found["rmse"], found["rmse"][names.index("persistence")])
        }

    per_lead = scores(by_date.sum(axis=-1))
    per_lead |= {
        k: ratio(np.nansum(v, axis=-1), np.isfinite(v).sum(axis=-1)) for k, v in per_map.items()
    }
    counts = {
        "n": cells_by_date.sum(axis=1).astype(int),
        "issue_dates": np.count_nonzero(cells_by_date, axis=1),
        "checked": checked,
    }
    squared = by_date[INDEX["ee"]]
    gains = _gains(names, per_lead["rmse"], squared, cells_by_date > 0, attrs["seed"])
    per_cell = {key: grid.to_maps(array) for key, array in scores(by_cell).items()}
    per_cell["n"] = np.nan_to_num(grid.to_maps(by_cell[0]))
    return Scorecard(
        dataset(per_lead | counts | gains, {}),
        dataset(per_cell | {"n": per_cell["n"].astype(np.int32)}, grid.coords),
        dataset(
            scores(by_date) | per_map | {"n": cells_by_date.astype(np.int32)},
            {"issued": ("issued", issued.astype("M8[ns]"), ISSUED_ATTRS)},
        ),
    )


def _gains(
    names: list[str], rmse: Array, squared: Array, scored: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Intervals on skill, and the gain over each lead's best baseline with its interval."""
    baselines = np.array([names.index(name) for name in BASELINES])
    best = baselines[rmse[baselines].argmin(axis=0)]
    bounds = np.empty((2, 2, *rmse.shape))
    for model, lead in np.ndindex(rmse.shape):
        errors = squared[:, lead, scored[lead]]
        for kind, rival in enumerate((names.index("persistence"), best[lead])):
            bounds[kind, :, model, lead] = gain_interval(
                errors[model], errors[rival], lead + 1, seed
            )
    (skill_low, skill_high), (gain_low, gain_high) = bounds
    return {
        "skill_low": skill_low,
        "skill_high": skill_high,
        "baseline": np.where(scored.any(axis=1), np.array(names)[best], ""),
        "gain": 1 - ratio(rmse, rmse[baselines].min(axis=0)),
        "gain_low": gain_low,
        "gain_high": gain_high,
    }
