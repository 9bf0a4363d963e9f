"""Storm tracks. The small files here are made up, in the providers' layouts."""

import re

import netCDF4
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from seas import SHARED, needs_real_data

import offing

CMA = """66666 0000    2 0040 7127,7128 0 6 ALPHA(Beta)\t\t20110729
1971100400 1 125 1795 1004      13
1971100406 4 130 1810  970      35 30
66666 0000    1 0040 7127,7128 0 6 ALPHA(Beta)(-)1   20110729
1971100406 0 150 1200 1006       0
66666 0000    1 0041 0000 0 6 (nameless)   20110729
1971101000 1 100 1300 1002      12
66666 0000    1 0042 0000 0 6      20110729
1971101100 1 100 1300 1002      12
"""
IBTRACS = """SID,BASIN,NAME,ISO_TIME,LAT,LON,WMO_WIND,USA_WIND
 , , , ,degrees_north,degrees_east,kts,kts
2025001N1,NA,NA,2025-08-27 18:00:00,10.8,-108.9,50,55
2025001N1,NA,NA,2025-08-27 21:00:00,10.9,190.5, ,100
2025002N1,NA,UNNAMED,2025-08-28 00:00:00,-5,20, , 
"""  # noqa: W291


def read(tmp_path, text, name="tracks.txt"):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    return offing.read_storms(tmp_path / name)


def test_cma_best_tracks_are_read(tmp_path):
    fixes = read(tmp_path, CMA)
    assert list(fixes.name) == ["Alpha(Beta)", "Alpha(Beta)", "Alpha(Beta)(-)1", "", ""]
    assert fixes.storm.nunique() == 4 and fixes.time[1] == pd.Timestamp("1971-10-04 06:00")
    assert_allclose(
        fixes[["lat", "lon", "wind_m_s"]][:3],
        [[12.5, 179.5, 13], [13, -179, 35], [15, 120, np.nan]],
    )


def test_two_storms_with_one_serial_number_and_name_stay_apart(tmp_path):
    text = "66666 0000 1 0001 0000 0 6 A 20110729\n{} 1 125 1795 1004 13\n"
    assert read(tmp_path, text.format(1971011000) + text.format(1971123118)).storm.nunique() == 2


def test_an_ibtracs_csv_is_read(tmp_path):
    fixes = read(tmp_path, IBTRACS)
    assert list(fixes.name) == ["Na", "Na", ""]
    assert_allclose(
        fixes[["lon", "wind_m_s"]], [[-108.9, 28.29], [-169.5, 51.44], [20, np.nan]], atol=0.01
    )


def track(storm, official, american, lon=120):
    return IBTRACS[: IBTRACS.index("2025001")] + "".join(
        f"{storm},WP,A,2025-08-27 {3 * k:02}:00:00,20,{lon},{wmo},{usa}\n"
        for k, (wmo, usa) in enumerate(zip(official, american, strict=True))
    )


@pytest.mark.parametrize(
    ("official", "knots"),
    [
        ([30, " ", 35, " ", 50], [30, 32.5, 35, 42.5, 50]),
        ([" ", " ", 35, " ", 50], [35, 37, 40, 42, 55]),
        ([" "] * 5, [35, 37, 40, 42, 55]),
    ],
)
def test_a_storm_takes_all_its_winds_from_one_agency(tmp_path, official, knots):
    fixes = read(tmp_path, track("one", official, [35, 37, 40, 42, 55]))
    assert_allclose(fixes.wind_m_s * 3600 / 1852, knots)


def test_a_storm_that_two_files_have_under_two_ids_is_read_once(tmp_path):
    for storm, fixes, lon in (("early", 3, 120), ("later", 5, 120.3), ("other", 4, 128)):
        (tmp_path / f"{storm}.csv").write_text(track(storm, [50] * fixes, [50] * fixes, lon))
    assert offing.read_storms(tmp_path).storm.value_counts().to_dict() == {"later": 5, "other": 4}


@pytest.mark.parametrize("text", [CMA, IBTRACS], ids=["cma", "ibtracs"])
def test_as_windows_and_spreadsheets_save_them(tmp_path, text):
    european = text.replace(",", ";").replace(".", ",") if text is IBTRACS else text
    pd.testing.assert_frame_equal(
        read(tmp_path, "\ufeff" + european.replace("\n", "\r\n")), read(tmp_path, text)
    )


@pytest.mark.parametrize("dates", [r"\2.\1.2025", r"\1/\2/2025", r"\2-Aug-25"])
def test_ibtracs_with_a_title_and_a_spreadsheets_dates(tmp_path, dates):
    edited = re.sub(r"2025-(\d\d)-(\d\d)", dates, IBTRACS).replace("WMO_WIND", "WMO Wind")
    pd.testing.assert_frame_equal(
        read(tmp_path, f"Storms of 2025\n\n{edited}\n\n"), read(tmp_path, IBTRACS)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "neither a CMA header"),
        (CMA[: CMA.index("1971100406")], "cut short"),
        (CMA.replace("1971100400 1", "15011306 002 2"), "line 2"),
        (CMA.replace("1971100400", "1971133400"), "'1971133400' is not a time"),
        (
            IBTRACS.replace("2025-08-27 18:00:00", "8/9/2025 18:00"),
            "line 3: '8/9/2025 18:00' is not a date",
        ),
        (IBTRACS.replace("10.8", "108"), "no possible position"),
        (IBTRACS.replace("LAT", "Y"), "no column LAT"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(offing.InputError, match=rf"tracks\.txt: .*{cause}"):
        read(tmp_path, text)


@needs_real_data
def test_every_real_file_gives_all_its_fixes():
    paths = sorted((SHARED / "data/storms").iterdir())
    for path in paths:
        if path.suffix == ".nc":
            with netCDF4.Dataset(path) as file:
                expected = file["numobs"][:].sum()
        else:
            lines = [line for line in path.read_text().splitlines() if line.strip()]
            expected = sum(line[:4].isdigit() and not line.startswith("66666") for line in lines)
        assert len(offing.read_storms(path)) == expected, path.name
    soudelor = offing.read_storms(paths).query("name == 'Soudelor'")
    landfall = soudelor[soudelor.time == "2015-08-08 00:00"].iloc[0]
    assert (landfall.lat, landfall.lon) == pytest.approx((23.7, 121), abs=0.6)
