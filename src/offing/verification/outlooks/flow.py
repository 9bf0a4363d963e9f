"""Test the outlooks of sea level: each eddy's future, the Kuroshio's path, and drift."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from offing.diagnostics.drift.advection import DRIFTING, Tracks
from offing.diagnostics.drift.drifters import cones, through
from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE, Finder
from offing.diagnostics.ellipses import Ellipses, offsets_km
from offing.diagnostics.outlooks.eddies import Futures, follow_eddies
from offing.diagnostics.outlooks.kuroshio import kuroshio_events
from offing.diagnostics.outlooks.places import REGION
from offing.diagnostics.outlooks.request import DRIFT, EDDIES
from offing.forecasting.issuing import ensemble_from
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.io.quantities import Values
from offing.io.sphere import EQUATORIAL, Array
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Days
from offing.progress import step
from offing.verification.outlooks.cases import BRIER, KM, RMSE, Case

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

# Both are judgements of what a test can afford. Finding eddies in every path is the main cost.
TESTED_PATHS, TESTED_DRIFTERS = 40, 300

STILL = "staying in place"


class Maps(NamedTuple):
    """What followed one issue day, as (lead, lat, lon) maps."""

    today: xr.DataArray  # a field of that one day
    paths: Values  # with the path first
    baselines: dict[str, Values]
    true: Values  # only the leads that the record holds


# A case from one issue day, whose arrays are (step, item). One of chances holds those in place of
# squared errors, as (event, step, item), and the outcomes in place of `covered`.
Part = Case


def flow_cases(backtest: "Backtest", label: str, issues: Days) -> Iterator[Case]:
    """Those of a tested model from some test days."""
    record, kept, field = backtest.targets.record, backtest.thresholds, backtest.data.field
    truth, leads = field if backtest.data.truth is None else backtest.data.truth, backtest.plan.days
    parts: dict[str, list[Part]] = {}
    errors: list[tuple[Days, Values]] = []
    of_all_days = ensemble_from(backtest.tested[label], record, issues)
    of_baselines = {name: backtest.tested[name].predict(record, issues) for name in BASELINES}
    for number, issue in enumerate(issues):
        step("Testing the outlooks of the flow", number / issues.size)
        ensemble = of_all_days.of_issue(number)
        errors = errors or [
            (cells, own[:TESTED_PATHS, :leads].copy()) for cells, own in ensemble.errors()
        ]
        paths = ensemble.maps(TESTED_PATHS, errors)[:, 0]
        baselines = {name: record.grid.to_maps(own[number]) for name, own in of_baselines.items()}
        true = np.where(record.grid.sea, truth.variable[issue + 1 : issue + 1 + leads], np.nan)
        maps = Maps(field[issue : issue + 1], paths, baselines, true)
        for part in (
            *(_of_eddies(maps, label, kept.get("kuroshio")) if EDDIES in kept else ()),
            *(_of_drift(maps, label) if DRIFT in kept else ()),
        ):
            parts.setdefault(part.outlook, []).append(part)
    return (_joined(each, leads) for each in parts.values())


def _of_eddies(maps: Maps, label: str, kuroshio: xr.Dataset | None) -> Iterator[Part]:
    """The baseline is that each eddy stays as it is."""
    lat, lon, steps = maps.today["lat"].to_numpy(), maps.today["lon"].to_numpy(), len(maps.true)
    today = Finder().find(maps.today.to_numpy(), lat, lon)
    futures, true = (
        follow_eddies(today, each, lat, lon) for each in (maps.paths[:, :steps], maps.true[None])
    )
    is_counted = np.where(today["amplitude_m"] >= COUNTED_AMPLITUDE, 1, np.nan)
    is_counted = is_counted * np.where(np.isfinite(maps.true).any(axis=(1, 2)), 1, np.nan)[:, None]
    ellipses, leads = futures.ellipses(maps.today), np.arange(1, steps + 1)
    at = true.lat[0] * is_counted, true.lon[0]
    yield _of_positions(
        "eddy position",
        ellipses,
        label,
        {"persistence": (today["lat"].to_numpy(), today["lon"].to_numpy())},
        at,
    )
    low, middle, high = futures.amplitudes((BOUNDS[0], 0.5, BOUNDS[1]))
    amplitude = true.amplitude[0] * is_counted
    forecasts = {label: middle, "no change": today["amplitude_m"].to_numpy()}
    squared = {name: (own - amplitude) ** 2 for name, own in forecasts.items()}
    yield Part(
        "eddy amplitude", REGION, RMSE, leads, squared, (low <= amplitude) & (amplitude <= high)
    )
    chances = {label: futures.alive.mean(axis=0)[None], "always": np.ones((1, *amplitude.shape))}
    yield Part("eddy survival", REGION, BRIER, leads, chances, true.alive * is_counted)
    if kuroshio is not None and np.isfinite(bounds := kuroshio["thresholds"].to_numpy()).all():
        yield from _of_kuroshio(maps, label, futures, true, tuple(bounds))


def _of_kuroshio(
    maps: Maps, label: str, futures: Futures, true: Futures, bounds: tuple[float, float]
) -> Iterator[Part]:
    today, steps = maps.today.drop_vars("mdt", errors="ignore"), len(maps.true)

    def events(paths: Values, found: Futures) -> Array:
        own = kuroshio_events(today, paths[:, :steps], found.anticyclones, bounds)[1]
        return np.asarray(own.mean(axis=1)[..., None])

    no_eddy = true._replace(anticyclones=true.anticyclones[:0])
    chances = {label: events(maps.paths, futures)}
    chances |= {k: events(own[None], no_eddy) for k, own in maps.baselines.items() if k != label}
    outcomes, leads = events(maps.true[None], true), np.arange(1, steps + 1)
    for outlook, at in {"Kuroshio path": slice(-1), "Kuroshio shedding": slice(-1, None)}.items():
        yield Part(
            outlook, REGION, BRIER, leads, {k: own[at] for k, own in chances.items()}, outcomes[at]
        )


def _of_drift(maps: Maps, label: str) -> Iterator[Part]:
    """The drifters are released on the issue day, and count while the true ones drift."""
    today, lat, lon = (
        maps.today.to_numpy(),
        maps.today["lat"].to_numpy(),
        maps.today["lon"].to_numpy(),
    )
    at_sea = np.argwhere(np.isfinite(maps.paths[0, 0]) & (np.abs(lat) >= EQUATORIAL)[:, None])
    chosen = np.random.default_rng(0).permutation(at_sea)[:TESTED_DRIFTERS]
    start = Tracks.starting_at(lat[chosen[:, 0]], lon[chosen[:, 1]])

    def carried(ahead: Values) -> Tracks:
        heights = np.concatenate([today, ahead])
        days = np.flatnonzero(np.isfinite(heights).any(axis=(1, 2)))
        return through(heights[days], days, maps.today, start).at(np.s_[1:])

    if not (chosen.size and np.isfinite(maps.true).any()):
        return
    true = carried(maps.true)
    steps = len(true.lat)
    ellipses, _ = cones(
        (np.concatenate([today, path[:steps]]) for path in maps.paths), maps.today, start
    )
    others = {k: carried(own[:steps])[:2] for k, own in maps.baselines.items() if k != label}
    at = np.where(true.state == DRIFTING, true.lat, np.nan), true.lon
    later = Ellipses(*(each[1:] for each in ellipses))
    yield _of_positions("drift", later, label, others | {STILL: start[:2]}, at)


def _of_positions(
    outlook: str,
    ellipses: Ellipses,
    label: str,
    baselines: dict[str, tuple[Array, Array]],
    true: tuple[Array, Array],
) -> Part:
    others = {name if name != label else STILL: own for name, own in baselines.items()}
    squared = {
        k: np.hypot(*offsets_km(*true, *own)) ** 2
        for k, own in ({label: ellipses[:2]} | others).items()
    }
    return Part(
        outlook, REGION, KM, np.arange(1, len(true[0]) + 1), squared, ellipses.radii(*true) <= 1
    )


def _joined(parts: list[Part], leads: int) -> Case:
    """The issue days' parts differ in their numbers of steps and items."""
    first, steps = parts[0], np.arange(1, leads + 1)

    def stacked(arrays: list[np.ndarray]) -> Array:
        *events, _, _ = arrays[0].shape
        whole = np.full((*events, len(arrays), leads, max(a.shape[-1] for a in arrays)), np.nan)
        for issue, array in enumerate(arrays):
            whole[..., issue, : array.shape[-2], : array.shape[-1]] = array
        return whole

    by_model = {name: stacked([part.squared[name] for part in parts]) for name in first.squared}
    last = stacked([np.asarray(part.covered) for part in parts])
    if first.measure == BRIER:
        return Case.of_chances(first.outlook, REGION, steps, by_model, last)
    return first._replace(leads=steps, squared=by_model, covered=last)
