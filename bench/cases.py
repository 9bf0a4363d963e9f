"""The benchmark cases and their reference scores."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import offing

SHARED = Path(__file__).parents[2] / "shared"


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    cut: dict[str, str]  # region, start and end, where given
    test_from: str
    days: int

    def field(self):
        return offing.open_field(self.path, **self.cut)

    def arguments(self):
        """The case as a command's input."""
        cut = [f"--{key}={value}" for key, value in self.cut.items()]
        return [str(self.path), *cut, f"--days={self.days}"]

    def reference(self):
        table = pd.read_csv(SHARED / "bench/reference.csv")
        return table[table.case == self.name].set_index("lead")


def load_cases():
    if not (SHARED / "bench").is_dir():
        raise SystemExit("The benchmarks need the real records in ../shared.")
    return {
        name: Case(
            name,
            SHARED / "data" / row.file,
            row[["region", "start", "end"]].dropna().to_dict(),
            row.test_from,
            row.days,
        )
        for name, row in pd.read_csv(SHARED / "bench/cases.csv", index_col="case").iterrows()
    }
