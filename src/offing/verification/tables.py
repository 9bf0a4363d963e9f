"""The further tables of scores that a backtest gives, each where it applies.

To add one, write a module with a function `(backtest, labels, checked)`, and list it below. It
returns a Dataset with the dimensions `model` and `lead`, or None where it does not apply. The
scorecard then holds it, a model file stores it, and the commands write it as `NAME_scores.csv`.
"""

import pkgutil
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import xarray as xr

from offing.io.quantities import SEA_LEVELS
from offing.preprocessing.anomalies import Mask

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest


class ScoreTable(NamedTuple):
    function: str  # it is imported only when needed, since some libraries are slow to import
    group: str  # its name in a model file
    needs: str  # what a backtest must have to give it, for the message to a user who asks for it
    variables: Sequence[str] | None = None  # the fields that it is for, by default all


SCORE_TABLES = {
    "probability": ScoreTable(
        "probabilities:probability_scores", "chances", "`above`, or ten years of sst"
    ),
    "storm": ScoreTable("storms:storm_scores", "storms", "storms"),
    "eddy": ScoreTable("eddies:eddy_scores", "eddies", "a field of sea level", SEA_LEVELS),
    "source": ScoreTable("sources:source_scores", "sources", "weather or guidance"),
    "site": ScoreTable(
        "sensors:site_scores", "site_scores", "a sensor with some weeks of readings"
    ),
    "outlook": ScoreTable("outlooks.table:outlook_scores", "outlooks", "`areas` or `outlooks`"),
    "pair": ScoreTable("comparisons:pair_scores", "pairs", "enough test days to check a lead"),
    "seed": ScoreTable("comparisons:seed_scores", "seeds", "`seeds` of 2 or more"),
}

TABLE_FILES = {name: f"{name}_scores.csv" for name in SCORE_TABLES}


def compute_tables(
    backtest: "Backtest", labels: Sequence[str], checked: Mask
) -> dict[str, xr.Dataset]:
    """The tables that apply, for some tested models. `checked` marks the leads that are scored."""
    tables = {}
    for name, table in SCORE_TABLES.items():
        if table.variables is None or backtest.data.field.name in table.variables:
            compute = pkgutil.resolve_name(f"offing.verification.{table.function}")
            if (scores := compute(backtest, labels, checked)) is not None:
                tables[name] = scores
    return tables
