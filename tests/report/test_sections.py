"""A user's own section of a report, and a user's own model in one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import offing

MARKUP = "<img src=x>"


def section(**methods):
    """A section whose methods return the given values."""
    members = {name: lambda *_, value=value: value for name, value in methods.items()}
    return type("Mine", (offing.Section,), {"title": MARKUP, **members})()


@pytest.fixture(scope="module")
def report(small_sea, small_model):
    return small_model.report(small_sea)


def test_a_section_brings_its_words_figures_and_files(report, tmp_path):
    table = pd.DataFrame(
        {MARKUP: [MARKUP], "value": [1.5], "site": [1], "day": [pd.Timestamp("2020-01-02")]}
    )
    files = {"my_scores.csv": table, "mine.txt": "Words", "mine.nc": xr.Dataset({"value": 2.0})}
    files["years.csv"] = table.rename_axis("year")
    content = [MARKUP, table, offing.Plot(Figure((2, 1)), MARKUP, "My figure")]
    mine = report.with_sections(section(content=content, files=files, remarks=["Mine."]))
    for _ in range(2):  # the second run replaces the files of the first
        mine.save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert MARKUP not in page and page.count("&lt;img src=x&gt;") == 6
    assert "<td>1.500</td>" in page and "<td>2020-01-02</td>" in page
    assert pd.read_csv(tmp_path / "my_scores.csv").value[0] == 1.5
    assert pd.read_csv(tmp_path / "years.csv").columns[0] == "year"
    assert xr.load_dataset(tmp_path / "mine.nc").value == 2
    assert mine.page.drawings["my_figure"].texts[0].get_text() == "SIMULATED"
    assert mine.remarks()[-1] == "Mine." and "Mine." not in report.remarks()


def test_a_section_never_replaces_a_users_file(report, tmp_path):
    (tmp_path / "mine.txt").write_text("Notes")
    with pytest.raises(offing.InputError, match="in the way"):
        report.with_sections(section(files={"mine.txt": "Words"})).save(tmp_path)
    assert (tmp_path / "mine.txt").read_text() == "Notes"


def test_an_optional_file_goes_when_its_section_no_longer_applies(report, tmp_path):
    for applies in (True, False):
        mine = section(applies=applies, content="Words of mine", files={"mine.txt": "Words"})
        mine.optional_files = ("mine.txt",)
        replace(report, sections=[mine]).save(tmp_path)
        assert (tmp_path / "mine.txt").exists() == applies
        assert ("Words of mine" in (tmp_path / "report.html").read_text("utf-8")) == applies


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (offing.Section, "give an instance"),
        (section(content=[Figure()]), "offing.Plot"),
        (section(content=[offing.Plot(Figure().subplots(), "")]), "axes.figure"),
        (section(content=[offing.Plot(Figure(), "", "intervals")]), "Two figures"),
        (section(files={"../mine.txt": ""}), "plain file name"),
        (section(files={"scores.csv": ""}), "no other section"),
        (section(files={"my_scores.csv": pd.Series([1])}), "DataFrame"),
    ],
)
def test_a_mistake_in_a_section_is_named(report, mistake, cause, tmp_path):
    with pytest.raises(offing.InputError, match=cause):
        report.with_sections(mistake).save(tmp_path)
    assert not list(tmp_path.iterdir())


class NoChange:
    name = MARKUP

    def fit(self, field, days):
        pass

    def predict(self, past, days):
        return np.repeat(past.values[-1:], days, axis=0)


def test_the_page_takes_a_model_that_it_does_not_know(small_sea, tmp_path):
    model = offing.fit(small_sea, NoChange(), days=2)
    scorecard = replace(model.backtest, learned={"mine": xr.Dataset({"weight": 0.5})})
    for report in (model.report(small_sea), offing.Report(scorecard)):
        assert "The forecasts of &lt;img" in report.page.html and MARKUP not in report.page.html
    assert tmp_path / "learned_mine.nc" in report.save(tmp_path)
