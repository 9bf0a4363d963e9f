"""`offing tune`: a search under a time budget, with a journal that lets it go on later."""

import hashlib
import time
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import each_block
from offing.executor.parallel import cluster_threads, run_jobs
from offing.io.dates import DateLike
from offing.io.field import as_field
from offing.io.files.finding import PathLike
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.registry import create_models
from offing.progress import step
from offing.verification.tuning import Search, Settings, Trial, best_of

FILES = ("tuning.json", "trials.csv")


@dataclass
class Tuning:
    """A search so far: what `tuning.json` holds."""

    offing_output: str
    model: str
    settings: Settings  # the best found, with those that were held fixed: give them to `fit`
    finished: bool
    simulated: bool
    search: dict[str, Any]  # what was asked, and of which data; a resumed search must match
    trials: list[Trial]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each trial."""
        rows = [{"stage": t.stage, "skill": t.skill, **t.settings} for t in self.trials]
        return pd.DataFrame(rows).assign(simulated=self.simulated).rename_axis("trial")


def tune(
    field: xr.DataArray,
    model: str = "auto",
    days: int = 7,
    seed: int = 0,
    *,
    out: PathLike | None = None,
    minutes: float = 10,
    random_trials: int = 10,
    test_from: DateLike | None = None,
    **fixed: Any,
) -> Tuning:
    """Search a model's settings on validation days. Further keywords are settings to hold fixed.

    No trial starts after `minutes`. With `out`, each is saved there, and the same call goes on
    from the last.
    """
    started = time.monotonic()
    if not (minutes >= 0 and isinstance(random_trials, Integral) and random_trials >= 0):
        raise InputError("Give zero or more minutes, and a whole number of random trials.")
    (chosen,), field = create_models([model], fixed), as_field(field)
    if out is not None:
        check_folder(out, "tune", FILES)
    search = Search(field, chosen, list(fixed), days, test_from, seed)
    fixed = {name: getattr(chosen, name) for name in fixed}
    digest = hashlib.sha256()
    for maps in each_block(search.backtest.field):
        digest.update(np.nan_to_num(maps).tobytes())
    asked = {
        "model": model,
        "days": int(days),
        "seed": int(seed),
        "random_trials": int(random_trials),
        "fixed_settings": fixed,
        "dates": [str(date) for date in search.backtest.dates[[0, -1]]],
        "data": digest.hexdigest(),
    }
    tuning = Tuning("tuning", model, fixed, False, "simulated" in field.attrs, asked, [])
    if out is not None and (journal := Path(out, FILES[0]).expanduser()).exists():
        tuning = _resume(journal, asked)

    while pending := search.pending(tuning.trials, random_trials)[: max(cluster_threads(), 1)]:
        if tuning.trials and time.monotonic() - started > 60 * minutes:
            return tuning
        stage, settings = pending[0]
        step(f"Trial {len(tuning.trials)}, {stage}: {as_options(settings) or 'nothing to set'}")
        tuning.trials += run_jobs(lambda trial: partial(search.run, *trial), pending)
        tuning.settings = {
            k: v for k, v in (fixed | best_of(tuning.trials).settings).items() if v is not None
        }
        _save(tuning, out)
    tuning.finished = True
    _save(tuning, out)
    return tuning


def as_options(settings: Settings) -> str:
    """Settings as the commands take them."""
    return " ".join(f"--set {k}={msgspec.json.encode(v).decode()}" for k, v in settings.items())


def _resume(journal: Path, asked: dict[str, Any]) -> Tuning:
    try:
        tuning = msgspec.json.decode(journal.read_bytes(), type=Tuning)
    except msgspec.DecodeError:
        raise InputError(f"{journal} is damaged. Remove it to start again.") from None
    if differing := [key for key in asked if tuning.search.get(key) != asked[key]]:
        raise InputError(
            f"{journal} holds another search, which differs in {', '.join(differing)}. "
            "Repeat that one, or choose another --out."
        )
    return tuning


def _save(tuning: Tuning, out: PathLike | None) -> None:
    if out is not None:
        text = msgspec.json.format(msgspec.json.encode(tuning)).decode()
        table = tuning.table.reset_index()
        write_outputs("tune", Output(out, {"tuning.json": text, "trials.csv": table}))
