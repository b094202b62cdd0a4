"""Estimate events as tables, one row a target."""

import re
from collections.abc import Mapping
from typing import Any

from streamsmooth.records.readings import NUMBER_PATTERN

_MEASURES = ("value", "lower", "upper", "stderr", "effective_count")
_FORMULA = re.compile(rf"(?!{NUMBER_PATTERN}\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")  # noqa: RUF001


def table_of(event: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The columns of a parsed event."""
    table = {"stream": [event["stream"]] * len(event["value"])}
    for axis, points in event["points"].items():
        table[f"points.{axis}" if axis in ("stream", *_MEASURES) else axis] = points
    table |= {measure: event[measure] for measure in _MEASURES}
    for name, band in event["derivatives"].items():
        table |= {f"d({name})" if part == "value" else f"d({name}).{part}": band[part] for part in band}
    return table


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula.

    >>> inert("=1+1"), inert("T01"), inert("-5")
    ("'=1+1", 'T01', '-5')
    """
    return f"'{text}" if _FORMULA.match(text) else text
