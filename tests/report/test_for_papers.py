"""Figures on a user's own axes, and tables as LaTeX."""

import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import offing
from offing.report import modes
from offing.report.blocks import Cell, Table
from offing.report.latex import to_latex


@pytest.fixture(scope="module")
def field(sea):
    return sea.sst[-300:, :5, :6]


@pytest.fixture(scope="module")
def fitted(field):
    return offing.fit(field, "local", 3, above=22)


def test_every_figure_draws_on_given_axes_and_leaves_the_others(field, fitted):
    scores, eofs, figures = fitted.backtest, offing.find_eofs(field, 3), offing.figures
    of_scores = ("score_maps", "error_by_lead", "error_through_time", "intervals", "best_and_worst")
    calls = [(getattr(figures, name), scores) for name in of_scores]
    calls += [
        (figures.forecast_maps, fitted.forecast(field)),
        (figures.reliability, scores, "above 22"),
    ]
    calls += [
        (draw, eofs) for draw in (modes.mode_maps, modes.component_series, modes.variance_shares)
    ]
    for draw, *arguments in calls:
        figure = Figure()
        other, given = figure.subplots(1, 2)
        assert draw(*arguments, ax=given) is figure
        assert given.has_data() and not other.has_data()
        assert "SIMULATED" in [text.get_text() for text in given.texts]


def test_each_of_several_axes_takes_a_panel(field, fitted):
    axes = Figure().subplots(1, 2)
    offing.figures.error_by_lead(fitted.backtest, ax=axes)
    assert_allclose(axes[0].lines[0].get_ydata(), fitted.backtest.by_lead.rmse[0])
    assert_allclose(axes[1].lines[0].get_ydata(), 100 * fitted.backtest.by_lead.skill[0])

    forecast, ax = fitted.forecast(field), Figure().subplots()
    offing.figures.forecast_maps(forecast, leads=2, ax=ax)
    assert_allclose(ax.images[0].get_array().filled(float("nan")), forecast.sst[0, 1])
    with pytest.raises(offing.InputError, match="from 1 to 3"):
        offing.figures.forecast_maps(forecast, leads=4)
    with pytest.raises(offing.InputError, match="matplotlib axes"):
        offing.figures.intervals(fitted.backtest, ax=Figure())


def test_latex_keeps_a_users_text_as_text():
    rows = [[r"[a]\input{x}_1 & 5%", Cell("−1", "(°C)", bold=True)]]
    text = to_latex(
        [("R&D", Table(["Model", "RMSE"], rows, [Cell("both", columns=2)]))], "SIMULATED"
    )
    assert r"\caption{R\&D (SIMULATED)}" in text and r"\multicolumn{2}{c}{both} \\" in text
    row = r"{[}a{]}\textbackslash{}input\{x\}\_1 \& 5\% & \textbf{$-$1} (\textdegree{}C) \\"
    assert row in text.splitlines()
