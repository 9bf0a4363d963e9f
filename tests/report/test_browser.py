"""The pages in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from seas import fading_noise, maps
from shell import run

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
MARKUP = "<img src=x onerror=alert(1)></script>"
LONG_NAME = "獐子岛海洋牧场" * 6
PAGES = ["forecast", "level", "backtest", "eddies", "heatwaves", "eof", "drift", "many"]
TWO_SCREENS = 2 * 844  # of a phone, in pixels

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sea):
    folder = tmp_path_factory.mktemp("pages")
    warm, level = folder / "<b onclick=x>.nc", folder / "level.nc"
    values = 15 + fading_noise(3800, (4, 5))
    values[1000:1060] += 9
    maps(values, "2000").to_netcdf(warm)
    (0 * sea.sla[0]).rename("mdt").assign_attrs(units="m").drop_vars("time").to_netcdf(
        folder / "mdt.nc"
    )
    sea.sst[-120:].to_netcdf(folder / "sst.nc")
    eddy = 0.2 * np.exp(-((sea.sla.lat - 31.4) ** 2 + (sea.sla.lon + 43.1) ** 2) / 0.2)
    sea.sla[-120:].copy(data=0.3 * sea.sla[-120:] + eddy).to_netcdf(level)
    run(
        f"forecast '{warm}' --days 5 --site '{MARKUP}=12,23' --site {LONG_NAME}=12,22.9 "
        f"--above 5 --alert 0.5 --title 'Our bay' --out {folder}/forecast",
        3,
    )
    run(f"heatwaves '{warm}' --out {folder}/heatwaves")
    run(f"forecast {level} --days 4 --temperature {folder}/sst.nc --out {folder}/level")
    run(f"backtest {level} --days 2 --models damped,local --out {folder}/backtest")
    run(f"eddies {level} --out {folder}/eddies")
    run(f"eof {level} --modes 2 --out {folder}/eof")
    run(f"drift {folder}/level --mdt {folder}/mdt.nc --from A=31.9,-43 --out {folder}/drift")
    sites = " ".join(f"--site S{n}=3{n % 3}.3,-4{3 + n % 2}.5" for n in range(5))
    run(f"forecast {folder}/sst.nc --days 1 --model damped {sites} --out {folder}/many")
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, folder):
    """Opens a page. The test fails if that page logs an error or asks for anything."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda asked: "report.html" in asked.url or faults.append(asked.url))

    def open_page(name, width=1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((folder / name / "report.html").as_uri())
        page.wait_for_selector("canvas[width]")
        return page

    yield open_page
    page.close()
    assert not faults


def picture(page):
    return page.locator(".map").evaluate("canvas => canvas.toDataURL()")


def numbers(page):
    return dict(
        zip(
            *(page.locator(f".numbers {tag}").all_inner_texts() for tag in ("dt", "dd")),
            strict=True,
        )
    )


@pytest.mark.parametrize("name", PAGES)
def test_each_page_draws_all_fits_a_phone_and_is_accessible(name, visit):
    page = visit(name, 390)
    page.emulate_media(color_scheme=["dark", "light"][PAGES.index(name) % 2])
    assert not Axe().run(page).response["violations"]
    for holder in page.locator(":not(details:not([open]) *) > div:has(> script)").all():
        expect(holder.locator("svg, canvas[width]").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "NaN" not in page.evaluate(
        "[...document.querySelectorAll('svg')].map(s => s.outerHTML).join()"
    )


def test_the_slider_the_layers_and_play_change_the_map(visit):
    page = visit("level")
    seen = [picture(page)]
    page.locator(".slider").fill("4")
    seen.append(picture(page))
    for name in ("Anomaly", "Interval width", "Currents"):
        page.locator("label", has_text=name).click()
        seen.append(picture(page))
    assert len(set(seen)) == len(seen)
    page.get_by_text("Play", exact=True).click()
    expect(page.locator(".frame")).not_to_contain_text("Day 4")


def test_a_click_shows_the_numbers_of_the_file(visit, folder):
    page, forecast = visit("forecast"), xr.load_dataset(folder / "forecast/forecast.nc").squeeze()
    page.locator(".slider").fill("3")
    box = page.locator(".map").bounding_box()
    for row, column in ((0, 0), (3, 1), (1, 4)):
        x, y = (
            48 + (box["width"] - 52) * (column + 0.5) / 5,
            4 + (box["height"] - 22) * (3.5 - row) / 4,
        )
        page.locator(".map").click(position={"x": x, "y": y})
        cell, shown = forecast.isel(lat=row, lon=column).sel(lead=3), numbers(page)
        expect(page.locator(".where")).to_have_text(f"The cell at {10 + row}°N {20 + column}°E")
        assert shown["Forecast"] == f"{cell.sst:.2f} °C"
        assert shown["90% interval"] == f"{cell.lower:.2f} to {cell.upper:.2f} °C"
        assert shown["Heatwave chance"] == f"{np.round(100 * cell.heatwave_probability):.0f} %"
    assert page.locator(".plot .legend").inner_text().split("\n") == [
        "observed",
        "forecast, 90% interval",
        "climatology",
        "threshold",
    ]


def test_it_works_by_keyboard(visit):
    page = visit("forecast")
    page.locator("[name=layer]:checked").focus()
    for key in ("ArrowRight", "Tab", "Tab", "End", "Tab", "ArrowLeft", "ArrowDown", "+"):
        page.keyboard.press(key)
    expect(page.locator(".key")).to_contain_text("Anomaly")
    expect(page.locator(".frame")).to_contain_text("Day 5")
    expect(page.locator(".where")).to_have_text("The cell at 11°N 22°E")
    assert "view=1.6" in page.url


def test_users_text_stays_text_and_old_data_is_called_stale(visit):
    page = visit("forecast")
    expect(page.locator("button.site").first).to_have_text(MARKUP)
    expect(page.locator("footer")).to_contain_text("offing forecast '")
    expect(page.locator("footer")).to_contain_text("<b onclick=x>.nc")
    assert not page.locator("[onerror], [onclick]").count()
    expect(page.locator("[data-issued]")).to_contain_text("All its days have passed")


def top_of(locator):
    return locator.evaluate("node => node.getBoundingClientRect().top + scrollY")


def test_a_farmer_reads_the_alert_and_then_each_day_of_the_site(visit, folder):
    page, sites = visit("forecast", 390), pd.read_csv(folder / "forecast/sites.csv")
    expect(page.locator("h1")).to_have_text("Our bay")
    expect(page.locator("main p").first).to_contain_text("Being above 5 °C is very likely")
    card, own = page.locator(".card").first, sites[sites.site == MARKUP]
    assert card.locator(".days b").all_inner_texts() == [f"{each:.1f} °C" for each in own.sst]
    assert card.locator("li").first.inner_text().startswith(f"{pd.Timestamp(own.valid[0]):%a %-d}")
    expect(card.locator(".legend")).to_contain_text("your limit of 5 °C")
    assert top_of(card.locator(".legend")) < min(TWO_SCREENS, top_of(page.locator(".answers")))


def test_many_sites_are_sorted_and_opened_and_one_day_has_its_interval(visit, folder):
    page, sites = visit("many", 390), pd.read_csv(folder / "many/sites.csv")
    page.locator(".sortable thead button").last.click()
    page.locator("[data-card]").first.click()
    expect(page.locator(".card[open] h2")).to_have_text(sites.site[sites.sst.idxmax()])
    expect(page.locator(".card[open] path[stroke-width='10']")).to_have_count(1)


def test_the_winner_is_named_first_and_the_maps_switch_model(visit, folder):
    page = visit("backtest", 390)
    best = pd.read_csv(folder / "backtest/ranking.csv").model[0]
    expect(page.locator("h2").first).to_contain_text(f"{best} has the least error")
    scores = xr.load_dataset(folder / "backtest/scores_by_cell.nc").rmse.isel(lead=1)
    for model in ("damped", "local"):
        page.goto(f"{page.url.partition('#')[0]}#day=2&at=31.125,-43.375")
        page.locator(".models label", has_text=model).click()
        own = scores.sel(model=model, lat=31.125, lon=-43.375)
        assert numbers(page)["RMSE"] == f"{own:.3f} m"


def test_an_eddy_is_chosen_on_any_day_and_drawn_over_temperature(visit, folder):
    page, eddies = visit("level", 390), pd.read_csv(folder / "level/eddies.csv")
    assert top_of(page.locator(".map")) < TWO_SCREENS
    page.locator(".slider").fill("2")
    eddy = eddies[eddies.lead == 2].nlargest(1, "amplitude_m").iloc[0]
    expect(page.locator("[data-eddy]").first).to_have_text(str(eddy.track))
    box = page.locator(".map").bounding_box()
    x, y = (eddy.lon + 45) / 3 * (box["width"] - 52), (32.5 - eddy.lat) / 2.5 * (box["height"] - 22)
    page.locator(".map").click(position={"x": 48 + x, "y": 4 + y})
    for text in (f"Eddy {eddy.track},", f"{100 * eddy.amplitude_m:.1f} cm", "at this lead"):
        expect(page.locator(".eddy")).to_contain_text(text)
    cell = xr.load_dataarray(folder / "sst.nc")[-1].sel(
        lat=eddy.lat, lon=eddy.lon, method="nearest"
    )
    assert numbers(page)["Temperature"] == f"{cell:.2f} °C"


def test_an_old_heatwave_and_the_longest_track_can_be_picked(visit, folder):
    page, event = (
        visit("heatwaves"),
        pd.read_csv(folder / "heatwaves/heatwave_catalogue.csv").iloc[0],
    )
    page.locator("[data-episode='1']").click()
    expect(page.locator(".frame")).to_contain_text(event.peak)
    assert event.peak[:4] == "2002" and numbers(page)["Anomaly"] == f"{event.intensity_max:.2f} °C"
    page, tracks = visit("eddies"), pd.read_csv(folder / "eddies/tracks.csv", index_col="track")
    page.locator("[data-episode]").first.click()
    track = tracks.loc[int(page.locator("select").input_value())]
    assert track.days_seen == tracks.days_seen.max()
    expect(page.locator(".frame")).to_contain_text(track.start)


def test_back_returns_to_the_same_view(visit, folder):
    page = visit("forecast")
    page.locator("label", has_text="Anomaly").click()
    page.locator(".slider").fill("3")
    page.get_by_label("Zoom in").click()
    zoomed, box = picture(page), page.locator(".map").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 260, box["y"] + 230)
    page.mouse.up()
    seen = picture(page)
    assert seen != zoomed
    visit("eof").go_back()
    page.wait_for_function("seen => document.querySelector('.map').toDataURL() == seen", arg=seen)
    expect(page.locator("[name=layer]:checked")).to_have_value("Anomaly")


def test_print_keeps_the_maps_date_key_and_stamp_and_the_dark_theme_shows_lines(visit):
    page = visit("level")
    page.emulate_media(color_scheme="dark")
    line = page.locator(".plot path[stroke='var(--ink)']").first
    expect(line).to_have_css("stroke", "rgb(228, 235, 239)")
    page.emulate_media(media="print")
    expect(line).to_have_css("stroke", "rgb(28, 42, 51)")
    expect(page.locator(".stage")).to_have_css("break-inside", "avoid")
    assert all(
        text in page.locator(".stage").inner_text() for text in ("Day 1", "Red", "SIMULATED")
    )
    visit("forecast", 700)
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
