import numpy as np
import pytest
import xarray as xr
from seas import SHARED, bump, needs_real_data, saved, sea_level

import offing

LAT, LON = np.arange(15.125, 25, 0.25), np.arange(115.125, 125, 0.25)


def coriolis(lat):
    return 2 * 7.2921e-5 * np.sin(np.deg2rad(lat))


@pytest.mark.parametrize("lat", [LAT, -LAT[::-1]])
def test_a_slope_gives_its_current_up_to_the_coast(lat):
    level = 1e-6 * 111_195 * lat[:, None] + np.zeros(LON.size)
    level[10:14, 10:14] = np.nan
    flow = offing.geostrophic_currents(sea_level(level, lat, LON))
    expected = np.where(np.isnan(level), np.nan, -9.81e-6 / coriolis(lat)[:, None])
    np.testing.assert_allclose(flow.u[0], expected, rtol=1e-3)
    np.testing.assert_allclose(flow.v[0], 0 * expected, atol=1e-5)


def test_a_high_turns_clockwise_with_a_gaussians_vorticity():
    at = (20.125, 120.125)
    flow = offing.geostrophic_currents(sea_level(bump(LAT, LON, at, 0.2, 80), LAT, LON)).isel(
        time=0
    )
    assert flow.v.sel(lat=at[0], lon=119.375) > 0.5 * flow.v.max()
    centre = flow.vorticity.sel(lat=at[0], lon=at[1])
    assert centre == pytest.approx(-2 * 9.81 * 0.2 / coriolis(at[0]) / 80e3**2, rel=0.01)


def test_currents_wrap_round_the_globe_and_are_undefined_at_the_equator():
    lat, lon = np.arange(-90.0, 91, 2), np.arange(0.0, 360, 2)
    flow = offing.geostrophic_currents(
        sea_level(np.tile(np.sin(np.deg2rad(9 * lon)), (91, 1)), lat, lon)
    )
    np.testing.assert_allclose(flow.v.sel(lon=0), flow.v.sel(lon=40), rtol=1e-4)
    assert flow.v.sel(lat=slice(-4, 4)).isnull().all()
    assert not np.isinf(flow.to_dataarray()).any()


def test_the_mean_flow_is_added_where_it_is_known(tmp_path):
    sla = sea_level([bump(LAT, LON, (20, 119 + 0.02 * day)) for day in range(60)], LAT, LON)
    sla[0, :5] = np.nan
    mdt = xr.DataArray(
        0.05 * np.add.outer(LAT, LON - 135), sla[0].drop_vars("time").coords, name="mdt"
    )
    adt = (sla + mdt).rename("adt").assign_attrs(units="m")
    whole = offing.geostrophic_currents(adt)
    both = offing.open_field(saved(xr.merge([sla, adt]), tmp_path / "both.nc"))
    mean = saved(mdt[::-1].expand_dims(time=1), tmp_path / "mdt.nc")
    for field in (both, offing.open_field(saved(sla, tmp_path / "sla.nc"), mdt=mean)):
        flow = offing.geostrophic_currents(field)
        xr.testing.assert_allclose(flow, whole, atol=1e-4)
        assert flow.attrs["flow"] == "geostrophic current"
    assert "anomaly" in offing.geostrophic_currents(sla).u.long_name

    ahead = offing.fit(both, "persistence", days=2).forecast(both, ["2020-02-28", "2020-02-29"])
    flow = offing.geostrophic_currents(ahead)
    assert flow.u.dims == ahead.sla.dims
    assert (flow.valid == ahead.valid).all()
    np.testing.assert_allclose(flow.u[:, 1], whole.u[-2:], atol=1e-4)


def looping_and_leaping():
    """Two years of a current along the strait, with a high west of it, then a low."""
    strength = np.zeros(730)
    strength[100:160], strength[400:460], strength[-20:] = 1, -1, 1
    lat, lon = LAT[12:36], LON[8:30]  # the box, and a degree or so around it
    current = 0.3 * np.tanh(lon - 121.5) + np.zeros((lat.size, 1))
    return sea_level(
        current + strength[:, None, None] * bump(lat, lon, (21, 119.5), 0.3, 90), lat, lon, "adt"
    ), strength


def test_each_of_the_kuroshios_paths_is_recovered_observed_and_forecast():
    field, strength = looping_and_leaping()
    field[5] = np.nan
    model = offing.fit(field, "persistence", days=3)
    forecast = model.forecast(field)
    table = offing.kuroshio_path(field, forecast)
    expected = np.array(["leaking", "looping", "leaping"], object)[strength.astype(int)]
    assert list(table.path.drop(5)) == [*np.delete(expected, 5), *["looping"] * 3]
    assert table.iloc[5][["index", "path"]].isna().all()
    assert list(table.lead[-4:]) == [0, 1, 2, 3]
    assert set(model.features(field[-30:], forecast).kuroshio.path[-23:]) == {"looping"}


def test_a_short_record_names_no_path_without_thresholds(caplog):
    field = looping_and_leaping()[0][95:105]
    table = offing.kuroshio_path(field)
    assert table.path.isna().all()
    assert "365 observed days" in caplog.text
    low = table["index"].mean()
    assert (
        list(offing.kuroshio_path(field, thresholds=(low, 1e9)).path)
        == ["leaking"] * 5 + ["looping"] * 5
    )
    with pytest.raises(offing.InputError, match="all of 118,121,19,23"):
        offing.kuroshio_path(field.sel(lon=slice(119, None)))


@needs_real_data
def test_currents_agree_with_the_providers_own():
    (path,) = SHARED.glob("data/formats/nrt_global*.nc")
    flow, theirs = offing.geostrophic_currents(offing.open_field(path)), xr.load_dataset(path)
    squared = (theirs.ugos**2 + theirs.vgos**2).values
    strong = (squared > 0.3**2) & (np.abs(flow.lat.values)[:, None] > 23.5)
    error = (flow.u.values - theirs.ugos.values) ** 2 + (flow.v.values - theirs.vgos.values) ** 2
    assert np.sqrt(error[strong].mean() / squared[strong].mean()) < 0.07
