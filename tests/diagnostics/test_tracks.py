import json

import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter
from seas import bump, sea_level

import offing
from offing.diagnostics.eddies.outlines import Outlines, distances_km, shared_areas
from offing.io.writing.geojson import write_geojson

LAT, LON = np.arange(15, 25, 0.25), np.arange(112, 126, 0.25)


def tracked(levels, lat=LAT, lon=LON):
    eddies = offing.find_eddies(sea_level(levels, lat, lon))
    return offing.track_eddies(eddies[eddies.amplitude_m > 0.01])


def shedding():
    """A standing eddy, from which a second pulls away to the west."""
    return np.array(
        [
            bump(LAT, LON, (20, 121), 0.25, 60) + bump(LAT, LON, (20, 121 - 0.1 * day), 0.18, 55)
            for day in range(50)
        ]
    )


def test_two_eddies_that_pass_each_other_keep_their_tracks_across_a_gap():
    levels = np.array(
        [
            bump(LAT, LON, (21.5, 122 - 0.1 * day)) - bump(LAT, LON, (19, 116 + 0.1 * day))
            for day in range(60)
        ]
    )
    levels[20:23] = np.nan
    tracks = offing.list_tracks(tracked(levels)).sort_values("polarity")
    assert list(tracks.days_seen) == [57, 57]
    np.testing.assert_allclose(tracks.end_lon, [116.1, 121.9], atol=0.03)
    assert tracks.moved_km.iloc[0] == pytest.approx(
        5.9 * 111.2 * np.cos(np.deg2rad(21.5)), rel=0.01
    )
    assert tracks[["split_from", "merged_into"]].isna().all(axis=None)


def test_a_planted_shedding_is_a_split_and_in_reverse_a_merge():
    parent, child = offing.list_tracks(tracked(shedding())).itertuples()
    assert (parent.days_seen, child.split_from) == (50, parent.track)
    assert (parent.end_lon, child.end_lon) == pytest.approx((121, 116.1), abs=0.05)
    tracks = offing.list_tracks(tracked(shedding()[::-1])).sort_values("days_seen")
    assert tracks.merged_into.iloc[0] == tracks.track.iloc[1]
    assert tracks.split_from.isna().all()


@pytest.mark.parametrize("lon", [np.arange(-179.75, 180, 0.5), np.arange(170, 190, 0.5)])
def test_a_track_crosses_the_dateline_and_its_outline_is_cut_there(lon, tmp_path):
    eddies = tracked([bump(LAT, lon, (20, 183 - 0.3 * day), 0.2, 80) for day in range(20)], lon=lon)
    assert list(eddies.track) == [0] * 20
    write_geojson(eddies, "eddies", tmp_path / "out")
    features = json.loads((tmp_path / "out").read_text())["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert {shape.geom_type for shape in shapes} == {"Polygon", "MultiPolygon"}
    assert np.abs(shapely.bounds(shapes)).max() == 180
    assert shapely.is_ccw(shapely.get_exterior_ring(shapely.get_parts(shapes))).all()
    np.testing.assert_allclose(shapely.area(shapes), shapely.area(eddies.outline), rtol=1e-3)
    assert features[0]["properties"]["time"] == "2020-01-01"


def test_rows_in_any_order_and_without_outlines_are_tracked():
    eddies = tracked([bump(LAT, LON, (20, 122 - 0.1 * day)) for day in range(9)])
    plain = eddies.drop(columns=["outline", "track"]).astype({"time": str}).iloc[::-1]
    assert list(offing.track_eddies(plain).track) == [0] * 9


def test_overlaps_agree_with_shapely():
    noise = gaussian_filter(np.random.default_rng(0).standard_normal((6, 40, 56)), 2.5)
    eddies = offing.find_eddies(sea_level(2 * noise, LAT, LON))
    shapes = eddies.outline.to_numpy()
    first, second = np.indices((len(shapes),) * 2).reshape(2, -1)
    exact = shapely.area(shapely.intersection(shapes[first], shapes[second]))
    error = np.abs(shared_areas(Outlines.of(eddies), first, second) - exact)
    assert (exact > 0).sum() > 200
    assert (error / shapely.area(shapes[first])).max() < 0.04


def test_concentric_outlines_are_as_far_apart_as_their_radii():
    eddies = tracked([bump(LAT, LON, (20, 120))] * 2).drop(columns="outline")
    outlines = Outlines.of(eddies.assign(radius_km=[50, 80]))
    assert distances_km(outlines, np.array([0]), np.array([1])) == pytest.approx(30, rel=0.02)


def test_two_like_eddies_stay_in_sight_as_they_slowly_merge():
    apart = np.arange(2.4, 0.8, -0.01)
    pairs = [
        sum(bump(LAT, LON, (20, 119 + side * d / 2), 0.2, 60) for side in (-1, 1)) for d in apart
    ]
    eddies = offing.track_eddies(offing.find_eddies(sea_level(pairs, LAT, LON)))
    highs = eddies[eddies.polarity == "anticyclonic"]
    assert highs.time.nunique() > 0.97 * apart.size
    assert highs.merged_into.count() == 1
