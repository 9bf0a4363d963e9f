import json

import numpy as np
import pandas as pd
import pytest
from seas import saved
from shell import run

import offing
from offing.models.neural.ged import Ged
from offing.models.registry import MODELS, create_models


@pytest.fixture(scope="module")
def field(sea):
    return sea.sla[:, 3:7, 4:8]


@pytest.fixture(scope="module")
def whole(field):
    return offing.tune(field, "local", 2, random_trials=4)


def test_defaults_then_random_then_a_grid_around_the_best(whole):
    table = whole.table
    assert whole.finished and list(table.stage.unique()) == ["default", "random", "grid"]
    assert not table.duplicated(["ridge", "share"]).any()
    centre = table.loc[table[table.stage != "grid"].skill.idxmax()]
    assert np.abs(np.log10(table[table.stage == "grid"].ridge / centre.ridge)).max() < 1.01
    assert whole.settings["ridge"] == table.ridge[table.skill.idxmax()]


def test_a_trial_is_a_backtest_within_the_training_days(field, whole):
    training = field[: len(field) - int(0.15 * len(field))]
    skill = offing.backtest(training, "local", 2, **whole.settings).by_lead.skill[0].mean()
    assert whole.table.skill.max() == pytest.approx(float(skill))


def test_the_test_days_play_no_part(field, whole):
    changed = field.copy()
    changed[-int(0.15 * len(field)) :] *= -1
    assert offing.tune(changed, "local", 2, random_trials=4).trials == whole.trials


def test_a_search_stopped_by_its_budget_resumes_to_the_same_end(field, whole, tmp_path):
    def search(minutes):
        return offing.tune(field, "local", 2, out=tmp_path, random_trials=4, minutes=minutes)

    first = search(0)
    assert (len(first.trials), first.finished) == (1, False)
    assert search(10) == whole
    assert search(0) == whole  # nothing is left to run


def test_another_search_in_the_same_folder_is_refused(field, tmp_path):
    offing.tune(field, "local", 2, out=tmp_path, minutes=0)
    with pytest.raises(offing.InputError, match="differs in data"):
        offing.tune(field * 2, "local", 2, out=tmp_path)


def test_a_diverging_trial_is_recorded_and_passed_over(field, monkeypatch):
    monkeypatch.setattr(Ged, "choices", {"learning_rate": (0.01, 1e30)})
    tuning = offing.tune(field, "ged", 3, window=6, hidden=8, steps=200)
    assert list(tuning.table.skill.isna()) == list(tuning.table.learning_rate == 1e30)
    assert tuning.settings == {"window": 6, "hidden": 8, "steps": 200, "learning_rate": 0.01}


@pytest.mark.parametrize("name", MODELS)
def test_every_choice_is_a_valid_setting(name):
    (model,) = create_models([name], {})
    for setting, values in getattr(model, "choices", {}).items():
        for value in values:
            assert getattr(create_models([name], {setting: value})[0], setting) == value


@pytest.mark.parametrize("name", ["local", "auto"])
def test_the_command_ends_in_options_that_train_takes(field, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    saved(field, "sla.nc")
    printed = run(f"tune sla.nc --model {name} --days 2 --random-trials 2").stdout
    run(f"train sla.nc {printed.split('Train with: ')[1].splitlines()[0]}")
    best = json.loads((tmp_path / "tuned/tuning.json").read_text())["settings"]
    assert offing.load("sea.model.nc").forecaster.model == create_models([name], best)[0]
    assert pd.read_csv("tuned/trials.csv").simulated.all()
