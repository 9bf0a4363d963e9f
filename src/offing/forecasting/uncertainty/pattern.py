"""How errors are correlated in space: the share of their variance at each size of feature.

It is measured on a model's errors on the validation days. Those show broad features too seldom, so
they are pooled with the errors of damped persistence on all the training days. The shares vary over
the region, since a shelf sea errs as a whole and a boundary current eddy by eddy.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import msgspec
import numpy as np

from offing.forecasting.uncertainty.variograms import Variograms, lags_of, nodes_of, tents
from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array

# The constants of this module are judgements.
CHANCE_EXCESS = 0.1  # by which the validation days alone can make the errors seem larger

SWEEPS = 60  # of the coordinate descent that fits the shares
DECIMALS = 4  # of a stored share


@dataclass(frozen=True, eq=False)
class Pattern:
    """The errors as a sum of random fields, each with a Gaussian correlation of its own length.

    The variance that the shares leave over belongs to an error that the whole region has in common.
    """

    leads: Array  # at which the shares were measured
    lengths_km: Array  # the first is 0, for an error that each cell has by itself
    lat: Array  # of the nodes
    lon: Array
    shares: Array  # (measured lead, length, lat, lon)
    # By lead, the model's mean error, and by how many times that exceeds the measured errors. Such
    # an excess comes from an uncertain climatology, so it is common to the region.
    sizes: Array
    excess: Array

    @classmethod
    def of(cls, measured: Variograms) -> Self:
        """Fit the shares to the variograms."""
        grid, (lat, lon), lags = measured.grid, nodes_of(measured.grid), lags_of(measured.grid)
        lengths, shares = np.zeros(0), np.zeros((measured.leads.size, 0, lat.size, lon.size))
        if lags:
            spacing, powers = cell_km(grid.lat, grid.lon), max(k for _, k in lags).bit_length()
            km = np.array([spacing[axis] * cells for axis, cells in lags])
            lengths = np.append(0, max(spacing) * 2.0 ** np.arange(powers))
            curves = 1 - np.exp(-0.5 * (km / np.maximum(lengths[:, None], 1e-9)) ** 2)
            shares = _fit_shares(curves, measured.values, measured.evidence > 0).round(DECIMALS)
        return cls(measured.leads.astype(float), lengths, lat, lon, shares, np.ones(1), np.ones(1))

    def sized(self, scale: Values, measured: Values) -> Self:
        """Add the sizes of a model's errors. Both arguments are (lead, cell) mean errors."""
        sizes = np.nan_to_num(scale.mean(axis=1, dtype=float), nan=1)
        excess = np.maximum(sizes / measured.mean(axis=1, dtype=float) - CHANCE_EXCESS, 1)
        relative = sizes / max(sizes[0], 1e-30)
        return replace(self, sizes=relative.round(DECIMALS), excess=excess.round(DECIMALS))

    def shares_on(self, days: int) -> Array:
        """The shares as (length, day ahead, lat, lon), and last that of the common error."""
        ahead = np.arange(1, days + 1)
        shares = np.einsum("md,mjyx->jdyx", tents(self.leads, ahead), self.shares)
        shares /= self.excess[np.minimum(ahead, self.excess.size) - 1, None, None] ** 2
        return np.concatenate([shares, np.maximum(1 - shares.sum(axis=0, keepdims=True), 0)])

    def to_json(self) -> str:
        """As the text that a model file and a forecast hold."""
        arrays = {field.name: getattr(self, field.name).tolist() for field in fields(self)}
        return msgspec.json.encode(arrays).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        arrays = {key: np.array(own, float) for key, own in msgspec.json.decode(text).items()}
        shape = [arrays[key].size for key in ("leads", "lengths_km", "lat", "lon")]
        return cls(**arrays | {"shares": arrays["shares"].reshape(shape)})


def cell_km(lat: Array, lon: Array) -> tuple[float, float]:
    """The mean spacing of a grid's rows and of its columns, or 0 along an axis of one cell."""
    rows, columns = (KM_PER_DEGREE * np.ptp(axis) / max(axis.size - 1, 1) for axis in (lat, lon))
    return float(rows), float(columns * np.cos(np.deg2rad(lat)).mean())


def _fit_shares(curves: Array, variogram: Array, trust: np.ndarray) -> Array:
    """Fit (lead, lat, lon, lag) variograms as sums of (length, lag) curves, with no negative share.

    The relative error is minimised, since the small values at short lags set the currents.
    """
    weighted = curves * (trust / variogram)[..., None, :]
    gram, target = weighted @ weighted.mT, weighted.sum(axis=-1)
    diagonal = np.diagonal(gram, axis1=-2, axis2=-1) + 1e-30
    shares = np.zeros_like(target)
    for _ in range(SWEEPS):
        for length in reversed(range(len(curves))):
            step = target[..., length] - np.vecdot(gram[..., length, :], shares)
            shares[..., length] = np.maximum(shares[..., length] + step / diagonal[..., length], 0)
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1)
    return np.asarray(np.moveaxis(shares, -1, 1))
