import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from shell import run

from offing import InputError
from offing.io.writing.folders import MADE_BY
from offing.report.sites import locate

LAT, LON = np.array([10.0, 11, 12]), np.array([179.0, 180, 181])
SEA = np.array([[1, 1, 1], [1, 1, 1], [0, 0, 1]], bool)


def test_a_site_takes_its_cell_or_the_nearest_sea():
    here, ashore = locate(["A=10.4,-179.2", "B=12,179"], LAT, LON, SEA)
    assert (here.row, here.column, here.note) == (0, 2, "")
    assert (ashore.row, ashore.column, round(ashore.moved_km)) == (1, 0, 111)
    assert "moved 111 km" in ashore.note


@pytest.mark.parametrize(
    ("sites", "cause"),
    [
        (["A=11"], "NAME=LAT,LON"),
        (["A=180,11"], "NAME=LAT,LON"),
        (["A=11,20"], "outside"),
        (["A=11,180"] * 2, "Two"),
    ],
)
def test_a_bad_site_is_refused(sites, cause):
    with pytest.raises(InputError, match=cause):
        locate(sites, LAT, LON, SEA)


def save_marked_text(figure, path):
    """Stand in for drawing a figure, which is slow."""
    path.write_text(MADE_BY)


def test_the_table_and_the_figures(sea, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sea.sst[-200:].to_netcdf("sea.nc")
    line = "forecast sea.nc --days 2 --site '=SUM(1,2)=31.1,-42.6' --above 20 --figures paper"
    monkeypatch.setattr("offing.report.plotting.PRINT_DPI", 20)
    run(line)
    table = pd.read_csv("run/sites.csv")
    cell = xr.load_dataset("run/forecast.nc").sel(lat=31.1, lon=-42.6, method="nearest").squeeze()
    assert list(table.site) == ["'=SUM(1,2)"] * 2
    np.testing.assert_allclose(
        table[["sst", "lower", "upper"]].T, cell[["sst", "lower", "upper"]].to_dataarray(), 1e-6
    )
    np.testing.assert_allclose(table.probability_above_20, cell.probability_above, 1e-5)
    with Image.open("paper/forecast.gif") as animation:
        assert animation.n_frames == 2
    monkeypatch.setattr("offing.report.plotting.save_figure", save_marked_text)
    run(line)  # its own figures may be replaced, and no others
    (tmp_path / "paper/intervals.png").write_text("mine")
    assert "in the way" in run(line, 2).output
