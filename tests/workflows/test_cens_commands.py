import logging

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import saved
from shell import run

import offing

NETWORK = {"window": 6, "hidden": 8, "steps": 200, "learning_rate": 0.01}
QUICK = " ".join(f"--set {name}={value}" for name, value in NETWORK.items())


@pytest.fixture(scope="module")
def field(sea):
    return sea.sst[:400, :6, 3:9]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, field):
    folder = tmp_path_factory.mktemp("cens")
    saved(field, folder / "sst.nc")
    floor = (100 - 400 * (field.lon - field.lon[0])).broadcast_like(field[0])
    saved(floor.rename("elevation").assign_attrs(units="m"), folder / "floor.nc")
    return folder


@pytest.fixture(scope="module")
def paper(folder):
    inputs = f"{folder}/sst.nc --depth {folder}/floor.nc --models local --figures {folder}/figures"
    return run(f"reproduce cens {inputs} {QUICK} --set samples=300 --set trees=5 --out {folder}")


def test_the_experiment_scores_every_model_at_every_horizon(folder, paper, field):
    scores = pd.read_csv(folder / "scores.csv").fillna({"variant": ""})
    scores = scores.set_index(["model", "variant", "lead"]).sort_index()
    names = {
        "svr",
        "gbdt",
        "cnn-lstm",
        "ged",
        "cens",
        "auto",
        "local",
        "persistence",
        "damped",
        "climatology",
    }
    assert set(scores.index.unique("model")) == names and len(scores) == 3 * (len(names) + 1)

    cens, ged, long = (
        scores.loc[key] for key in [("cens", ""), ("ged", ""), ("ged", "as many steps as cens")]
    )
    assert (long.steps == cens.steps).all() and (cens.steps > ged.steps).all()
    assert_allclose(cens.gain_over_long_ged, 1 - cens.rmse / long.rmse, atol=1e-5)
    assert (cens[["train_seconds", "test_seconds"]] > 0).all(axis=None)

    alone = offing.backtest(field, "cens", 3, **NETWORK).by_lead.rmse[0]
    assert_allclose(
        cens.loc[3, ["rmse", "rmse_to_lead"]].astype(float),
        [alone[-1], np.sqrt((alone**2).mean())],
        rtol=1e-5,
    )


def test_levels_run_from_the_ged_to_the_whole_cens_on_the_sizes_that_fit(folder, paper, field):
    levels, scores = pd.read_csv(folder / "levels.csv"), pd.read_csv(folder / "scores.csv")
    assert set(levels.cells) == {16, int(field[0].count())}
    whole = levels[levels.cells > 16].groupby("lead").rmse
    assert list(whole.first()) == list(scores[(scores.model == "ged") & scores.variant.isna()].rmse)
    assert list(whole.last()) == list(scores[scores.model == "cens"].rmse)


def test_the_report(folder, paper):
    page = (folder / "report.html").read_text("utf-8")
    assert page.count("<figure>") == 5 and "follow the shelf" in page
    assert page.index("SIMULATED") < page.index("from other data") < page.index("3867.54")
    assert paper.stdout.count("than a ged trained as long") == 3
    assert "local & " in (folder / "figures/report_tables.tex").read_text("utf-8")
    assert len(list(folder.glob("figures/*.png"))) == 5


def test_what_cens_learned_reaches_a_run_from_a_saved_model(folder, monkeypatch):
    monkeypatch.chdir(folder)
    trained = run(f"train sst.nc --model cens --days 3 {QUICK} --out cens.model.nc")
    assert "cens: It stopped at" in trained.stdout and "Training cens, level 2" in trained.stderr
    run("forecast sst.nc --load cens.model.nc --depth floor.nc --out today")
    learned = xr.load_dataset("today/learned_cens.nc")
    assert {"cluster", "stayed", "depth", "shelf_agreement"} <= set(learned) and learned.stopped
    assert "What cens learned" in (folder / "today/report.html").read_text("utf-8")


def test_an_interrupted_training_leaves_the_earlier_model_and_nothing_else(folder, tmp_path):
    def press_control_c(record):
        if "level 2" in record.getMessage():
            raise KeyboardInterrupt
        return True

    line = f"train {folder}/sst.nc --days 3 --out {tmp_path}/sea.model.nc"
    run(f"{line} --model damped")
    logging.getLogger("offing").addFilter(press_control_c)
    try:
        run(f"{line} --model cens {QUICK}", status=130)
    finally:
        logging.getLogger("offing").removeFilter(press_control_c)
    assert [path.name for path in tmp_path.iterdir()] == ["sea.model.nc"]
    assert offing.load(tmp_path / "sea.model.nc").forecaster.model.name == "damped"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sst.nc --end 2016-11-15", "Too few test days"),
        ("sst.nc --depth nowhere.nc", "No such depth file"),
        ("--region bohai", "need an INPUT"),
        ("--set depht=3", "Unknown setting"),
    ],
)
def test_bad_requests(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    assert cause in run(f"reproduce cens {arguments}", status=2).stderr
