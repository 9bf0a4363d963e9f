"""However a field is stored it reads the same, and a parser meets any text with a clear error."""

from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from seas import maps

import offing
from offing.io.regions import parse_region

CMA = (
    "66666 0000    2 0001 1401 0 6 Lingling 20150324\n"
    "2014011800 2  97 1272 1002      18\n2014011806 2  96 1273 1002      18\n"
)
IBTRACS = (
    "SID,SEASON,NAME,ISO_TIME,LAT,LON,WMO_WIND,USA_WIND\n"
    " ,Year, , ,degrees_north,degrees_east,kts,kts\n"
    "2025A,2025,ANN,2025-03-01 00:00:00,-15.1,120.0,40,45\n"
    "2025A,2025,ANN,2025-03-01 06:00:00,-15.3,119.1,50,55\n"
)
SCRAPS = st.text('0123456789 ,.-+eEnaif:\n"°NW\x00é', max_size=12)


@given(
    order=st.permutations(["time", "lat", "lon"]),
    flipped=st.sets(st.sampled_from(["time", "lat", "lon"])),
    west=st.sampled_from([-170, -2, 100, 178]),
    wrap=st.sampled_from([0, -180]),
    kelvin=st.booleans(),
    packed=st.booleans(),
    noon=st.booleans(),
    cuts=st.sets(st.integers(1, 7), max_size=3),
)
def test_any_way_of_storing_a_field_reads_the_same(
    order, flipped, west, wrap, kelvin, packed, noon, cuts, tmp_path_factory
):
    values = 15 + np.random.default_rng(0).random((8, 3, 5))
    values[:, 0, 0] = values[4, 1] = np.nan
    field = maps(values, lon=west + np.arange(5))
    stored = field.assign_coords(
        lon=(field.lon - wrap) % 360 + wrap, time=field.time + np.timedelta64(12 * noon, "h")
    )
    stored = (stored.sortby("lon") + 273.15 * kelvin).assign_attrs(units="K" if kelvin else "degC")
    packing = {
        "dtype": "i2",
        "scale_factor": 0.001,
        "add_offset": 280.0 * kelvin,
        "_FillValue": -32768,
    }
    folder = tmp_path_factory.mktemp("stored")
    for number, days in enumerate(np.split(np.arange(8), sorted(cuts))):
        part = (
            stored[days].isel({axis: slice(None, None, -1) for axis in flipped}).transpose(*order)
        )
        part.to_netcdf(folder / f"{9 - number}.nc", encoding={"sst": packing if packed else {}})
    read = offing.open_field(folder)
    assert_allclose(read, values, atol=1e-3)
    assert_array_equal(read.time, field.time)
    assert_allclose(read.lon % 360, field.lon % 360)


@settings(max_examples=400)
@given(st.text(max_size=20) | st.lists(SCRAPS | st.floats().map(str), max_size=5).map(",".join))
def test_any_text_is_a_sound_region_or_is_refused(text):
    with suppress(offing.InputError):
        region = parse_region(text)
        assert -90 <= region.south <= region.north <= 90 and np.isfinite(region).all()


@settings(max_examples=300)
@given(
    whole=st.sampled_from([CMA, IBTRACS]),
    start=st.integers(0, 220),
    size=st.integers(0, 30),
    scrap=SCRAPS,
)
def test_a_damaged_track_file_is_sound_or_is_refused(whole, start, size, scrap, tmp_path_factory):
    path, start = tmp_path_factory.getbasetemp() / "tracks.txt", start % len(whole)
    path.write_text(whole)
    assert len(offing.read_storms(path)) == 2
    path.write_text(whole[:start] + scrap + whole[start + size :], "utf-8")
    with suppress(offing.InputError):
        fixes = offing.read_storms(path)
        assert fixes.lat.between(-90, 90).all() and np.isfinite(fixes.lon).all()
        assert fixes.time.notna().all()
