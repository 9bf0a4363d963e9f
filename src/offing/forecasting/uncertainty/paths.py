"""The ensemble of sampled paths. Each is the forecast plus a sequence of past errors."""

import numpy as np

from offing.executor.tiles import Cells
from offing.forecasting.uncertainty.intervals import Calibration
from offing.io.quantities import Values

SEQUENCES = 50  # each gives two paths, so a probability is counted in steps of 1%
MOST_PATHS = 2 * SEQUENCES
SEQUENCE_UNIT = 12  # an error of one scale is stored as this, so a byte holds ten scales

# Sequences run this many days past the last lead. Whether a day is in a heatwave can depend on
# the six after it: the rest of a two-day break, and then a run of five.
DAYS_PAST = 6


def departures(sequences: np.ndarray, count: int = MOST_PATHS) -> Values:
    """From (sample, ...) sequences, (path, ...) departures in scales.

    Each sequence is used with both signs, so that the paths centre on the forecast.
    """
    samples = np.linspace(0, len(sequences) - 1, (count + 1) // 2).astype(int)
    half = sequences[samples] / np.float32(SEQUENCE_UNIT)
    return np.concatenate([half, -half])[:count].astype(np.float32, copy=False)


def continued_paths(
    anomaly: Values, scale: Values, calibration: Calibration, cells: Cells | slice
) -> Values:
    """Paths of anomalies that go on for `DAYS_PAST` days after the last lead.

    Parameters
    ----------
    anomaly, scale
        The forecast and the size of its errors, as (lead, place).
    calibration
        That of the model which made the forecast.
    cells
        The cell of each place.

    Returns
    -------
    The paths as (path, day, place).
    """
    anomaly = np.vstack([anomaly, np.outer(calibration.fading, anomaly[-1])])
    scale = np.pad(scale, ((0, DAYS_PAST), (0, 0)), mode="edge")
    return np.asarray(anomaly + scale * departures(calibration.sequences[..., cells]))
