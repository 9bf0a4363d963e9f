import json
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from seas import saved
from shell import run

import offing


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sea):
    """Inputs, a saved model, and the results of one run."""
    folder = tmp_path_factory.mktemp("work")
    saved(sea.sst, folder / "sst.nc")
    saved(sea.sla, folder / "sla.nc")
    saved(xr.Dataset({"height": ("station", [1.0, 2.0])}), folder / "table.nc")
    run(f"forecast {folder}/sst.nc --days 5 --out {folder}/run")
    run(f"train {folder}/sst.nc --days 5 --out {folder}/sea.model.nc")
    return folder


@pytest.fixture(autouse=True)
def _work_there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_forecast_writes_what_python_returns(sea, model):
    written = xr.load_dataset("run/forecast.nc")
    xr.testing.assert_equal(written, model.forecast(sea.sst))
    assert written.lead.dtype.kind == "i" and written.Conventions == "CF-1.8"
    assert written.inputs.endswith("sst.nc") and written.offing_version == offing.__version__
    table = pd.read_csv("run/scores.csv")
    pd.testing.assert_frame_equal(table, model.backtest.scores, check_dtype=False, atol=1e-6)
    assert table.simulated.all()
    xr.testing.assert_equal(xr.load_dataset("run/scores_by_cell.nc"), model.backtest.by_cell)


def test_forecast_is_scored_without_the_test_days_and_then_refitted(model):
    assert model.backtest.by_lead.training_end == "2020-02-09"
    assert xr.load_dataset("run/forecast.nc").training_end == "2020-09-15"


def test_a_saved_model_gives_the_same_results_without_fitting(tmp_path):
    result = run(f"forecast sst.nc --load sea.model.nc --out {tmp_path}")
    xr.testing.assert_equal(*(xr.load_dataset(f"{out}/forecast.nc") for out in ("run", tmp_path)))
    assert contents(tmp_path)["scores.csv"] == contents("run")["scores.csv"]
    assert "Fitting" not in result.stderr
    run(f"forecast sst.nc --load sea.model.nc --days 2 --out {tmp_path}")
    assert list(pd.read_csv(tmp_path / "scores.csv").lead.unique()) == [1, 2]


def test_progress_goes_to_stderr_and_results_to_stdout(tmp_path):
    result = run(f"backtest sla.nc --models local,auto --set ridge=0.01 --out {tmp_path}")
    assert "Fitting local" in result.stderr and "Fitting" not in result.stdout
    assert "local, day 7: RMSE" in result.stdout and "under persistence" in result.stdout
    settings = json.loads(xr.load_dataset(tmp_path / "scores_by_date.nc").settings)
    assert settings["local"] == {"ridge": 0.01, "share": None}


def test_every_output_says_which_leads_are_unchecked(tmp_path):
    line = f"forecast sst.nc --start 2020-07-18 --days 10 --out {tmp_path}"
    assert "unchecked at days 5–10" in run(line).stdout
    assert "unchecked at days 5–10" in (tmp_path / "report.html").read_text()
    assert xr.load_dataset(tmp_path / "forecast.nc").checked.sum() == 4
    result = json.loads(run(f"{line} --json").stdout, parse_constant=pytest.fail)
    assert (result["scores"][4]["checked"], result["scores"][4]["rmse"]) == (False, None)


def test_inspect(sea):
    assert "2016-09-16 to 2020-09-15 (1,461 days)" in run("inspect sst.nc").stdout
    summary = json.loads(run("inspect sst.nc --region=-44,-43,30,31 --json").stdout)
    assert (summary["lon"]["size"], summary["lat"]["step"], summary["simulated"]) == (4, 0.25, True)


@pytest.mark.parametrize("var", ["sst", "sla"])
def test_demo(tmp_path, var):
    assert run(f"demo --var {var} --days 2 --out {tmp_path}").stdout.startswith(
        "SIMULATED data. On "
    )
    assert var in xr.load_dataset(tmp_path / "forecast.nc")
    # The folder now holds results beside the data, and they are not taken for data.
    assert offing.open_field(tmp_path, var).attrs["simulated"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.nc", "No such file or folder: nowhere.nc"),
        ("table.nc", "not a grid"),
        ("run/report.html", "not NetCDF"),
        ("run/forecast.nc", "only Offing's own results"),
        ("sst.nc sla.nc", "Choose one with --var"),
        ("sst.nc --region bohai", "holds no cell"),
        ("sst.nc --region=-45,-44.8,31,32", "only land"),
        ("sst.nc --start 2020-09-01", "Too few days"),
        ("sst.nc --start 2020 --end 2019", "after the end"),
        ("sst.nc --model magic", "Unknown model"),
        ("sst.nc --set depth=3", "Unknown setting 'depth'"),
        ("sst.nc --set depth", "name=value"),
        ("sst.nc --days 0", "from 1 to 42"),
        ("sla.nc --load sea.model.nc", "variable differs"),
        ("sst.nc --load sea.model.nc --region=-44,-43,30,31", "grid differs"),
        ("sst.nc --load sea.model.nc --days 6", "1 to 5 days"),
        ("sst.nc --load sea.model.nc --model local", "--load fits and tests nothing"),
        ("sst.nc --load sst.nc", "not a model file"),
        ("sst.nc --load run/scores.csv", "not a model file"),
        ("sst.nc --load nowhere.nc", "No such model file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_earlier_results(arguments, cause):
    before = contents("run")
    result = run(f"forecast {arguments} --out run", status=2)
    last = result.stderr.splitlines()[-1]
    assert last.startswith("Error: ") and cause in last and not result.stdout
    assert contents("run") == before


def test_a_newer_model_format_is_refused(model, tmp_path):
    model.save(tmp_path / "new.nc")
    with netCDF4.Dataset(tmp_path / "new.nc", "a") as file:
        file.format_version = 99
    with pytest.raises(offing.InputError, match="Upgrade Offing"):
        offing.load(tmp_path / "new.nc")


@pytest.mark.parametrize("name", ["forecast.nc", "scores.csv", "report.html"])
def test_a_users_own_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_bytes(mine := Path("sla.nc").read_bytes())
    assert "in the way" in run(f"forecast sst.nc --out {tmp_path}", status=2).stderr
    assert contents(tmp_path) == {name: mine}


def test_a_model_is_not_saved_over_data_or_results():
    for out in ("sst.nc", "run/forecast.nc", "run", "sst.nc/model.nc"):
        run(f"train sst.nc --out {out}", status=2)


def test_a_failure_while_writing_leaves_earlier_results(monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    before = contents("run")
    monkeypatch.setattr(Path, "write_text", full_disk)
    assert "No space left" in run("forecast sla.nc --out run", status=1).stderr
    assert contents("run") == before


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "offing", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "forecast" in result.stdout and "typer" in result.stderr
    assert np.__name__ not in result.stderr


def test_every_export_resolves():
    assert all(getattr(offing, name) for name in offing.__all__)
