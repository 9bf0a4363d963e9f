import re

import numpy as np
import shapely
from seas import fading_noise, maps

import offing
from offing.diagnostics.heatwaves.events import detect
from offing.diagnostics.heatwaves.regional import catalogue
from offing.io.regions import Region
from offing.report import figures
from offing.report.coasts import land_around, land_in
from offing.report.heatwaves import heatwave_explorer
from offing.report.verdict import judge
from offing.report.wording import name_days, rounded


def render_page(*parts):
    return offing.Report(*parts).page.html


def test_the_page_is_whole_offline_and_labels_simulated_data(sea, model):
    page = render_page(model.backtest, model.forecast(sea.sst))
    assert page.count("<figure>") == 4
    assert not re.search(r"(src|href)=\"(?!data:)", page)
    assert page.index("SIMULATED") < page.index("should average")
    assert f"{model.backtest.scores.rmse[0]:#.3g}" in page


def test_a_loss_comes_before_anything_else():
    scorecard = offing.backtest(maps(15 + fading_noise(900, memory=0.3)), "persistence", days=3)
    cautions, findings = judge(scorecard)
    assert re.match(r"persistence lost to a baseline .* days 1–3", cautions[0])
    assert findings == ["persistence did no better than the best baseline."]
    page = render_page(scorecard)
    assert page.index("lost to") < page.index("did no better")


def test_intervals_that_did_not_hold_are_a_caution():
    values = fading_noise(400)
    values[340:] *= 3
    assert any(
        "too narrow" in text for text in judge(offing.backtest(maps(15 + values / 3))).cautions
    )


def test_a_clear_win_is_called_one(sea):
    _, findings = judge(offing.backtest(sea.sla, days=3))
    assert findings == ["auto beat every baseline at days 1–3, with 95% confidence."]


def test_users_text_stays_text():
    field = maps(fading_noise(80), name="chl", units=r"<b>$\oops$")
    field.attrs |= {"long_name": "<script>x</script>", "inputs": '"><img src=x>.nc'}
    model = offing.fit(field, days=2)
    page = render_page(model.backtest, model.forecast(field))
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script>x", "<img src=x", "<b>$"))


def test_maps_draw_the_forecast_at_its_place(sea, model):
    forecast = model.forecast(sea.sst)
    image = figures.forecast_maps(forecast).axes[2].images[0]
    np.testing.assert_array_equal(image.get_array().filled(np.nan), forecast.sst[0, -1])
    assert list(image.get_extent()) == [-45, -42, 30, 32.5] and image.origin == "lower"


def test_numbers_keep_their_digits():
    assert [rounded(x) for x in (0.37, 282.4, 0.0024, 0)] == ["0.370", "282", "0.00240", "0.00"]


def test_days_in_words():
    assert (name_days(np.array([4])), name_days(np.array([1, 2, 3, 7]))) == ("day 4", "days 1–3, 7")


def test_gaps_come_first():
    values = 15 + fading_noise(300)
    values[np.random.default_rng(0).random(values.shape) < 0.3] = np.nan
    model = offing.fit(field := maps(values), "damped", 2)
    page = model.report(field).page.html
    assert re.search(r"full of gaps: (29|30|31)%.*In the month before.*What will", page, re.S)


def test_a_large_region_gives_a_page_of_bounded_size():
    field = maps(15 + fading_noise(50, (160, 160)), lat=np.arange(160) / 9, lon=np.arange(160) / 9)
    page = offing.fit(field, "damped", 7).report(field).page.html
    assert len(page) < 7e6 and "one row and column in" in page


def test_every_figure_is_drawn_and_results_show_in_a_notebook(sea, model):
    report = model.report(sea.sst, sites={"$a^$": (31, -43)})
    assert {"map_forecast", "site_1_a", "error_by_lead", "best_and_worst"} <= set(report.figures())
    line = figures.error_by_lead(model.backtest).axes[0].lines[0]
    np.testing.assert_array_equal(line.get_ydata(), model.backtest.by_lead.rmse[0])
    for draw in (
        figures.error_through_time,
        figures.intervals,
        figures.best_and_worst,
        figures.score_maps,
    ):
        assert draw(model.backtest).texts[0].get_text() == "SIMULATED"
    assert all("SIMULATED" in each._repr_html_() for each in (report, model, model.backtest))


def test_the_best_and_worst_are_the_backtests_own(model):
    cases, errors = model.backtest.examples, model.backtest.by_date.rmse.sel(model="auto")
    squared = ((cases.forecast - cases.observed) ** 2).weighted(np.cos(np.deg2rad(cases.lat)))
    overall = (errors**2).mean("lead")
    np.testing.assert_allclose(
        squared.mean(["lead", "lat", "lon"]), [overall.min(), overall.max()], 1e-3
    )


def test_a_heatwave_pages_curves_share_their_dates():
    found = detect(offing.as_field(maps(15 + fading_noise(3700), "2000")), None, None, False, None)
    lines = heatwave_explorer(found, catalogue(found)).chart.lines
    assert len({(line.x[0], line.x[-1]) for line in lines}) == 1


def test_the_coasts_put_known_places_on_land_and_at_sea():
    for (lon, lat), is_land in {
        (146.5, -42): True,  # Tasmania
        (146, -39.8): False,  # Bass Strait
        (-87.5, 47.7): False,  # Lake Superior
        (185, 67): True,  # Chukotka, past 180°
        (10, -80): True,
    }.items():
        rings = land_in(Region(lon - 3, lon + 3, lat - 3, lat + 3), 1e-3)
        assert sum(shapely.contains_xy(shapely.Polygon(r), lon, lat) for r in rings) % 2 == is_land
    in_the_sahara = maps(fading_noise(3, (2, 2)), lat=[20, 21], lon=[10, 11])
    assert land_around(in_the_sahara, in_the_sahara.values) is None
