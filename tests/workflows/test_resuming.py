"""A stopped experiment goes on from its finished fits."""

import logging

import numpy as np
import pandas as pd
import pytest

import offing
from offing.forecasting.training import train


def trend(past):
    return np.diff(past.values, axis=0)


class Mine:
    name, history, choices = "mine", 2, {"share": [0.5, 0.9]}
    share = 0.5

    def fit(self, field, days):
        self.weights = {"mean": field.mean("time").values}

    def predict(self, past, days):
        return np.repeat(past.values[-1:] + self.share * trend(past), days, axis=0)


class Edited(Mine):
    def predict(self, past, days):
        return super().predict(past, days) + 0.5


def test_an_experiment_fits_only_what_is_left(tmp_path, monkeypatch, caplog):
    field, fitted = offing.simulate_sea(330, (2, 3)).sst, []

    def reproduce(out, stop_after=None, models=None):
        def counting(model, training):
            if len(fitted) == stop_after:
                raise KeyboardInterrupt
            fitted.append(model.name)
            return train(model, training)

        fitted.clear()
        monkeypatch.setattr("offing.workflows.papers.fits.train", counting)
        return offing.reproduce_luzon(field, tmp_path / out, models=models or Mine(), delay=2)

    caplog.set_level(logging.INFO, "offing")
    whole = reproduce("whole")
    assert fitted == ["eof-ann", "eof-ann", "auto", "mine", "eof-ann"] and "minute" in caplog.text
    assert (whole.scores.model == "mine").sum() == 30
    assert "mine" in (tmp_path / "whole/report.html").read_text("utf-8").split("Every model")[1]

    with pytest.raises(KeyboardInterrupt):
        reproduce("stopped", stop_after=4)
    with pytest.raises(KeyboardInterrupt):
        reproduce("stopped", stop_after=1, models=Edited())
    assert fitted == ["mine"]
    resumed = reproduce("stopped")
    assert fitted == ["eof-ann"] and not (tmp_path / "whole/.offing-fits").exists()
    assert len(list(tmp_path.glob("stopped/.offing-fits/*"))) == 1  # that of the edited model
    pd.testing.assert_frame_equal(resumed.scores, whole.scores)


def test_a_search_is_not_resumed_with_edited_code(tmp_path, monkeypatch):
    field = offing.simulate_sea(200, (2, 3)).sst
    offing.tune(field, Mine(), 1, out=tmp_path, minutes=0)
    layered, longer = Mine(), type("Mine", (Mine,), {"history": 3})()
    layered.layers = (64, 64)
    for other in (Edited(), layered, longer):
        with pytest.raises(offing.InputError, match="differs in model code or attributes"):
            offing.tune(field, other, 1, out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "trend", lambda past: 0)
        with pytest.raises(offing.InputError, match="differs in model code"):
            offing.tune(field, Mine(), 1, out=tmp_path)
    assert offing.tune(field, Mine(), 1, out=tmp_path).finished
