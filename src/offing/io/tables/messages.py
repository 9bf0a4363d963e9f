"""The one form in which a table's faulty entry is reported."""

import pandas as pd

from offing.errors import InputError


def refuse_first(faulty: pd.Series[str], expected: str, advice: str) -> None:
    """Raise an error that names the line and text of the first `faulty` entry, if there is one.

    `expected` says what the entry should be, such as "a date", and `advice` says how to mend it.
    """
    if len(faulty):
        raise InputError(f"line {faulty.index[0]}: {faulty.iloc[0]!r} is not {expected}. {advice}")
