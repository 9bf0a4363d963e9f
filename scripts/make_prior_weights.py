"""Learn the weights that `local` starts from, on five seas of NOAA OISST.

Each sample is a box of cells. Its normal is fitted on a short run of days and its moments are
summed over the days after them, so the weights allow for the errors of a short record's normal.
A further set leaves out each sea, for records that lie in it.

Run `python -m scripts.make_prior_weights` in a clone that has `../shared`.
"""

import itertools
import logging

import numpy as np
import xarray as xr

import offing
from bench.cases import SHARED
from offing.models.base.history import LONGEST_MEAN, History
from offing.models.ridge.contrasts import contrasts
from offing.models.ridge.inputs import Layout
from offing.models.ridge.moments import accumulate
from offing.models.ridge.prior import WEIGHTS_FILE
from offing.preprocessing.record import Record

# Each sea's file, and the last day before any benchmark tests on it.
SEAS = {
    "US Northeast shelf": ("us_northeast_shelf.nc", "2011-12-31"),
    "Tasman Sea": ("tasman_sea.nc", "2009-08-31"),
    "California Current": ("california_current.nc", "2016-10-31"),
    "East China Sea": ("east_china_sea_5x5.nc", "2011-04-30"),
    "Taiwan Strait": ("taiwan_strait_5x5.nc", "2011-06-30"),
}
NEIGHBOURS = {"East China Sea", "Taiwan Strait"}  # one region may hold both, so both are left out

LENGTHS = (100, 400, 2200)  # days on which a sample's normal is fitted
SAMPLES = {1: 400, 6: 300, 14: 60}  # for each length, by the side of the box in cells
ISSUE_DAYS, LEADS = 120, 30
RIDGE = 5e-4  # as a share of the diagonal, times the root of the lead

CREDIT = "Regression weights learned from NOAA OISST v2.1 (doi:10.25921/RE9P-PT57)."


def random_box(field, side, random):
    """A box that is mostly sea."""
    while True:
        row, column = (random.integers(max(size - side, 0) + 1) for size in field.shape[1:])
        box = field[:, row : row + side, column : column + side]
        if np.isfinite(box[0]).mean() > 0.5:
            return box


def sample_moments(box, length, random):
    """The Gram matrix and the cross products of one sample, scaled so that all count alike."""
    first = random.integers(length, len(box) - ISSUE_DAYS - LEADS)
    fitted, before = Record.of(box[first - length : first]), min(length, LONGEST_MEAN)
    days = box[first - before : first + ISSUE_DAYS + LEADS]
    record = Record.of(days, fitted.grid).with_climatology(fitted.fit_climatology())
    history = History.of(record.anomalies)
    variance = np.square(np.diff(history.values)).mean(axis=1)
    (moments,) = accumulate(history, variance, [before, before + ISSUE_DAYS], LEADS, 1.0)
    moments = moments.averaged()
    return np.hstack([moments.gram[0], moments.matched_cross()[0]]) / variance.mean()


def sea_moments(field, random):
    return sum(
        sample_moments(random_box(field, side, random), length, random) / count
        for length, (side, count) in itertools.product(LENGTHS, SAMPLES.items())
        for _ in range(count)
    )


def solve(moments):
    """The weights of the contrasts, as (contrast, lead), from several seas' moments."""
    basis, sums = contrasts().matrix, sum(moments)
    gram, cross = basis @ sums[:, : len(basis)] @ basis.T, basis @ sums[:, len(basis) :]
    # Currents and the timing of the seasons differ from sea to sea, so their weights stay zero.
    used = ~Layout().are("eastward", "northward", "seasonal")
    gram, weights = gram[used][:, used], np.zeros(cross.shape, np.float32)
    for lead in range(LEADS):
        penalty = RIDGE * np.sqrt(lead + 1) * np.diag(np.diagonal(gram))
        weights[used, lead] = np.linalg.solve(gram + penalty, cross[used, lead])
    return weights


def main():
    logging.disable(logging.WARNING)
    random, moments, boxes = np.random.default_rng(0), {}, []
    for sea, (file, end) in SEAS.items():
        field = offing.open_field(SHARED / "data/sst" / file, end=end)
        moments[sea] = sea_moments(field, random)
        boxes.append(np.concatenate([field[axis].values[[0, -1]] for axis in ("lon", "lat")]))
    left_out = [NEIGHBOURS if sea in NEIGHBOURS else {sea} for sea in SEAS]
    without = [solve(moments[sea] for sea in SEAS if sea not in seas) for seas in left_out]
    table = xr.Dataset(
        {
            "weights": (("contrast", "lead"), solve(moments.values())),
            "weights_without": (("sea", "contrast", "lead"), without),
            "box": (("sea", "edge"), boxes),
        },
        {"sea": list(SEAS), "edge": ["west", "east", "south", "north"]},
        {"credit": CREDIT},
    )
    table.to_netcdf(WEIGHTS_FILE)


if __name__ == "__main__":
    main()
