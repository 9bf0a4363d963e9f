"""The manual's daily run for fish farms, from its own settings file."""

import json
import re
from pathlib import Path

import pytest
from seas import fading_noise, maps
from shell import run

MANUAL = (Path(__file__).parents[2] / "docs/how-to/script-a-forecast.md").read_text("utf-8")
SETTINGS = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1]


@pytest.fixture
def config(tmp_path):
    (tmp_path / "maine").mkdir()
    values = 17.8 + 0.2 * fading_noise(200, (5, 9))
    values[..., 6:] -= 5
    maps(values, lat=[43, 43.5, 44, 44.5, 45], lon=[-70.5 + k / 2 for k in range(9)]).to_netcdf(
        tmp_path / "maine/sst.nc"
    )
    (path := tmp_path / "farms.toml").write_text(SETTINGS)
    return path


def test_a_script_can_act_on_the_status_and_the_json(config):
    run(f"train --config {config}")
    assert json.loads(run(f"forecast --config {config}", 4).stdout)["age_days"] > 2000
    line = f"forecast --config {config} --max-age 99999"
    result = json.loads(run(f"{line} --above 16", 3).stdout)
    assert {(own["site"], own["event"]) for own in result["alerts"]} == {
        ("Casco", "above 16"),
        ("Blue Hill", "above 16"),
    }
    assert len(result["sites"]) == 3 * 10 and result["sites"][0]["valid"] == "2020-07-19"
    assert json.loads(run(f"{line} --above 25").stdout)["alerts"] == []
    assert (config.parent / "today/sites.csv").exists()


def test_an_alert_with_no_event_changes_nothing(config):
    folder = config.parent
    line = f"forecast {folder}/maine --out {folder}/today --site Casco=43.7,-70.1"
    run(f"{line} --days 2")
    before = (folder / "today/forecast.nc").read_bytes()
    assert "needs a chance to watch" in run(f"{line} --days 3 --alert 0.5", 2).output
    assert (folder / "today/forecast.nc").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("dayz = 3", "sets dayz"), ("days = ", "Cannot read"), ("days = 'x'", "--days")],
)
def test_a_bad_settings_file_is_refused(text, cause, config):
    config.write_text(f"inputs = 'maine'\n{text}")
    assert cause in run(f"forecast --config {config}", 2).output
