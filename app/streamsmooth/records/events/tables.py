"""Estimate events as tables: in full with a row for each target, or in brief with one for each stream."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from streamsmooth.records.events.naming import GEOMETRIC_MEAN, average_of, percentile_name, value_name
from streamsmooth.records.select.readings import NUMBER_PATTERN

_MEASURES = ("value", "lower", "upper", "stderr", "effective_count")
# What a spreadsheet takes for a formula: = + - or @, also in full width, unless it starts a number.
_FORMULA = re.compile(rf"(?!{NUMBER_PATTERN}\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")  # noqa: RUF001


def table_of(event: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The columns of a parsed event. What holds for a whole stream is repeated in each of its rows."""
    targets = len(event["value"])
    results = {measure: event[measure] for measure in _MEASURES}
    bands = {f"d({name})": band for name, band in event["derivatives"].items()}
    bands |= {f"q{share}": band for share, band in event.get("quantile_curves", {}).items()}
    for name, band in bands.items():
        results |= {name if part == "value" else f"{name}.{part}": band[part] for part in band}
    results |= {f"q{share}": [at] * targets for share, at in event.get("quantiles", {}).items()}
    if average_of(event) == GEOMETRIC_MEAN:
        results["average"] = [GEOMETRIC_MEAN] * targets
    table = {"stream": [event["stream"]] * targets}
    for axis, points in event["points"].items():
        table[f"points.{axis}" if axis in ("stream", *results) else axis] = points
    return table | results


def summary_of(events: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """A header, and a row for each parsed event of one estimator."""
    quantiles = map(percentile_name, events[0].get("quantiles") or events[0].get("quantile_curves", ()))
    zeros = ["zeros"] if any(event.get("mass_at_zero") for event in events) else []
    rows = [["stream", "count", "bandwidth", value_name(events[0]), *zeros, *quantiles, "notes"]]
    for event in events:
        reach = [at for points in event["points"].values() for at in points]
        rows.append(
            [
                event["stream"],
                f"{event['count']:,}",
                ", ".join(
                    "none" if width is None else f"{width:.3g}" for width in event["bandwidth"].values()
                ),
                known_span(event["value"]),
                *(percentage(event.get("mass_at_zero", 0)) for _ in zeros),
                *(_quantile(at, reach) for at in event.get("quantiles", {}).values()),
                *(known_span(band["value"]) for band in event.get("quantile_curves", {}).values()),
                ", ".join(event["notes"]),
            ]
        )
    return rows if any(event["notes"] for event in events) else [row[:-1] for row in rows]


def known_span(column: Sequence[float | None]) -> str:
    """The range in words of an event's array, without its nulls."""
    known = [value for value in column if value is not None]
    return span(known) if known else "undetermined"


def span(values: Sequence[float]) -> str:
    """The range of some values in words, with both ends to the fourth digit of their distance.

    >>> span([-3e-13, 992.34]), span([49.98012, 50.02]), span([7.5]), span([2.0, 2.0000000000000004])
    ('0 to 992.3', '49.98012 to 50.02', '7.5', '2')
    """
    least, most = (
        _rounded(value, max(values) - min(values) or value) for value in (min(values), max(values))
    )
    return least if least == most else f"{least} to {most}"


def percentage(share: float) -> str:
    """A share in words, to three digits.

    >>> percentage(0.20345), percentage(1), percentage(2e-7)
    ('20.3%', '100%', 'under 0.001%')
    """
    return "under 0.001%" if 0 < share < 1e-5 else f"{100 * share:.3g}%"


def _quantile(value: float | None, targets: Sequence[float]) -> str:
    if value is None:
        return "undetermined"
    reach = max(targets, default=0) - min(targets, default=0) or value
    return _rounded(value, reach if abs(value) < 1e-9 * reach else min(abs(reach), abs(value)))


def _rounded(value: float, scale: float) -> str:
    return f"{round(value, 3 - math.floor(math.log10(abs(scale) or 1))) + 0.0:.12g}"


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula.

    >>> inert("=1+1"), inert("T01"), inert("-5")
    ("'=1+1", 'T01', '-5')
    """
    return f"'{text}" if _FORMULA.match(text) else text
