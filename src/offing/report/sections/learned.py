"""What `auto`, `cens` and `eof-ann` learned. Any other model has no such section."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from offing.report.blocks import Block, Plot, Table
from offing.report.results import Results
from offing.report.section import Section
from offing.report.wording import counted, key_leads, percent
from offing.verification.shelf import SHELF_DEPTH

MIN_WEIGHT = 0.005  # a smaller weight would be written as 0%

# The members of the blend. "drift" is one only in a model file of format 1.
MEMBERS = {
    "local": "a regression on the last days of each cell and of its neighbours",
    "damped": "today's anomaly, fading",
    "persistence": "today's map, unchanged",
    "climatology": "the seasons alone",
    "convnet": "a convolutional network that reads whole maps",
    "drift": "the mean anomaly of the last two years, which is added on top",
}

LEVEL_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "trained_on": ("Trained on", percent),
    "stayed": ("Stayed", percent),
    "value_steps": ("Steps", str),
    "value_kept": ("Best at step", str),
    "relative_mae": ("Validation MAE", percent),
    "routed": ("Test forecasts", percent),
}


class _Learned(Section):
    """A section about `scorecard.learned[model]`."""

    model: ClassVar[str]

    def applies(self, report: Results) -> bool:
        return self.model in report.scorecard.learned

    def remarks(self, report: Results) -> list[str]:
        return [f"{self.model}: {self.describe(report.scorecard.learned[self.model])}"]

    def describe(self, learned: xr.Dataset) -> str:
        raise NotImplementedError


class BlendWeights(_Learned):
    """The weights that `auto` gives its members."""

    model, title, optional_files = "auto", "What auto chose", ("learned_auto.nc",)

    def content(self, report: Results) -> Iterator[Block]:
        learned = report.scorecard.learned[self.model]
        names = learned["blend"].to_pandas().columns
        members = [f"{name} is {MEMBERS[name]}" for name in names if name in MEMBERS]
        yield f"The model auto is a weighted mean of simpler forecasts: {'; '.join(members)}."
        yield f"It chose the weights on its validation days: {self.describe(learned)}"

    def describe(self, learned: xr.Dataset) -> str:
        blend, parts = learned["blend"].to_pandas(), []
        for lead in key_leads(blend.index.to_numpy()):
            weights = blend.loc[lead].to_dict().items()
            mix = [f"{weight:.0%} {name}" for name, weight in weights if weight > MIN_WEIGHT]
            parts.append(f"day {lead} is {', '.join(mix)}")
        return f"{'; '.join(parts)}."


class CensLevels(_Learned):
    """The levels that `cens` trained, and the cells that use each."""

    model, title, optional_files = "cens", "What cens learned", ("learned_cens.nc",)

    def content(self, report: Results) -> Iterator[Block]:
        learned = report.scorecard.learned[self.model]
        yield self.describe(learned)
        yield level_table(learned)
        yield cluster_plot({"Clusters": learned})

    def describe(self, learned: xr.Dataset) -> str:
        stayed = ", ".join(f"{fraction:.0%}" for fraction in learned["stayed"].values)
        text = (
            f"It stopped at {counted(learned.sizes['level'], 'level')}, because "
            f"{learned.attrs['stopped']}. The samples that stayed, by level: {stayed}."
        )
        if idle := ", ".join(map(str, learned["level"].values[1:][learned["value_kept"][1:] == 0])):
            text += f" Training did not improve level {idle}, which forecasts as level 1 does."
        if "shelf_agreement" not in learned:
            return text
        if np.isnan(agreement := float(learned["shelf_agreement"])):
            return f"{text} The sea is all on one side of {SHELF_DEPTH} m: it has no shelf edge."
        return f"{text} Its clusters follow the shelf by {agreement:.2f} (0 is chance, 1 a match)."


class EofModes(_Learned):
    """The modes that `eof-ann` forecasts, and how well it forecast their components."""

    model, title, optional_files = "eof-ann", "What eof-ann learned", ("learned_eof-ann.nc",)

    def content(self, report: Results) -> Iterator[Block]:
        from offing.report.modes import DEFINITION, pattern_maps, predicted_charts

        learned = report.scorecard.learned[self.model]
        yield from (DEFINITION, self.describe(learned))
        caption = "The first modes of the training days, with the variance that each explains."
        yield Plot(pattern_maps(learned), caption, "modes")
        if report.checked_leads.size:
            charts = predicted_charts(learned, sorted({1, report.shown_lead}))
            yield Plot(charts, "The first principal components on the test days.", "components")

    def describe(self, learned: xr.Dataset) -> str:
        from offing.report.modes import describe_modes  # matplotlib is slow to import

        return (
            f"{describe_modes(learned)} Each is forecast from its last {int(learned['delay'])} "
            f"days, and a network is in use for {int(learned['nonlinear'].sum())}."
        )


def level_table(learned: xr.Dataset) -> Table:
    """Tabulate the training of each level of `cens`."""
    columns = [map(write, learned[name].values) for name, (_, write) in LEVEL_COLUMNS.items()]
    rows = list(zip(map(str, learned["level"].values), *columns, strict=True))
    return Table(["Level", *(heading for heading, _ in LEVEL_COLUMNS.values())], rows)


def cluster_plot(learned: Mapping[str, xr.Dataset]) -> Plot:
    """Map the clusters of `cens`, with a panel for each title in `learned`."""
    from offing.report.levels import cluster_maps  # matplotlib is slow to import

    caption = "The level that each cell used most on the test days."
    if any("depth" in dataset for dataset in learned.values()):
        caption += (
            f" Lines are depths in metres; the thick one, {SHELF_DEPTH}, is the shelf's edge."
        )
    return Plot(cluster_maps(learned), caption, "clusters")
