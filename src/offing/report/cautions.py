"""The cautions that data or a forecast carries into whatever is found in it."""

from collections.abc import Mapping
from typing import Any

from offing.report.verdict import SIMULATED


def cautions_in(attrs: Mapping[Any, Any]) -> list[str]:
    """What a reader must know first about a result that has the attributes `attrs`."""
    cautions = [SIMULATED] * ("simulated" in attrs) + attrs.get("cautions", "").splitlines()
    return list(dict.fromkeys(cautions))
