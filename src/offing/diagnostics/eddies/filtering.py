"""Take the basin-wide swells out of sea level, so that an eddy on a slope has closed contours."""

import numpy as np
from scipy import fft

from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array, circles_globe

# A Gaussian of this sigma, per km of scale, spreads as far as the eddy atlases' Bessel window.
SIGMA_PER_SCALE = 0.43


def without_large_scales(maps: Values, lat: Array, lon: Array, scale_km: float) -> Values:
    """Each of the (day, lat, lon) maps minus its Gaussian mean over the sea around each cell."""
    sigma = SIGMA_PER_SCALE * scale_km / KM_PER_DEGREE
    across = np.exp(-0.5 * np.minimum(((lat[:, None] - lat) / sigma) ** 2, 60)).astype(np.float32)
    step = (lon[-1] - lon[0]) / (lon.size - 1)
    columns = np.minimum(sigma / (step * np.cos(np.deg2rad(lat))), 2 * lon.size)
    length = lon.size
    if not circles_globe(lon):  # room enough that one side does not reach round to the other
        length = fft.next_fast_len(lon.size + int(4 * columns.max()), real=True) or 0
    along = np.exp(-2 * (np.pi * columns[:, None] * fft.rfftfreq(length)) ** 2).astype(np.float32)

    def smooth(values: Values) -> Values:
        rows = fft.irfft(fft.rfft(values, length) * along, length)[..., : lon.size]
        return np.asarray(across @ rows)

    sea = np.isfinite(maps)
    weights = smooth((sea[:1] if (sea == sea[0]).all() else sea).astype(np.float32))
    return np.asarray(maps - smooth(np.nan_to_num(maps)) / np.maximum(weights, 1e-6))
