"""Durations and sizes, written with their units."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BeforeValidator

from streamsmooth.settings.validation import wrong

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_QUANTITY = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)\s*")


def duration(least: str, most: str) -> BeforeValidator:
    """An annotation that turns text such as "250ms" or "7d" into seconds, within inclusive limits."""
    return _quantity("a duration", _SECONDS, least, most)


def seconds(text: str) -> float:
    """A duration of a millisecond to a century, or a `ValueError`."""
    return float(duration("1ms", "36500d").func(text))  # type: ignore[call-arg]


def size(least: str, most: str) -> BeforeValidator:
    """An annotation that turns text such as "10MB" or "512KiB" into bytes, within inclusive limits."""
    return _quantity("a size", _BYTES, least, most, whole=True)


def _quantity(
    kind: str, units: Mapping[str, float], least: str, most: str, whole: bool = False
) -> BeforeValidator:
    def amount(text: str) -> float:
        parts = _QUANTITY.fullmatch(text.lower())
        return float(parts[1]) * units[parts[2]] if parts and parts[2] in units else float("nan")

    def convert(given: Any) -> float:
        # A bare number is refused: Kafka's users would mean milliseconds by it, and others seconds.
        value = amount(str(given))
        if not amount(least) <= value <= amount(most):
            raise wrong(f'{kind} with its unit, "{least}" to "{most}"', given)
        return round(value) if whole else value

    return BeforeValidator(convert)
