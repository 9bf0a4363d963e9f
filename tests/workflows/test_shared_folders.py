"""Several commands, or several runs of one, that are given the same folder."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from seas import saved
from shell import run

import offing
from offing.io.writing.authors import MANIFEST, read_authors
from offing.io.writing.folders import Output, check_folder, write_outputs

QUICK = "--days 2 --model damped"
COMMANDS = {
    "forecast": f"forecast sst.nc {QUICK}",
    "backtest": "backtest sst.nc --start 2020 --days 2 --models damped",
    "heatwaves": "heatwaves sst.nc",
    "eddies": "eddies sla.nc --start 2020-09",
    "eof": "eof sla.nc --modes 2",
    "demo": "demo --days 1",
    "reproduce cens": "reproduce cens sst.nc --start 2020",
    "reproduce luzon": "reproduce luzon sla.nc",
}
WRITTEN = ("forecast", "backtest", "heatwaves", "eddies", "eof")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Inputs, and a folder of results named after each command."""
    folder = tmp_path_factory.mktemp("results")
    saved(offing.simulate_sea(shape=(3, 4)).sst, folder / "sst.nc")
    saved(offing.simulate_sea(days=100, shape=(12, 12)).sla, folder / "sla.nc")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in WRITTEN:
            run(f"{COMMANDS[name]} --out {name}")
    return folder


@pytest.fixture(params=["with a manifest", "without"])
def copy_of(request, results, tmp_path, monkeypatch):
    monkeypatch.chdir(results)
    # A folder from before the manifest has no ranking either.
    left_out = shutil.ignore_patterns(*[MANIFEST, "ranking.csv"] * (request.param == "without"))
    return lambda name: shutil.copytree(name, tmp_path / name, ignore=left_out)


def test_no_command_replaces_the_results_of_another(copy_of):
    for first in WRITTEN:
        before = contents(folder := copy_of(first))
        for second in sorted(COMMANDS.keys() - {first}):
            message = run(f"{COMMANDS[second]} --out {folder}", status=2).stderr
            assert f"results of `offing {first}`" in message and "another --out" in message
            assert "Fitting" not in message
        assert contents(folder) == before


@pytest.mark.parametrize("name", WRITTEN)
def test_a_command_knows_its_own_results(copy_of, name):
    assert read_authors(folder := copy_of(name)) == dict.fromkeys(contents(folder), name)


def test_a_catalogue_is_kept_when_its_page_is_gone(copy_of):
    (folder := copy_of("heatwaves")).joinpath("report.html").unlink()
    assert "heatwaves.csv" in run(f"{COMMANDS['forecast']} --out {folder}", status=2).stderr
    run(f"forecast sst.nc --start 2020 --out {folder}", status=2)
    assert contents(folder)["heatwaves.csv"] == contents("heatwaves")["heatwaves.csv"]


def test_currents_are_neither_removed_nor_replaced_by_a_forecast(copy_of):
    run(f"currents sla.nc --out {(folder := copy_of('forecast'))}")
    currents = contents(folder)["currents.nc"]
    (folder / MANIFEST).unlink()
    run(f"{COMMANDS['forecast']} --start 2020 --out {folder}")
    assert "`offing currents`" in run(f"forecast sla.nc --out {folder}", status=2).stderr
    assert contents(folder)["currents.nc"] == currents and "heatwaves.csv" not in contents(folder)


def test_a_table_of_scores_is_recognised_whatever_its_columns(copy_of):
    folder = copy_of("backtest")
    (folder / "scores.csv").write_text("model,lead,a_new_score\n")
    check_folder(folder, "backtest", ["scores.csv"])
    (folder / "scores.csv").write_text("station,model,rmse\n")
    with pytest.raises(offing.InputError, match="in the way"):
        check_folder(folder, "backtest", ["scores.csv"])


@pytest.mark.parametrize("name", ["scores.csv", "drift_scores.csv"])
def test_a_users_scores_are_kept_even_if_their_header_is_like_offings(tmp_path, name):
    scores = pd.DataFrame({"model": ["damped"], "lead": [1], "rmse": [0.2]})
    for _ in range(2):
        write_outputs("backtest", Output(tmp_path / "results", {name: scores}))
    scores.to_csv(tmp_path / name, index=False)
    with pytest.raises(offing.InputError, match="in the way"):
        write_outputs("backtest", Output(tmp_path, {name: scores}))


def test_python_is_refused_too(copy_of, model):
    with pytest.raises(offing.InputError, match="`offing forecast`"):
        offing.write_results(copy_of("forecast"), model.backtest)


@pytest.fixture
def quick_figures(results, monkeypatch):
    """Figures are drawn, and saved as their mark alone."""
    monkeypatch.chdir(results)
    monkeypatch.setattr(
        "offing.report.plotting.save_figure", lambda _, path: path.write_text("Made by Offing")
    )


@pytest.mark.usefixtures("quick_figures")
@pytest.mark.parametrize("manifest", [True, False])
def test_only_a_commands_own_stale_figures_are_removed(tmp_path, manifest):
    line = f"heatwaves sst.nc --out {tmp_path}/out --figures {tmp_path}"
    run(line)
    shutil.copy(tmp_path / "widest.png", tmp_path / "for_the_paper.png")
    (tmp_path / "map_heatwave.svg").write_text("The user's own drawing.")
    if not manifest:
        (tmp_path / MANIFEST).unlink()
    run(f"{line} --cold")
    assert not (tmp_path / "map_heatwave.png").exists()
    kept = ("map_cold_spell.png", "for_the_paper.png", "map_heatwave.svg")
    assert all((tmp_path / name).exists() for name in kept)


@pytest.mark.usefixtures("quick_figures")
def test_commands_share_a_folder_of_figures(tmp_path):
    figures = tmp_path / "figures"
    run(f"{COMMANDS['heatwaves']} --out {tmp_path}/heat --figures {figures}")
    first = read_authors(figures)
    run(f"{COMMANDS['forecast']} --start 2020 --out {tmp_path}/run --figures {figures}")
    authors = read_authors(figures)
    assert first.items() <= authors.items() and authors["forecast_map_anomaly.png"] == "forecast"


@pytest.mark.usefixtures("quick_figures")
def test_a_figure_in_the_way_leaves_the_results_unchanged(tmp_path):
    folder = shutil.copytree("heatwaves", tmp_path / "heat")
    (tmp_path / "widest.png").write_text("The user's own drawing.")
    assert (
        "in the way"
        in run(f"heatwaves sst.nc --cold --out {folder} --figures {tmp_path}", 2).stderr
    )
    assert contents(folder) == contents("heatwaves")
