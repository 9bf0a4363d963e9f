"""What `offing forecast` prints."""

import numpy as np
from seas import fading_noise, maps
from shell import run


def test_a_crowded_summary_has_eight_lines_and_the_answer_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = 15 + fading_noise(300, memory=0.3)
    values[np.random.default_rng(0).random(values.shape) < 0.2] = np.nan
    maps(values).to_netcdf("sst.nc")
    sites = " ".join(f"--site 'Farm\n{number}=10,20'" for number in range(5))
    line = f"forecast sst.nc --model persistence --days 3 {sites} --above 10,11,12 --alert 0.5"
    answer, alert, site, event, skill, _, cautions, written = run(line, 3).stdout.splitlines()
    assert answer.startswith("On 20") and "should average" in answer
    assert alert.startswith("ALERT for the cell of Farm 0") and "all 15 alerts" in alert
    assert site.startswith("Farm 0's cell, day 3") and "4 more sites" in site
    assert "The chance of being above 10 °C" in event
    assert skill.startswith("persistence lost to a baseline")
    assert "stale" in cautions and "full of gaps" in cautions and "more caution" in cautions
    assert "report.html" in written
