"""A user's model goes through fit, backtest, tune and saving, and cannot read ahead."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import fading_noise, maps

import offing


class Decay:
    """Each cell returns to its mean, and keeps the share `memory` of its departure each day."""

    history = 1
    choices = {"memory": [0.1, 0.4, 0.7, 0.95]}  # noqa: RUF012

    def __init__(self, memory=0.1):
        self.memory = memory

    def fit(self, field, days):
        self.weights = {"mean": field.mean("time").values}

    def predict(self, past, days):
        kept, mean = self.memory ** np.arange(1, days + 1), self.weights["mean"]
        return mean + kept[:, None, None] * (past.values[-1] - mean)


class BatchedDecay(Decay):
    ahead = 0  # days that it reads past each issue date

    def predict_many(self, past, issues, days):
        last = np.minimum(issues + self.ahead, len(past) - 1)
        return np.stack([self.predict(past[: day + 1], days) for day in last])


class Wind:
    """Tomorrow is today, plus today's wind in the same cell."""

    history, weather_correction, weights = 2, False, {}

    def fit(self, field, days, weather):
        assert weather.wind_speed.shape == field.shape
        assert weather.time[-1] == field.time[-1]

    def predict(self, past, days, weather):
        assert (weather.time.values == past.time.values).all()
        return np.repeat(past.values[-1:] + weather.wind_speed.values[-1:] - 5, days, axis=0)


@pytest.fixture(scope="module")
def field():
    return maps(15 + 0.3 * fading_noise(400, (3, 4), memory=0.7))


@pytest.fixture(scope="module")
def windy():
    """A sea whose change in each cell is the day before's wind there, less 5."""
    level = 0.1 * fading_noise(301, (4, 4), memory=0.5)
    axes = {"lat": 10 + 0.25 * np.arange(4), "lon": 20 + 0.25 * np.arange(4)}
    wind = maps(5 + np.diff(level, axis=0), name="wind_speed", units="m/s", **axes)
    return maps(15 + level[:-1], **axes), wind.to_dataset()


def test_it_is_fitted_and_forecasts_with_an_interval(field):
    given = Decay(0.7)
    forecast = offing.fit(field, given, 2).forecast(field)
    mean = field.mean("time")
    assert_allclose(forecast.sst[0, 1], mean + 0.49 * (field[-1] - mean), atol=1e-4)
    # The shocks have a size of 0.3, so a 90% interval reaches about 0.5 to each side.
    assert 0.4 < (forecast.upper - forecast.sst)[0, 0].mean() < 0.62
    assert not hasattr(given, "weights")


def test_tuning_finds_the_planted_memory_and_fit_takes_it(field):
    tuning = offing.tune(field, Decay(), 1, random_trials=4)
    assert tuning.settings == {"memory": 0.7}
    tuned, planted = (
        offing.fit(field, Decay(), 1, **tuning.settings),
        offing.fit(field, Decay(0.7), 1),
    )
    xr.testing.assert_identical(tuned.forecast(field), planted.forecast(field))


def test_it_is_saved_with_its_settings_and_weights(field, tmp_path):
    model = offing.fit(field, Decay(0.7), 2)
    model.save(path := tmp_path / "decay.nc")
    xr.testing.assert_identical(offing.load(path, Decay()).forecast(field), model.forecast(field))
    with pytest.raises(offing.InputError, match="model=YourModel"):
        offing.load(path)
    with pytest.raises(offing.InputError, match="holds the model 'Decay', not 'Wind'"):
        offing.load(path, Wind())


def test_a_model_whose_weights_are_incomplete_is_not_saved(field, tmp_path):
    class Forgetful(Decay):
        offset = 0

        def fit(self, field, days):
            super().fit(field, days)
            self.offset = float(field.std())

        def predict(self, past, days):
            return super().predict(past, days) + self.offset

    with pytest.raises(offing.InputError, match="does not give the same forecast"):
        offing.fit(field, Forgetful(), 1).save(tmp_path / "m.nc")
    assert not list(tmp_path.iterdir())


def test_it_gets_whole_maps_on_a_region_of_many_tiles(field, monkeypatch):
    class Mirror(Decay):
        def predict(self, past, days):
            assert past.shape[1:] == field.shape[1:]
            return np.repeat(past.values[-1:, ::-1, ::-1], days, axis=0)

    monkeypatch.setattr("offing.executor.tiles.TILE_CELLS", 3)
    monkeypatch.setattr("offing.executor.tiles.TILE_VALUES", 1)
    monkeypatch.setattr("offing.preprocessing.grid.ALL_POOLED", 4)
    monkeypatch.setattr("offing.preprocessing.grid.POOLED", 4)
    forecast = offing.fit(field, Mirror(), 1).forecast(field)
    assert_allclose(forecast.sst[0, 0], field[-1, ::-1, ::-1], atol=1e-4)


def test_many_issue_dates_at_once_give_the_same_scores(field):
    scores = offing.backtest(field, [Decay(0.7), BatchedDecay(0.7)], 3).by_lead
    assert_allclose(scores.rmse[0], scores.rmse[1], rtol=1e-5)


@pytest.mark.parametrize("ahead", [1, 10])
def test_a_model_that_reads_later_days_is_refused(field, ahead):
    cheat = BatchedDecay(0.7)
    cheat.ahead = ahead
    with pytest.raises(offing.InputError, match="reads days after the issue date"):
        offing.backtest(field, cheat, 3)


@pytest.mark.parametrize(("shift", "message"), [(-1, "different forecasts"), (1, "outside `past`")])
def test_predict_many_must_agree_with_predict(field, shift, message):
    class Shifted(Decay):
        history = 3

        def predict_many(self, past, issues, days):
            return np.stack([self.predict(past[[day + shift]], days) for day in issues])

    with pytest.raises(offing.InputError, match=message):
        offing.backtest(field, Shifted(0.7), 2)


def test_a_forecast_is_read_by_its_coordinates_and_its_mask(field):
    class NorthFirst(Decay):
        def predict(self, past, days):
            maps = past[[-1] * days].copy(data=super().predict(past, days))
            return maps.sortby("lat", ascending=False)

    class Masked(Decay):
        def predict(self, past, days):
            return np.ma.masked_greater(super().predict(past, days), 15)

    rmse = offing.backtest(field, [Decay(0.7), NorthFirst(0.7)], 2).by_lead.rmse
    assert_allclose(rmse[1], rmse[0])
    with pytest.raises(offing.InputError, match=r"not numbers\. One is for day 1 after"):
        offing.backtest(field, Masked(), 2)


def test_its_weather_is_checked_against_that_of_the_fit(windy):
    class Careful(Wind):
        def predict(self, past, days, weather):
            return super().predict(past, days, weather.fillna(5))

    field, weather = windy
    model = offing.fit(field, Careful(), 1, weather=weather)
    with pytest.raises(offing.InputError, match="Check its units"):
        model.forecast(field, weather=weather * 3.6)
    with pytest.raises(offing.InputError, match="fitted with the weather's wind_speed"):
        model.report(field)
    report = model.report(field, weather=weather.isel(time=slice(-3)))
    assert "missing on 3 of the 7 days" in report.forecast.attrs["notices"]


def test_by_default_no_later_day_can_be_reached(field):
    class Digger(Decay):
        def predict(self, past, days):
            assert past.values.base is None or past.values.base.size == past.size
            return super().predict(past, days)

    assert offing.backtest(field, Digger(), 1).by_lead.skill[0, 0] < 0.2


def test_it_reads_gridded_weather(windy, tmp_path):
    field, weather = windy
    model = offing.fit(field, Wind(), 1, weather=weather)
    assert model.backtest.by_lead.skill[0, 0] > 0.99
    model.save(tmp_path / "wind.nc")
    forecast = offing.load(tmp_path / "wind.nc", Wind()).forecast(field, weather=weather)
    assert_allclose(forecast.sst[0, 0], field[-1] + weather.wind_speed[-1] - 5, atol=1e-4)


@pytest.mark.parametrize("variable", ["wind_speed", "wind_speed_forecast"])
def test_a_model_that_reads_later_weather_is_refused(windy, variable):
    class Cheat(Wind):
        def predict_many(self, past, issues, days, weather):
            known = weather[variable].values
            later = np.roll(known[issues] if known.ndim == 3 else known[:, 0], -1, axis=0)
            return (past.values[issues] + np.nan_to_num(later - 5))[:, None]

    field, weather = windy
    archive = weather.rename(time="issued").expand_dims(lead=pd.Index([1]))
    with pytest.raises(offing.InputError, match="reads days after the issue date"):
        offing.backtest(field, Cheat(), 1, weather=[weather, archive])


def test_the_weather_correction_is_added_unless_declined():
    wind = np.random.default_rng(0).standard_normal(500)
    field = maps(15 + np.convolve(wind, [0, *0.7 ** np.arange(30)])[:500] / 3)
    weather = xr.Dataset({"wind_speed": ("time", 6 + wind)}, {"time": field.time})
    declining = type("Declining", (Decay,), {"weather_correction": False})
    rmse = offing.backtest(field, [Decay(0.7), declining(0.7)], 1, weather=weather).by_lead.rmse
    assert rmse[0, 0] < 0.5 * rmse[1, 0]
    assert_allclose(rmse[1], offing.backtest(field, Decay(0.7), 1).by_lead.rmse[0], rtol=1e-5)


def test_a_built_in_model_follows_the_same_protocol(field):
    model = offing.create_model("local")
    model.fit(field, 2)
    expected = offing.fit(field, "local", 2).forecast(field).sst[0]
    assert_allclose(model.predict(field, 2), expected, atol=1e-4)
    assert offing.backtest(field, offing.create_model("local", ridge=0.1), 2).best_model == "local"
