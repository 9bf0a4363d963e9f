"""What CENS learned, in words and figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from offing.report.maps import WIDTH, map_panels
from offing.report.plotting import dress_chart
from offing.report.shapes import MODEL_COLOURS
from offing.verification.shelf import SHELF_DEPTH

LEVEL_COLOURS = (
    "#9ecae1",
    "#fdd870",
    "#7bccb0",
    "#f4a582",
    "#d8b5dd",
    "#c2d86a",
    "#f7c6d9",
    "#d9c3a0",
)
CONTOURS = (50, SHELF_DEPTH, 1000, 3000)  # metres


def level_table(learned: xr.Dataset) -> pd.DataFrame:
    """A row for each level."""
    return (
        learned[[k for k, v in learned.items() if v.dims == ("level",)]]
        .to_dataframe()
        .reset_index()
    )


def describe_levels(learned: xr.Dataset) -> str:
    count, shares = learned.sizes["level"], ", ".join(f"{x:.0%}" for x in learned["stayed"].values)
    words = [
        f"It stopped at {count} level{'s' * (count > 1)}, because {learned.attrs['stopped']}.",
        f"The shares of samples that stayed, by level: {shares}.",
    ]
    if idle := [
        str(level) for level in learned["level"].values[1:][learned["value_kept"].values[1:] == 0]
    ]:
        words.append(
            f"Training did not improve level {', '.join(idle)}, which forecasts as level 1 does."
        )
    if "shelf_agreement" in learned:
        agreement = float(learned["shelf_agreement"])
        words.append(
            f"Its clusters follow the shelf by {agreement:.2f} (0 is chance, 1 a match)."
            if np.isfinite(agreement)
            else f"The sea is all on one side of {SHELF_DEPTH} m: it has no shelf edge to follow."
        )
    return " ".join(words)


def cluster_caption(learned: xr.Dataset) -> str:
    lines = f" Lines are depths in metres; the thick one, {SHELF_DEPTH}, is the shelf's edge."
    return "The level that each cell used most on the test days." + lines * ("depth" in learned)


def cluster_maps(learned: Mapping[str, xr.Dataset]) -> Figure:
    """A map of clusters under each title, over depth contours where the depth is known."""
    count = max(own.sizes["level"] for own in learned.values())
    colours = ListedColormap(
        [LEVEL_COLOURS[level % len(LEVEL_COLOURS)] for level in range(count + 1)]
    )
    scale = BoundaryNorm(np.arange(count + 1) + 0.5, count)
    figure = map_panels(
        [own["cluster"] for own in learned.values()], list(learned), colours, scale, "Level"
    )
    for axes, own in zip(figure.axes, learned.values(), strict=False):
        if "depth" in own and min(own["depth"].shape) > 1:
            depth = own["depth"]
            if drawn := [metres for metres in CONTOURS if depth.min() < metres < depth.max()]:
                widths = [1.8 if metres == SHELF_DEPTH else 0.6 for metres in drawn]
                lines = axes.contour(
                    depth["lon"], depth["lat"], depth, drawn, colors="0.1", linewidths=widths
                )
                axes.clabel(lines, fontsize=7, fmt="%d")
    return figure


def error_by_levels(levels: pd.DataFrame) -> Figure:
    """Error against the number of levels used, for each size of sea and each horizon."""
    figure = Figure((WIDTH, 3.4))
    figure.subplots_adjust(left=0.085, right=0.985, top=0.8, bottom=0.15, wspace=0.3)
    sizes = levels.groupby("cells")
    for axes, (cells, patch) in zip(
        figure.subplots(1, len(sizes), squeeze=False).flat, sizes, strict=True
    ):
        for colour, (lead, rows) in zip(MODEL_COLOURS, patch.groupby("lead"), strict=False):
            for score, style in (("rmse", "-"), ("mae", "--")):
                change = 100 * (rows[score] / rows[score].iloc[0] - 1)
                axes.plot(
                    rows.levels,
                    change,
                    style,
                    marker=".",
                    color=colour,
                    label=f"{score.upper()}, day {lead}",
                )
        axes.set_title(f"{cells:,} cells", fontsize=10)
        axes.set_ylim(min(axes.get_ylim()[0], -1), max(axes.get_ylim()[1], 1))
        dress_chart(axes, "Levels")
    figure.axes[0].set_ylabel("Change from one level, %")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="upper center", ncols=6, frameon=False, fontsize=9
    )
    return figure
