"""Anomaly and drift events in words."""

import math
from collections.abc import Mapping
from typing import Any


def drift_text(event: Mapping[str, Any]) -> str:
    """Where on the curve a parsed event's change is largest, and how large.

    >>> drift_text(dict(state="started", at={"wind": 12.0}, reference=2000, recent=1800, change=-200))
    'drift started: -200 (-10%) at wind = 12, from 2000 to 1800'
    """
    if event["state"] == "ended":
        return "drift ended"
    reference = event["reference"]
    recent = event["recent"]
    change = event["change"]
    if change is None:
        return f"drift started at {_place(event['at'])}"
    # A share says nothing where the curve is near 0 or crosses it. From 99.5% it would print as 1e+02.
    share = f" ({100 * change / reference:+.2g}%)" if abs(change) < 0.995 * reference else ""
    levels = f"from {_level(reference, change)} to {_level(recent, change)}"
    size = f"{'+' * (change > 0)}{_level(change, change)}{share}"
    return f"drift started: {size} at {_place(event['at'])}, {levels}"


def anomaly_text(event: Mapping[str, Any]) -> str:
    """The observation of a parsed event, and what was expected of it.

    >>> anomaly_text({"x": {"wind": 12.0}, "y": 0.0, "expected": 1999.87, "score": -9.04})
    'anomaly: 0 at wind = 12, expected 2000, score -9.04'
    """
    y = event["y"]
    expected = event["expected"]
    score = f"score {event['score']:.3g}"
    if y is None or expected is None:
        return f"anomaly: {_place(event['x'])}, {score}"
    return f"anomaly: {y:.12g} at {_place(event['x'])}, expected {_level(expected, y - expected)}, {score}"


def _place(point: Mapping[str, float]) -> str:
    return ", ".join(f"{axis} = {at:.6g}" for axis, at in point.items())


def _level(value: float, difference: float) -> str:
    """A value as text, to the third digit of the difference that it is shown beside."""
    return f"{round(value, 2 - math.floor(math.log10(abs(difference) or 1))) + 0.0:.12g}"
