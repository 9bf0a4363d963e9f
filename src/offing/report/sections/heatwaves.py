"""The heatwaves in a forecast. The overview describes them, and the map shows them."""

import pandas as pd
import xarray as xr

from offing.report.heatwaves import event_table
from offing.report.results import Results
from offing.report.section import Section


class HeatwavesAhead(Section):
    """`heatwaves.csv`, `heatwaves.nc` and any `cold_spells.csv`, from the issue date on."""

    optional_files = ("heatwaves.csv", "heatwaves.nc", "cold_spells.csv")

    def files(self, report: Results) -> dict[str, pd.DataFrame | xr.Dataset]:
        if (found := report.heatwaves) is None:
            return {}
        days = found.maps[["category"]].sel(time=slice(found.maps["issued"], None))
        maps = days.assign(found.thresholds_on(days["time"]))
        cold: dict[str, pd.DataFrame | xr.Dataset] = {
            name: own for name, own in report.outlooks.items() if name == "cold_spells.csv"
        }
        return {"heatwaves.csv": event_table(found), "heatwaves.nc": maps, **cold}
