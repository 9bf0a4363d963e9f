"""Follow eddies from day to day by the overlap of their outlines."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from offing.diagnostics.eddies.outlines import Outlines, Rows, shared_areas
from offing.diagnostics.eddies.pairing import neighbours, pair_off, places
from offing.errors import InputError
from offing.io.dates import DAY
from offing.io.sphere import to_points

LEAST_OVERLAP = 0.2  # of the smaller outline
REACH_DAYS = 5  # an eddy may go unseen on the days between

NEEDED = ("time", "polarity", "lat", "lon", "radius_km")


def track_eddies(eddies: pd.DataFrame) -> pd.DataFrame:
    """The rows of `find_eddies`, with `track`, and the tracks that were split from or merged into.

    `split_from` is set on a track's first row if it was shed by another, and `merged_into` on its
    last if it joined one. Each issue date of a forecast has its own tracks.
    """
    if missing := [name for name in NEEDED if name not in getattr(eddies, "columns", ())]:
        raise InputError(f"Give the table that find_eddies returns. This lacks {missing[0]!r}.")
    links, rows = _Links(eddies), np.arange(len(eddies))
    onward, backward = np.full((2, rows.size), -1)
    for days in range(1, REACH_DAYS + 1):
        pair_off(*links.best_first(rows[onward < 0], days), onward, backward)
    joined = rows[onward >= 0]
    graph = coo_array((np.ones(joined.size), (joined, onward[joined])), (rows.size,) * 2)
    track = connected_components(graph, directed=False)[1].astype(np.intp)
    return eddies.assign(
        track=track,
        split_from=links.relatives(rows[backward < 0], -1, track),
        merged_into=links.relatives(rows[onward < 0], 1, track),
    )


def list_tracks(tracked: pd.DataFrame) -> pd.DataFrame:
    """A row for each track of `track_eddies`: its life, its way, its size and its relatives."""
    own = (
        (tracked if "track" in tracked else track_eddies(tracked))
        .sort_values("time", kind="stable")
        .groupby("track")
    )
    tracks = own.agg(
        polarity=("polarity", "first"),
        start=("time", "first"),
        end=("time", "last"),
        days_seen=("time", "size"),
        start_lat=("lat", "first"),
        start_lon=("lon", "first"),
        end_lat=("lat", "last"),
        end_lon=("lon", "last"),
        amplitude_max_m=("amplitude_m", "max"),
        radius_mean_km=("radius_km", "mean"),
        split_from=("split_from", "first"),
        merged_into=("merged_into", "first"),
    ).reset_index()
    ends = [to_points(tracks[f"{end}_lat"], tracks[f"{end}_lon"]) for end in ("start", "end")]
    tracks.insert(9, "moved_km", np.linalg.norm(ends[1] - ends[0], axis=-1))
    return tracks


class _Links:
    """Which eddies overlap which, some days apart."""

    def __init__(self, eddies: pd.DataFrame) -> None:
        days = (pd.to_datetime(eddies["time"]).to_numpy() - np.datetime64("2000-01-01")) // DAY
        if "issued" in eddies:
            days = days + pd.factorize(eddies["issued"])[0] * 100_000
        self.points, self.outlines = places(eddies, days), Outlines.of(eddies)
        self.tree = KDTree(self.points, balanced_tree=False)

    def best_first(self, rows: Rows, days: int) -> tuple[Rows, Rows]:
        """Pairs of those rows and eddies so many days on, the most alike first."""
        asked, second, _ = neighbours(self.tree, self.points[rows], days)
        first, areas = rows[asked], self.outlines.areas
        shared = shared_areas(self.outlines, first, second)
        enough = np.flatnonzero(shared >= LEAST_OVERLAP * np.minimum(areas[first], areas[second]))
        alike = shared / (areas[first] + areas[second] - shared)
        order = enough[np.argsort(-alike[enough], kind="stable")]
        return first[order], second[order]

    def relatives(self, ends: Rows, way: int, track: Rows) -> pd.arrays.IntegerArray:
        """For each loose end of a track, another track that overlaps it soonest before or after."""
        relative = np.full(track.size, -1)
        for days in range(1, REACH_DAYS + 1):
            own, other = self.best_first(ends[relative[ends] < 0], way * days)
            own, best = np.unique(own, return_index=True)
            relative[own] = track[other[best]]
        return pd.arrays.IntegerArray(relative, relative < 0)
