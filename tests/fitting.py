"""The inner steps of a fit, for the tests that look between them."""

import offing
from offing.forecasting.issuing import issue_forecast
from offing.forecasting.products import Products
from offing.models.base.history import History
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.data import Data
from offing.preprocessing.record import Record


def training_set(field, days=1, seed=0):
    return TrainingSet.of(Record.of(offing.as_field(field)), days, seed)


def history_of(field):
    """The field's anomalies from its own climatology, as a model reads them."""
    record = Record.of(field)
    return History.of(record.with_climatology(record.fit_climatology()).anomalies)


def forecast_of(forecaster, field, issued=None):
    return issue_forecast(forecaster, Data(field), issued).to_dataset(Products.of())
