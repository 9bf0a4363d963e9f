"""Keep each finished fit of an experiment, so that a stopped run goes on where it was."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

import xarray as xr

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.storage import from_groups, read_model_file, to_groups, write_model_file
from offing.forecasting.training import train
from offing.io.files.finding import PathLike
from offing.io.writing.atomic import SCRATCH
from offing.models.base.tiled import TiledModel
from offing.progress import TimeLeft, notice
from offing.verification.backtest import Backtest
from offing.version import __version__


class Fits:
    """The fits of one run, as model files in a hidden folder within its results.

    A file's name is a digest of all that decides the fit, so a run with other data or settings does
    not find it. `time_left` counts the fits that the run plans.
    """

    def __init__(self, out: PathLike) -> None:
        self.folder, self.time_left = Path(out).expanduser() / f"{SCRATCH}fits", TimeLeft()
        self.used: set[Path] = set()

    def train(self, backtest: Backtest, model: TiledModel, cost: float) -> tuple[Forecaster, float]:
        """A model fitted on the backtest's training days, and the seconds that the fit took.

        `cost` is the fit's part of what was added to `time_left`.
        """
        path = self._path(backtest, model)
        if path.exists() and path not in self.used:
            notice(f"Going on from the fits that a stopped run left in {self.folder.parent}.")
        self.used.add(path)
        if path.exists():
            groups = read_model_file(path)
            self.time_left.skip(cost)
            return from_groups(groups, model), float(groups["timing"]["seconds"])
        self.time_left.report()
        started = time.perf_counter()
        forecaster = train(model, backtest.training)
        seconds = time.perf_counter() - started
        with suppress(InputError):  # a user's model that cannot be saved is fitted anew each time
            groups = to_groups(forecaster) | {"timing": xr.Dataset({"seconds": seconds})}
            write_model_file(path, forecaster.description(), groups)
        self.time_left.finish(cost)
        return forecaster, seconds

    def remove(self) -> None:
        """Delete this run's fits once its results are written, so that none can become stale."""
        for path in self.used:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # it stays if it holds the fits of another stopped run
            self.folder.rmdir()

    def _path(self, backtest: Backtest, model: TiledModel) -> Path:
        record, plan = backtest.training.record, backtest.plan
        axes = record.grid.lat.tolist(), record.grid.lon.tolist(), record.grid.size
        data = backtest.data.fingerprint, backtest.attrs["missing_share"], record.variable, axes
        split = backtest.attrs["test_start"], int(plan.days), int(plan.seed)
        key = json.dumps([__version__, data, split, model.name, model.settings, model.digest])
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()}.nc"
