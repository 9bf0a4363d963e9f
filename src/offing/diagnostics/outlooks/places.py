"""The places that an outlook is for: the whole region, named areas, and the cells of sites."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csc_array

from offing.errors import InputError
from offing.executor.tiles import Cells
from offing.io.quantities import Values
from offing.io.regions import describe_grid, edges
from offing.preprocessing.grid import Grid
from offing.progress import notice

REGION = "The region"
LEAST_INSIDE = 0.95  # of an area that the grid must cover, or a notice says so. A judgement


@dataclass(frozen=True, eq=False)
class Places:
    """Weighted means over sea cells."""

    names: list[str]
    kinds: list[str]  # "region", "area" or "cell"
    weights: csc_array  # (place, cell)

    @classmethod
    def of(
        cls, grid: Grid, areas: xr.Dataset | None, sites: Mapping[str, int], *, region: bool = True
    ) -> Places:
        """From the result of `area_masks`, and each site's cell."""
        masks = {REGION: np.ones(grid.size)} if region else {}
        if areas is not None:
            masks |= zip(
                areas["area"].values.tolist(), areas["share"].values[:, grid.sea], strict=True
            )
        cells = [*map(np.flatnonzero, masks.values()), *(np.array([c]) for c in sites.values())]
        shares = [*(mask[mask > 0] for mask in masks.values()), np.ones(len(sites))]
        place = np.repeat(np.arange(len(cells)), [each.size for each in cells])
        cell = np.concatenate([np.empty(0, np.intp), *cells])
        values = (np.concatenate(shares) * grid.area[cell]).astype(np.float32)
        kinds = ["region"] * region + ["area"] * (len(masks) - region) + ["cell"] * len(sites)
        return cls(
            [*masks, *sites], kinds, csc_array((values, (place, cell)), (len(kinds), grid.size))
        )

    @property
    def cells(self) -> Cells:
        """The cells that belong to any place."""
        return np.flatnonzero(np.diff(self.weights.indptr))

    def means(self, values: np.ndarray) -> Values:
        """Average (..., cell) values with NaN, as (..., place)."""
        weights, known = self.weights.toarray().T, np.isfinite(values)
        total = known @ weights
        return np.asarray(np.where(known, values, 0) @ weights / np.where(total > 0, total, np.nan))


def area_masks(shapes: Mapping[str, Any], grid: Grid) -> xr.Dataset:
    """The `share` of each cell that each area covers, as (area, lat, lon)."""
    from offing.io.polygons import covered_shares  # shapely is slow to import

    if REGION in shapes:
        raise InputError(f"{REGION!r} names the whole region. Give the area another name.")
    shares = np.array([covered_shares(shape, grid.lat, grid.lon) for shape in shapes.values()])
    square_degrees = np.outer(*(np.diff(edges(axis)) for axis in (grid.lat, grid.lon)))
    for (name, shape), share in zip(shapes.items(), shares, strict=True):
        if not share[grid.sea].any():
            raise InputError(
                f"The area {name!r} holds no sea of the data: {describe_grid(grid.lat, grid.lon)}. "
                "In GeoJSON, longitude comes first."
            )
        if (inside := (share * square_degrees).sum() / shape.area) < LEAST_INSIDE:
            notice(
                f"The maps cover {inside:.0%} of the area {name}. Its figures are for that part."
            )
    return xr.Dataset(
        {"share": (("area", "lat", "lon"), shares)}, {"area": list(shapes), **grid.coords}
    )
