"""Where a command's data comes from. Nothing is read until it is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from offing.fields.depth import open_depth
from offing.fields.reader import open_field
from offing.sources.storms import read_storms


class Data(NamedTuple):
    field: xr.DataArray
    depth: xr.DataArray | None = None
    truth: xr.DataArray | None = None
    storms: pd.DataFrame | None = None


@dataclass(frozen=True)
class Source:
    inputs: Sequence[str] | xr.DataArray
    cut: Mapping[str, Any] = field(default_factory=dict)  # keywords of `open_field`, for truth too
    depth: Path | None = None
    min_depth: float | None = None
    truth: Sequence[str] = ()
    storms: Sequence[str] = ()

    def read(self) -> Data:
        storms = read_storms(self.storms) if self.storms else None
        if isinstance(self.inputs, xr.DataArray):
            sea = self.inputs
        else:
            sea = open_field(self.inputs, **self.cut, depth=self.depth, min_depth=self.min_depth)
        depth = None if self.depth is None else open_depth(self.depth, sea)
        truth = open_field(self.truth, **{**self.cut, "units": None}) if self.truth else None
        return Data(sea, depth, truth, storms)
