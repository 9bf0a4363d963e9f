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

# Both are chosen by judgement.
MIN_OVERLAP = 0.2  # as a fraction of the smaller outline
MAX_DAYS_APART = 5  # so an eddy can go undetected for four days

RUN_OFFSET = 100_000  # days; it keeps the eddies of different issue dates and paths apart

REQUIRED_COLUMNS = ("time", "polarity", "lat", "lon", "radius_km")


def track_eddies(eddies: pd.DataFrame) -> pd.DataFrame:
    """Link eddies into tracks, and find where tracks split and merge.

    Two eddies of the same polarity, up to five days apart, are linked if they overlap by a fifth
    of the smaller outline. Each issue date and path of a forecast has separate tracks.

    Parameters
    ----------
    eddies : pandas.DataFrame
        The table of `find_eddies`. If it has no `outline`, circles of `radius_km` are used.

    Returns
    -------
    pandas.DataFrame
        The same rows, with the number of each one's `track`. A track's first row names the track
        that it `split_from`, and its last row the track that it `merged_into`, if any.

    Examples
    --------
    >>> import offing
    >>> eddies = offing.find_eddies(offing.simulate_sea(days=10).sla)
    >>> tracked = offing.track_eddies(eddies)
    >>> int(tracked["track"].value_counts().max())  # the days of the longest track
    10
    """
    if missing := [name for name in REQUIRED_COLUMNS if name not in getattr(eddies, "columns", ())]:
        raise InputError(f"Give the table that find_eddies returns. This lacks {missing[0]!r}.")
    overlaps, rows = _Overlaps(eddies), np.arange(len(eddies))
    track, successor, predecessor = overlaps.linked()
    return eddies.assign(
        track=track,
        split_from=overlaps.adjoining_tracks(rows[predecessor < 0], track, direction=-1),
        merged_into=overlaps.adjoining_tracks(rows[successor < 0], track, direction=1),
    )


def link_tracks(eddies: pd.DataFrame) -> Rows:
    """The column `track` of `track_eddies` alone."""
    return _Overlaps(eddies).linked()[0]


def list_tracks(tracked: pd.DataFrame) -> pd.DataFrame:
    """Summarise each eddy track in one row.

    Parameters
    ----------
    tracked : pandas.DataFrame
        The table of `track_eddies`. That of `find_eddies` is tracked first.

    Returns
    -------
    pandas.DataFrame
        Each `track` with its `polarity`, its `start` and `end` dates and positions, `days_seen`,
        the straight distance `moved_km`, `amplitude_max_m`, `radius_mean_km`, and the tracks that
        it `split_from` and `merged_into`.

    Examples
    --------
    >>> import offing
    >>> eddies = offing.find_eddies(offing.simulate_sea(days=10).sla)
    >>> tracks = offing.list_tracks(offing.track_eddies(eddies))
    >>> int(tracks["days_seen"].sum()) == len(eddies)
    True
    """
    tracked = tracked if "track" in tracked else track_eddies(tracked)
    by_track = tracked.sort_values("time", kind="stable").groupby("track")
    tracks = by_track.agg(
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
    start, end = (to_points(tracks[f"{key}_lat"], tracks[f"{key}_lon"]) for key in ("start", "end"))
    position = list(tracks).index("end_lon") + 1
    tracks.insert(position, "moved_km", np.linalg.norm(end - start, axis=-1))
    return tracks


class _Overlaps:
    """Finds the eddies that overlap one another some days apart."""

    def __init__(self, eddies: pd.DataFrame) -> None:
        days = (pd.to_datetime(eddies["time"]).to_numpy() - np.datetime64("2000-01-01")) // DAY
        if runs := [name for name in ("issued", "path") if name in eddies]:
            days = days + eddies.groupby(runs, sort=False).ngroup().to_numpy() * RUN_OFFSET
        self.points, self.outlines = places(eddies, days), Outlines.of(eddies)
        self.tree = KDTree(self.points, balanced_tree=False)

    def linked(self) -> tuple[Rows, Rows, Rows]:
        """Each row's track, and the rows after and before it on that track, or -1."""
        rows = np.arange(len(self.points))
        successor, predecessor = np.full((2, rows.size), -1)
        for days in range(1, MAX_DAYS_APART + 1):
            pair_off(*self.pairs(rows[successor < 0], days), successor, predecessor)
        linked = rows[successor >= 0]
        graph = coo_array((np.ones(linked.size), (linked, successor[linked])), (rows.size,) * 2)
        return (
            connected_components(graph, directed=False)[1].astype(np.intp),
            successor,
            predecessor,
        )

    def pairs(self, rows: Rows, days_later: int) -> tuple[Rows, Rows]:
        """Pairs of those rows and the eddies that overlap them, the most similar first."""
        positions, second, _ = neighbours(self.tree, self.points[rows], days_later)
        first, areas = rows[positions], self.outlines.areas
        shared = shared_areas(self.outlines, first, second)
        enough = np.flatnonzero(shared >= MIN_OVERLAP * np.minimum(areas[first], areas[second]))
        similarity = shared / (areas[first] + areas[second] - shared)  # intersection over union
        order = enough[np.argsort(-similarity[enough], kind="stable")]
        return first[order], second[order]

    def adjoining_tracks(self, ends: Rows, track: Rows, direction: int) -> pd.arrays.IntegerArray:
        """For each end of a track, the track that overlaps it soonest after (1) or before (-1)."""
        adjoining = np.full(track.size, -1)
        for days in range(1, MAX_DAYS_APART + 1):
            rows, others = self.pairs(ends[adjoining[ends] < 0], direction * days)
            rows, best = np.unique(rows, return_index=True)
            adjoining[rows] = track[others[best]]
        return pd.arrays.IntegerArray(adjoining, adjoining < 0)
