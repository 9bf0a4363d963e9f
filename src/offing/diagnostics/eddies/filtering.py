"""A high-pass filter for sea level, so that an eddy on a broad slope has closed contours."""

import numpy as np
from scipy import fft

from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array, circles_globe

# The Gaussian's sigma per km of scale. It matches the width of the eddy atlases' Bessel filter.
SIGMA_PER_SCALE = 0.43

MAX_SQUARED_SIGMAS = 60  # keeps distant weights from becoming subnormal, which is slow
MIN_WEIGHT = 1e-6  # avoids a division by zero far inland


def high_pass(maps: Values, lat: Array, lon: Array, scale_km: float) -> Values:
    """Each of the (day, lat, lon) maps minus its Gaussian mean over the sea around each cell."""
    sigma = SIGMA_PER_SCALE * scale_km / KM_PER_DEGREE
    squared_sigmas = np.minimum(((lat[:, None] - lat) / sigma) ** 2, MAX_SQUARED_SIGMAS)
    row_weights = np.exp(-0.5 * squared_sigmas).astype(np.float32)
    # Each row is smoothed by FFT, with a sigma in columns that grows towards the poles.
    spacing = (lon[-1] - lon[0]) / (lon.size - 1)
    columns = np.minimum(sigma / (spacing * np.cos(np.deg2rad(lat))), 2 * lon.size)
    length = lon.size
    if not circles_globe(lon):  # pad by four sigmas, so that the two sides do not mix
        length = fft.next_fast_len(lon.size + int(4 * columns.max()), real=True) or 0
    gain = np.exp(-2 * (np.pi * columns[:, None] * fft.rfftfreq(length)) ** 2).astype(np.float32)

    def smooth(values: Values) -> Values:
        rows = fft.irfft(fft.rfft(values, length) * gain, length)[..., : lon.size]
        return np.asarray(row_weights @ rows)

    sea = np.isfinite(maps)
    weights = smooth((sea[:1] if (sea == sea[0]).all() else sea).astype(np.float32))
    return np.asarray(maps - smooth(np.nan_to_num(maps)) / np.maximum(weights, MIN_WEIGHT))
