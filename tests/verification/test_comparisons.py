"""Head to head, repeated seeds and kept forecasts."""

import numpy as np
import pandas as pd
import pytest
import scores
import xarray as xr
from numpy.testing import assert_allclose
from seas import fading_noise, maps, saved
from shell import run

import offing


class Noisy:
    """The best forecast of the planted sea, plus noise of a given size that its seed fixes."""

    history = 1

    def __init__(self, name, noise, seed=0):
        self.name, self.noise, self.seed = name, noise, seed

    def fit(self, field, days):
        pass

    def predict(self, past, days):
        random = np.random.default_rng(
            [self.seed, past.time.values[-1].astype("M8[D]").astype(int)]
        )
        best = 15 + 0.7 ** np.arange(1, days + 1)[:, None, None] * (past.values[-1] - 15)
        return best + self.noise * random.standard_normal(best.shape)


@pytest.fixture(scope="module")
def field():
    field = maps(15 + 0.3 * fading_noise(700, (3, 4), memory=0.7))
    field[650, 1] = field[:, 0, 0] = np.nan
    return field


@pytest.fixture(scope="module")
def result(field):
    models = [Noisy("a", 0.1), Noisy("=twin/b", 0.1, seed=50), Noisy("poor", 0.6)]
    return offing.backtest(field, models, 2, seeds=3, keep_forecasts=True)


def test_equal_models_tie_and_a_worse_one_is_told_apart(result):
    ranking = result.ranking.set_index("model")
    assert "=twin/b" in ranking.tied_with["a"] and "poor" not in ranking.tied_with["a"]
    assert ranking["rank"]["poor"] == 6 and ranking.relative_rmse["persistence"] == pytest.approx(1)
    pairs = result.pair_scores.set_index(["model", "other", "lead"]).sort_index()
    assert len(pairs) == 6 * 5 * 2
    assert pairs.distinct["a", "poor"].all() and not pairs.distinct["a", "=twin/b"].any()
    better, worse = pairs.loc["a", "poor"], pairs.loc["poor", "a"]
    assert (better.difference_low < better.difference).all()
    assert (better.difference < better.difference_high).all() and (better.difference_high < 0).all()
    assert_allclose(better.difference, -worse.difference)
    assert_allclose((1 - better.gain_low) * (1 - worse.gain_high), 1)


def test_one_seed_agrees_with_the_scores(field):
    result = offing.backtest(field, "local", 2)
    pairs = result.pair_scores.query("model == 'local' and other == 'persistence'")
    own = result.scores.query("model == 'local'")
    assert_allclose(
        pairs[["gain", "gain_low", "gain_high"]], own[["skill", "skill_low", "skill_high"]]
    )
    with pytest.raises(offing.InputError, match="`seeds` of 2 or more"):
        result.seed_scores  # noqa: B018


def test_each_seed_gives_the_scores_of_a_backtest_with_that_seed(field, result):
    rmse = result.seed_scores.set_index(["model", "seed", "lead"]).rmse.sort_index()
    assert_allclose(rmse["a", 0], result.by_lead.rmse.sel(model="a"))
    assert_allclose(rmse["a", 2], offing.backtest(field, Noisy("a", 0.1, 2), 2).by_lead.rmse[0])

    settings = {"samples": 100, "window": 3}
    repeated = offing.backtest(field, "svr", 1, seed=4, seeds=2, **settings).seed_scores
    alone = offing.backtest(field, "svr", 1, seed=5, **settings).scores
    assert repeated.rmse[1] == pytest.approx(alone.rmse[0]) != repeated.rmse[0]


def test_models_whose_seeds_overlap_are_not_told_apart(field):
    class Erratic(Noisy):
        def fit(self, field, days):
            self.noise = [0, 0.9][self.seed]

    result = offing.backtest(field, [Noisy("steady", 0.2), Erratic("erratic", 0)], 1, seeds=2)
    pair = result.pair_scores.iloc[0]
    assert pair.other == "erratic" and pair.gain_low > 0 and not pair.distinct


def test_the_scores_library_gives_the_same_error_from_the_kept_forecasts(field, result, tmp_path):
    offing.write_results(tmp_path, result)
    kept = xr.load_dataset(tmp_path / "forecasts_a.nc", decode_timedelta=False).sst
    truth = field.sel(time=kept.valid).drop_vars("time")
    weights = np.cos(np.deg2rad(kept.lat))
    rmse = scores.continuous.rmse(kept, truth, preserve_dims=["lead"], weights=weights)
    assert_allclose(rmse, result.by_lead.rmse.sel(model="a"), rtol=1e-5)
    assert (tmp_path / "forecasts_%3Dtwin%2Fb.nc").exists()
    assert not pd.read_csv(tmp_path / "pair_scores.csv").other.str.startswith("=").any()


def test_kept_forecasts_are_read_back_by_against(field, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(field, tmp_path / "sst.nc")
    first = run("backtest sst.nc --days 2 --models local --keep-forecasts --seeds 2 --out one")
    assert "Ranking over all leads" in first.stdout and "Over 2 seeds" in first.stdout
    again = run("backtest sst.nc --days 2 --models local --against one/forecasts_local.nc")
    assert "cannot be told apart" in again.stdout
    rmse = pd.read_csv("backtest/scores.csv").set_index("model").rmse
    assert_allclose(rmse["forecasts_local"], rmse["local"], rtol=1e-5)

    run("backtest sst.nc --days 2 --models local --out one")
    assert list(tmp_path.glob("one/forecasts_*")) and not list(tmp_path.glob("one/seed_*"))


def test_too_few_days_are_not_called_a_tie(field):
    remarks = " ".join(offing.Report(offing.backtest(field[:150], "local", 10)).remarks())
    assert "too few" in remarks and "told apart" not in remarks


@pytest.mark.parametrize("seeds", [0, 1.5, 1000])
def test_a_bad_number_of_seeds_is_refused(field, seeds):
    with pytest.raises(offing.InputError, match="1 to 100 seeds"):
        offing.backtest(field, seeds=seeds)
