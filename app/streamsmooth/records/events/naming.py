"""What the curves of an estimate event are called in tables and figures."""

from collections.abc import Iterable, Mapping
from typing import Any

GEOMETRIC_MEAN = "geometric mean"


def average_of(event: Mapping[str, Any]) -> str:
    """The kind of average that a regression's value is. The mean of log y gives y's geometric mean."""
    return GEOMETRIC_MEAN if event["y"] in event.get("transform", ()) else "mean"


def is_simultaneous(event: Mapping[str, Any]) -> bool:
    """Whether the bands of an event's value and derivatives each hold at all targets at once."""
    return event.get("intervals") == "simultaneous"


def value_name(event: Mapping[str, Any]) -> str:
    """What an event's value is. The name of y is enough for a plain mean with no quantiles beside it.

    >>> value_name({"y": "ms"}), value_name({"y": "ms", "transform": {"ms": "log"}}), value_name({"y": None})
    ('ms', 'geometric mean of ms', 'density')
    """
    if average_of(event) == GEOMETRIC_MEAN or "quantile_curves" in event:
        return f"{average_of(event)} of {event['y']}"
    return event["y"] or "density"


def percentile_name(probability: str) -> str:
    """A quantile's short name, from its key in an event.

    >>> percentile_name("0.5"), percentile_name("0.999")
    ('p50', 'p99.9')
    """
    return f"p{100 * float(probability):.10g}"


def middle_quantile(probabilities: Iterable[str]) -> str:
    """The key of the quantile that is nearest the median, which stands for a stream among others."""
    return min(probabilities, key=lambda probability: abs(float(probability) - 0.5))
