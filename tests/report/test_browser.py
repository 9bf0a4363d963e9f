"""The pages in headless Chromium."""

import shutil

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect, sync_playwright
from seas import fading_noise, maps
from shell import run

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
MARKUP = "<img src=x onerror=alert(1)></script>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sea):
    folder = tmp_path_factory.mktemp("pages")
    warm, level = folder / "<b onclick=x>.nc", folder / "level.nc"
    maps(15 + fading_noise(3800, (4, 5)), "2000").to_netcdf(warm)
    sea.sla[-120:].to_netcdf(level)
    run(f"forecast '{warm}' --days 5 --site '{MARKUP}=12,23' --out {folder}/forecast")
    run(f"heatwaves '{warm}' --out {folder}/heatwaves")
    run(f"forecast {level} --days 4 --out {folder}/level")
    run(f"backtest {level} --days 2 --out {folder}/backtest")
    run(f"eddies {level} --out {folder}/eddies")
    run(f"eof {level} --modes 2 --out {folder}/eof")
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
    page.on("request", lambda asked: asked.url.endswith("report.html") or faults.append(asked.url))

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


@pytest.mark.parametrize("name", ["forecast", "level", "backtest", "eddies", "heatwaves", "eof"])
def test_each_page_draws_all_and_fits_a_phone(name, visit):
    page = visit(name, 390)
    for holder in page.locator("div:has(> script)").all():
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
        expect(page.locator(".where")).to_have_text(f"{10 + row}°N {20 + column}°E")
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
    for key in ("Tab", "ArrowRight", "Tab", "Tab", "End", "Tab", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".key")).to_contain_text("Anomaly")
    expect(page.locator(".frame")).to_contain_text("Day 5")
    expect(page.locator(".where")).to_have_text("11°N 22°E")


def test_users_text_stays_text_and_old_data_is_called_stale(visit):
    page = visit("forecast")
    expect(page.locator("button.site")).to_have_text(MARKUP)
    expect(page.locator("footer")).to_contain_text("offing forecast '")
    expect(page.locator("footer")).to_contain_text("<b onclick=x>.nc")
    assert not page.locator("[onerror], [onclick]").count()
    expect(page.locator("[data-issued]")).to_contain_text("All its days have passed")
