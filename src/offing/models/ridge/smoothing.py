"""Gaussian means of maps over their sea cells."""

from functools import lru_cache

import numpy as np

from offing.executor.parallel import batches, even_batches, thread_map
from offing.executor.tiles import Cells
from offing.io.quantities import Values
from offing.preprocessing.grid import Grid

SIGMAS = (1, 2, 4, 8)  # of the Gaussians, in cells

SMOOTHED_DAYS, SMOOTHED_VALUES = 128, 400_000  # the least that one thread smooths at once
BAND_CELLS = 32  # rows or columns in one matrix product, which reads only those within reach


def smoothed(values: Values, grid: Grid, wanted: Cells, reach: int) -> Values:
    """Smooth (cell, day) values, and give the result at the wanted cells as (cell, sigma, day).

    Each Gaussian is cut off at four sigmas, or at `reach` cells. The filter runs as matrix
    products, which BLAS does faster than any convolution routine.
    """
    box = grid.box(wanted, 0)
    at = tuple(axis[wanted] - span.start for axis, span in zip(grid.positions, box, strict=True))
    smooth = np.empty((wanted.size, len(SIGMAS), values.shape[1]), np.float32)

    def sums(maps: Values, sigma: int) -> Values:
        own = min(4 * sigma, reach)
        first = max(box[1].start - own, 0)
        maps = maps[:, first : box[1].stop + own]
        rows = _filtered(maps.reshape(len(maps), -1), box[0], sigma, own)
        columns = slice(box[1].start - first, box[1].stop - first)
        return np.asarray(_filtered(rows.reshape(-1, *maps.shape[1:]), columns, sigma, own)[at])

    totals = [sums(grid.sea[..., None].astype(np.float32), sigma) for sigma in SIGMAS]

    def smooth_days(days: slice) -> None:
        maps = np.zeros((*grid.sea.shape, days.stop - days.start), np.float32)
        maps[grid.sea] = values[:, days]

        def one(index: int) -> None:
            np.divide(sums(maps, SIGMAS[index]), totals[index], out=smooth[:, index, days])

        thread_map(one, range(len(SIGMAS)))

    days_at_once = max(SMOOTHED_DAYS, SMOOTHED_VALUES // grid.sea.size)
    thread_map(smooth_days, even_batches(values.shape[1], days_at_once))
    return smooth


def _filtered(array: Values, wanted: slice, sigma: int, reach: int) -> Values:
    """Filter along the last axis but one, and keep the wanted part of that axis."""
    size, kernel = array.shape[-2], _kernel(sigma, reach)
    result = np.empty((*array.shape[:-2], wanted.stop - wanted.start, array.shape[-1]), np.float32)
    for band in batches(wanted.stop, BAND_CELLS, wanted.start):
        first = band.start - reach
        start, stop = max(first, 0), min(band.stop + reach, size)
        np.matmul(
            kernel[: band.stop - band.start, start - first : stop - first],
            array[..., start:stop, :],
            out=result[..., band.start - wanted.start : band.stop - wanted.start, :],
        )
    return result


@lru_cache(maxsize=2 * len(SIGMAS))
def _kernel(sigma: int, reach: int) -> Values:
    """The weights that one band gives to itself, and to `reach` cells on each side."""
    distance = np.abs(np.arange(BAND_CELLS)[:, None] - np.arange(-reach, BAND_CELLS + reach))
    weight = np.exp(-0.5 * (distance / sigma) ** 2)
    return np.where(distance <= reach, weight, 0).astype(np.float32)
