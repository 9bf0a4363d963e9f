"""The one protocol that every model follows, whether it is built in or a user's own."""

from typing import Protocol, runtime_checkable

import xarray as xr
from numpy.typing import ArrayLike


@runtime_checkable
class Model(Protocol):
    """What `offing.fit`, `offing.backtest` and `offing.tune` accept as a model.

    Any object with the two methods below is a model. It need not inherit from this class. Offing
    fits copies of the object, so the one that you give is never changed. Offing also fills gaps,
    sizes the intervals, and scores the model beside the baselines.

    Everything else is optional:

    ``name``
        The model's label in the results. By default it is the name of its class.
    ``history``
        The number of days that `predict` is given. By default it is 30.
    ``choices``
        For `offing.tune`: a dict from the name of an attribute to the values to try for it.
    ``weights``
        A dict of NumPy arrays that holds all that `fit` learned. A model that has it can be saved.
        `offing.load` sets it again.
    ``weather``, a keyword of both `fit` and `predict`
        The model is then given the weather on the field's grid, or None if there is none.
    ``weather_correction``
        Set it to False to stop Offing from correcting the model's forecasts for the weather.
    ``predict_many(past, issues, days)``
        Forecasts from many issue dates in one call, which can be much faster. `issues` are
        positions along the time axis of `past`, and the result is (issue, day, lat, lon). Offing
        checks that no forecast depends on a day after its issue date, and refuses the model if so.

    Examples
    --------
    >>> import numpy as np
    >>> import offing
    >>> class WeekMean:
    ...     history = 7
    ...
    ...     def fit(self, field, days):
    ...         pass
    ...
    ...     def predict(self, past, days):
    ...         return np.repeat(past.values.mean(axis=0)[None], days, axis=0)
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> offing.backtest(field, WeekMean(), days=3).best_model
    'WeekMean'
    """

    def fit(self, field: xr.DataArray, days: int) -> object:
        """Learn from the training days.

        Parameters
        ----------
        field : xarray.DataArray
            The whole maps as (time, lat, lon), with NaN on land and in gaps.
        days : int
            How many days ahead `predict` will be asked for.

        Returns
        -------
        object
            Anything. Offing ignores it.

        Examples
        --------
        >>> import offing
        >>> model = offing.create_model("damped")
        >>> model.fit(offing.simulate_sea(days=100, shape=(4, 5)).sst, days=3)
        """

    def predict(self, past: xr.DataArray, days: int) -> ArrayLike:
        """Forecast the days after the last day of `past`.

        Parameters
        ----------
        past : xarray.DataArray
            The whole maps as (time, lat, lon), up to the issue date. Gaps are filled, and land is
            NaN.
        days : int
            How many days ahead to forecast.

        Returns
        -------
        array_like
            The forecast as (day, lat, lon), in the field's units. Values on land are ignored.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=100, shape=(4, 5)).sst
        >>> model = offing.create_model("damped")
        >>> model.fit(field, days=3)
        >>> model.predict(field, days=3).shape
        (3, 4, 5)
        """
