"""The settings that follow change: forgetting, anomalies and drift."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from streamsmooth.settings.units import seconds
from streamsmooth.settings.validation import Section, is_number, require, wrong

SHORTEST_HALF_LIFE = 5
"""In observations. A shorter memory holds too few of them for a local fit."""


class Anomalies(Section):
    """Which observations to flag."""

    rate: Annotated[float, require("0.000001 to 0.2", lambda x: is_number(x) and 1e-6 <= x <= 0.2)]
    side: Literal["both", "below", "above"] = "both"


class Drifts(Section):
    """Which changes to report."""

    min_change: Annotated[float, require("a number, 0 or more", lambda x: is_number(x) and x >= 0)] = 0.0


def _half_life(given: Any) -> Any:
    if given is None or (is_number(given) and given >= SHORTEST_HALF_LIFE):
        return given
    if isinstance(given, timedelta):
        given = f"{given.total_seconds():f}s"
    if isinstance(given, str):
        return f"{seconds(given):.15g}s"  # one spelling, so that "7d" and "168h" are the same setting
    raise wrong(f'{SHORTEST_HALF_LIFE} or more observations, or a duration such as "7d"', given)


def _anomalies(given: Any) -> Any:
    if given is None or given is False:
        return None
    return given if isinstance(given, Mapping | Anomalies) else {"rate": given}


def _drift(given: Any) -> Any:
    if given is None or isinstance(given, bool):
        return Drifts() if given else None
    if isinstance(given, Mapping | Drifts):
        return given
    raise wrong("true, false or { min_change = number }", given)


HalfLife = Annotated[float | str | None, BeforeValidator(_half_life)]
AnomaliesOrNone = Annotated[Anomalies | None, BeforeValidator(_anomalies)]
DriftsOrNone = Annotated[Drifts | None, BeforeValidator(_drift)]
