"""A backtest's scores, by lead, by cell and by date."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.verification.shelf import beside_depth
from offing.verification.tables import SCORE_TABLES, TABLE_FILES

# The first columns of `scores.csv`, in order. Any other score follows them.
COLUMNS = (
    *("model", "lead", "rmse", "mae", "bias", "correlation", "skill", "skill_low", "skill_high"),
    *("coverage", "n", "issue_dates", "checked", "baseline", "gain", "gain_low", "gain_high"),
    *("map_correlation", "map_rmse", "map_skill", "width", "crps", "simulated", "hindsight"),
)

USEFUL_CORRELATION = 0.7  # the Luzon paper counts a forecast map as useful down to this

DATASETS = ("by_lead", "by_cell", "by_date", "examples")


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """The scores of a backtest, as tables and datasets. `offing.backtest` returns one.

    Attributes
    ----------
    by_lead : xarray.Dataset
        The scores as (model, lead), with the gain over the best baseline and its interval.
    by_cell : xarray.Dataset
        The scores as (model, lead, lat, lon).
    by_date : xarray.Dataset
        The scores as (model, lead, issued).
    learned : dict of xarray.Dataset
        By name, what each model learned, for the models that can say.
    examples : xarray.Dataset or None
        The best forecast and the worst, beside what was observed, as (case, lead, lat, lon).
    further : dict of xarray.Dataset
        The further scores that apply: of probabilities, storms, eddies, sources, sites,
        outlooks, pairs and seeds.
    forecasts : dict of xarray.Dataset
        With `keep_forecasts`, each model's forecasts as (issued, lead, lat, lon).

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> scorecard = offing.backtest(field, "local", days=2)
    >>> scorecard.scores["model"].unique().tolist()
    ['local', 'persistence', 'climatology', 'damped']
    >>> scorecard.by_cell["rmse"].dims
    ('model', 'lead', 'lat', 'lon')
    """

    by_lead: xr.Dataset
    by_cell: xr.Dataset
    by_date: xr.Dataset
    learned: Mapping[str, xr.Dataset] = field(default_factory=dict)
    examples: xr.Dataset | None = None
    further: Mapping[str, xr.Dataset] = field(default_factory=dict)
    forecasts: Mapping[str, xr.Dataset] = field(default_factory=dict)

    @property
    def scores(self) -> pd.DataFrame:
        """The table of `scores.csv`: a row for each model and lead."""
        table = self._as_table(self.by_lead)
        return table[list(dict.fromkeys([*COLUMNS, *table.columns]))]

    @property
    def probability_scores(self) -> pd.DataFrame:
        """The table of `probability_scores.csv`: a row for each model, event and lead."""
        return self._further_table("probability")

    @property
    def storm_scores(self) -> pd.DataFrame:
        """The table of `storm_scores.csv`: the error near storms and elsewhere."""
        return self._further_table("storm")

    @property
    def eddy_scores(self) -> pd.DataFrame:
        """The table of `eddy_scores.csv`: hits, misses, false alarms and distances."""
        return self._further_table("eddy")

    @property
    def source_scores(self) -> pd.DataFrame:
        """The table of `source_scores.csv`: what the weather and the guidance each added."""
        return self._further_table("source")

    @property
    def site_scores(self) -> pd.DataFrame:
        """The table of `site_scores.csv`: each sensor's forecast beside its baselines."""
        return self._further_table("site")

    @property
    def outlook_scores(self) -> pd.DataFrame:
        """The table of `outlook_scores.csv`: a row for each outlook, place and lead."""
        return self._further_table("outlook")

    @property
    def pair_scores(self) -> pd.DataFrame:
        """The table of `pair_scores.csv`: a row for every two models and each lead."""
        return self._further_table("pair")

    @property
    def seed_scores(self) -> pd.DataFrame:
        """The table of `seed_scores.csv`: a row for each model, seed and lead."""
        return self._further_table("seed")

    @property
    def ranking(self) -> pd.DataFrame:
        """The table of `ranking.csv`: the models over all leads, best first, with their ties."""
        pairs = self._further("pair")
        error = pairs["relative_rmse"].to_series().sort_values(kind="stable")
        distinct = pairs["distinct_overall"].to_pandas()
        ties = [
            ", ".join(other for other in error.index.drop(model) if not distinct.loc[model, other])
            for model in error.index
        ]
        columns = {"rank": error.rank(method="min").astype(int), "relative_rmse": error}
        return pd.DataFrame(columns).assign(tied_with=ties, **self._labels()).reset_index()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All the further tables that this backtest has, by the names of their files."""
        return {TABLE_FILES[name]: self._further_table(name) for name in self.further}

    @property
    def probabilities(self) -> xr.Dataset | None:
        """The scores of probabilities as (model, event, lead), and their reliability by bin."""
        return self.further.get("probability")

    @property
    def storms(self) -> xr.Dataset | None:
        """The scores near storms as (model, lead), and the storms' tracks."""
        return self.further.get("storm")

    @property
    def eddies(self) -> xr.Dataset | None:
        """The scores of eddies as (model, lead)."""
        return self.further.get("eddy")

    @property
    def best_model(self) -> str:
        """Of the models that were asked for, the one with the greatest mean gain."""
        asked = str(self.by_lead.attrs["model"]).split(",")
        gains = self.by_lead["gain"].sel(model=asked).fillna(0).mean("lead")
        return asked[int(gains.to_numpy().argmax())]

    @property
    def useful_days(self) -> pd.Series[int]:
        """For each model, the lead up to which the mean spatial correlation stays above 0.7."""
        above = self.by_lead["map_correlation"].to_numpy() > USEFUL_CORRELATION
        return pd.Series(above.cumprod(axis=1).sum(axis=1), self.by_lead["model"].to_numpy())

    def up_to(self, lead: int) -> Scorecard:
        """The scores of the first `lead` days alone."""
        groups = replace(self, learned={}).to_groups()
        cut = {name: group.isel(lead=slice(lead)) for name, group in groups.items()}
        return replace(self.from_groups(cut), learned=self.learned)

    def with_depth(self, depth: xr.DataArray | None) -> Scorecard:
        """Compare any model's clusters of cells with the `depth` that `open_depth` gives."""
        if depth is None:
            return self
        clustered = {k: beside_depth(v, depth) for k, v in self.learned.items() if "cluster" in v}
        return replace(self, learned={**self.learned, **clustered})

    def to_groups(self) -> dict[str, xr.Dataset]:
        """The datasets, by their names in a model file."""
        groups = {name: part for name in DATASETS if (part := getattr(self, name)) is not None}
        groups |= {SCORE_TABLES[name].group: part for name, part in self.further.items()}
        return groups | {f"learned_{name}": part for name, part in self.learned.items()}

    @classmethod
    def from_groups(cls, groups: Mapping[str, xr.Dataset]) -> Scorecard:
        """The scorecard among the `groups` of a model file."""
        learned = {k.removeprefix("learned_"): v for k, v in groups.items() if "learned_" in k}
        further = {k: groups[v.group] for k, v in SCORE_TABLES.items() if v.group in groups}
        datasets: dict[str, Any] = {name: groups[name] for name in DATASETS if name in groups}
        return cls(**datasets, learned=learned, further=further)

    def _further_table(self, name: str) -> pd.DataFrame:
        table = self._as_table(self._further(name))
        if "other" in table:
            table = table[table.model != table.other]
        if "case" in table:
            first = ["outlook", "place", "model", "lead", "measure"]
            table = table.loc[table.n > 0, [*first, *table.columns.drop([*first, "case"])]]
        return table.reset_index(drop=True)

    def _further(self, name: str) -> xr.Dataset:
        if name not in self.further:
            raise InputError(
                f"This backtest has no {name} scores. They need {SCORE_TABLES[name].needs}."
            )
        return self.further[name]

    def _as_table(self, scores: xr.Dataset) -> pd.DataFrame:
        """The variables that run over leads, with the labels that every row must carry."""
        by_lead = scores[[name for name, values in scores.items() if "lead" in values.dims]]
        others = [dim for dim in by_lead.dims if dim not in ("model", "lead")]
        table = by_lead.to_dataframe(["model", *others, "lead"]).reset_index()
        return table.assign(**self._labels())

    def _labels(self) -> dict[str, bool]:
        return {key: key in self.by_lead.attrs for key in ("simulated", "hindsight")}

    def __repr__(self) -> str:
        return f"{self._title()}:\n{self.by_lead['rmse'].to_pandas().T.round(4)}"

    def _repr_html_(self) -> str:
        table = self.scores.pivot(index="lead", columns="model", values="rmse")
        return f"<p>{self._title()}</p>{table.to_html(float_format='{:.3g}'.format)}"

    def _title(self) -> str:
        labels = {"simulated": "SIMULATED data. ", "hindsight": "With HINDSIGHT: an upper bound. "}
        return "".join(v for k, v in labels.items() if k in self.by_lead.attrs) + "RMSE by lead"
